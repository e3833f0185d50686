// 64-bit Arm.
#pragma once

#include <cstddef>

namespace objmon::arch {

struct aarch64 {
#ifdef __APPLE__
  static constexpr std::size_t cache_line = 128;
#else
  static constexpr std::size_t cache_line = 64;
#endif

  /// `yield` takes no time on a core that runs one thread; draining the pipeline does.
  static void pause() noexcept { asm volatile("isb" ::: "memory"); }
};

}  // namespace objmon::arch
