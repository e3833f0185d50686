// 32-bit Arm, in the A and R profiles.
#pragma once

#include <cstddef>
#include <cstdint>

#include <objmon/arch/generic.hpp>

namespace objmon::arch {

struct armv7 {
  static constexpr std::size_t cache_line = 64;

  static void pause() noexcept { asm volatile("yield" ::: "memory"); }

  /// The performance monitor's count, where the system has opened it to user code and started it.
  static std::uint64_t cycles() noexcept {
    if (!counter_is_usable()) {
      return generic::cycles();
    }
    std::uint32_t count = 0;
    asm volatile("mrc p15, 0, %0, c9, c13, 0" : "=r"(count));  // PMCCNTR
    return count;
  }

 private:
  static bool counter_is_usable() noexcept {
    constexpr std::uint32_t user_access = 1;
    constexpr std::uint32_t cycle_counter = 1U << 31;
    std::uint32_t bits = 0;
    asm volatile("mrc p15, 0, %0, c9, c14, 0" : "=r"(bits));  // PMUSERENR, which anyone may read
    if ((bits & user_access) == 0) {
      return false;
    }
    asm volatile("mrc p15, 0, %0, c9, c12, 1" : "=r"(bits));  // PMCNTENSET
    return (bits & cycle_counter) != 0;
  }
};

}  // namespace objmon::arch
