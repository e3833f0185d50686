#include "harness/work.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

namespace bench {
namespace {

// The fastest of many short trials is one that nothing interrupted.
double measure_steps_per_ns() {
  constexpr std::uint64_t steps = 50'000;
  double fastest = 0;
  for (int trial = 0; trial < 50; ++trial) {
    const auto start = std::chrono::steady_clock::now();
    work(opaque(1), steps);
    const std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - start;
    fastest = std::max(fastest, steps / took.count());
  }
  return fastest;
}

}  // namespace

std::uint64_t steps_for(int nanoseconds) {
  static const double steps_per_ns = measure_steps_per_ns();
  return static_cast<std::uint64_t>(std::ceil(nanoseconds * steps_per_ns));
}

}  // namespace bench
