// x86 and x86-64.
#pragma once

#include <cstddef>

namespace objmon::arch {

struct x86 {
  static constexpr std::size_t cache_line = 64;

  static void pause() noexcept { __builtin_ia32_pause(); }
};

}  // namespace objmon::arch
