// What a check works with. Boost.Test's assertions are for the main thread only.
#pragma once

#include <chrono>
#include <functional>
#include <random>
#include <thread>

#include "conformance/enrol.hpp"
#include "support/any_monitor.hpp"
#include "support/threads.hpp"

namespace conformance {

using namespace std::chrono_literals;
using namespace support;
using std::chrono::steady_clock;

struct trial {
  any_monitor& monitor;  ///< New, and must be left idle.
  abilities can;
  const candidate& type;
  std::chrono::milliseconds stress_time;

  [[nodiscard]] int depth() const { return can.recursive ? 3 : 1; }

  void lock_deeply() const {
    for (int level = 0; level < depth(); ++level) {
      monitor.lock();
    }
  }

  /// Returns how many levels there were.
  [[nodiscard]] int unlock_fully() const {
    int levels = 0;
    while (monitor.try_unlock()) {
      ++levels;
    }
    return levels;
  }

  /// Repeats `step` on each thread for the stress time, and a few times however slow the machine.
  void stress(int threads, const std::function<void(std::minstd_rand&)>& step) const {
    on_threads(threads, [&](int index) {
      std::minstd_rand random{static_cast<unsigned>(index) + 1};
      const auto end = steady_clock::now() + stress_time;
      do {
        for (int round = 0; round < 16; ++round) {
          step(random);
        }
      } while (steady_clock::now() < end);
    });
  }
};

struct check {
  const char* name;
  void (*run)(const trial&);
};

/// A counter that loses visits if two overlap.
class exclusion_probe {
 public:
  void visit(std::minstd_rand& random) {
    const long before = visits_;
    // An owner that sleeps drives the others through spinning into the queue, even on one core.
    if (random() % 128 == 0) {
      std::this_thread::sleep_for(1us);
    }
    visits_ = before + 1;
  }

  [[nodiscard]] long visits() const { return visits_; }

 private:
  volatile long visits_ = 0;
};

}  // namespace conformance
