// x86 and x86-64.
#pragma once

#include <cstddef>
#include <cstdint>

#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
#endif

namespace objmon::arch {

struct x86 {
  static constexpr std::size_t cache_line = 64;

#if defined(_MSC_VER) && !defined(__clang__)
  static void pause() noexcept { _mm_pause(); }
  static std::uint64_t cycles() noexcept { return __rdtsc(); }
#else
  // The builtins need no header, and <immintrin.h> is dear to include.
  static void pause() noexcept { __builtin_ia32_pause(); }
  static std::uint64_t cycles() noexcept { return __builtin_ia32_rdtsc(); }
#endif
};

}  // namespace objmon::arch
