// 64-bit Arm.
#pragma once

#include <cstddef>
#include <cstdint>

namespace objmon::arch {

struct aarch64 {
#ifdef __APPLE__
  static constexpr std::size_t cache_line = 128;
#else
  static constexpr std::size_t cache_line = 64;
#endif

  /// `yield` takes no time on a core that runs one thread; draining the pipeline does.
  static void pause() noexcept { asm volatile("isb" ::: "memory"); }

  /// The virtual timer, since systems keep the true cycle counter from user code.
  static std::uint64_t cycles() noexcept {
    std::uint64_t count = 0;
    asm volatile("mrs %0, cntvct_el0" : "=r"(count));
    return count;
  }
};

}  // namespace objmon::arch
