// x86 and x86-64.
#pragma once

#include <cstddef>

#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
#endif

namespace objmon::arch {

struct x86 {
  static constexpr std::size_t cache_line = 64;

#if defined(_MSC_VER) && !defined(__clang__)
  static void pause() noexcept { _mm_pause(); }
#else
  // The builtin needs no header, and <immintrin.h> is dear to include.
  static void pause() noexcept { __builtin_ia32_pause(); }
#endif
};

}  // namespace objmon::arch
