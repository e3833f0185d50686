// Computation of a chosen length. It is counted in steps, not watched on a clock, so a thread that
// loses its core makes no progress.
#pragma once

#include <cstdint>

namespace bench {

// Each step depends on the last. The programs in foreign/ use the same one.
inline std::uint64_t scramble(std::uint64_t value) {
  return (value ^ (value >> 29U)) * 0x9e3779b97f4a7c15U;
}

// The compiler must compute the value by this point, and knows nothing of it afterwards.
inline std::uint64_t opaque(std::uint64_t value) {
  asm volatile("" : "+r"(value) : : "memory");
  return value;
}

inline std::uint64_t work(std::uint64_t value, std::uint64_t steps) {
  for (; steps > 0; --steps) {
    value = scramble(value);
  }
  return opaque(value);
}

// How many steps take this long on an undisturbed core.
std::uint64_t steps_for(int nanoseconds);

}  // namespace bench
