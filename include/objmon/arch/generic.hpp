// Any processor that has no file of its own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ctime>

#include <objmon/arch/atomic.hpp>

namespace objmon::arch {

struct generic {
  static constexpr std::size_t cache_line = 64;

  static void pause() noexcept { compiler_fence(); }

  /// The processor time of the whole program: the only such count in standard C.
  static std::uint64_t cycles() noexcept { return static_cast<std::uint64_t>(std::clock()); }
};

}  // namespace objmon::arch
