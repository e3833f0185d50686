// A spin that no policy steers, for a thread that is running and a few cache misses from done.
#pragma once

#include <objmon/arch/cpu.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/platform/time.hpp>

namespace objmon::detail {

template <class IsDone>
void spin_briefly(IsDone is_done) noexcept {
  constexpr nanoseconds longest = 2 * microsecond;
  constexpr int most_polls = 1024;  // For a port whose clock moves in ticks.
  if (!process().processors.are_several()) {
    return;
  }
  const nanoseconds end = platform::now() + longest;
  for (int polls = 0; polls < most_polls && !is_done() && platform::now() < end; ++polls) {
    arch::cpu::pause();
  }
}

}  // namespace objmon::detail
