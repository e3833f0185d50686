// Any processor that has no file of its own.
#pragma once

#include <cstddef>

#include <objmon/arch/atomic.hpp>

namespace objmon::arch {

struct generic {
  static constexpr std::size_t cache_line = 64;

  static void pause() noexcept { compiler_fence(); }
};

}  // namespace objmon::arch
