// Computation of a chosen length. It is counted in steps, not watched on a clock, so a thread that
// loses its core makes no progress.
#pragma once

#include <benchmark/benchmark.h>

#include <cstdint>

namespace bench {

// Each step depends on the last. The programs in foreign/ use the same one.
inline std::uint64_t scramble(std::uint64_t value) {
  return (value ^ (value >> 29U)) * 0x9e3779b97f4a7c15U;
}

inline std::uint64_t work(std::uint64_t value, std::uint64_t steps) {
  for (; steps > 0; --steps) {
    value = scramble(value);
  }
  benchmark::DoNotOptimize(value);
  return value;
}

// How many steps take this long on an undisturbed core.
std::uint64_t steps_for(int nanoseconds);

}  // namespace bench
