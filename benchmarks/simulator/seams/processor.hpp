// The simulated processor, for OBJMON_PROCESSOR.
#pragma once

#include <cstddef>

#include "simulator/arena.hpp"
#include "simulator/machine.hpp"

namespace objmon::arch {

struct custom_cpu {
  static constexpr std::size_t cache_line = sim::line_size;

  static void pause() noexcept { sim::pause(); }
};

}  // namespace objmon::arch
