// 32-bit Arm, in the A and R profiles.
#pragma once

#include <cstddef>

namespace objmon::arch {

struct armv7 {
  static constexpr std::size_t cache_line = 64;

  static void pause() noexcept { asm volatile("yield" ::: "memory"); }
};

}  // namespace objmon::arch
