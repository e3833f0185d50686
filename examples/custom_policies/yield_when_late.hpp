// A spin policy that learns how long this thread usually waits for a monitor.
#pragma once

#include <cstdint>

#include <objmon/objmon.hpp>

/// Pauses for twice the usual wait. After that the owner has probably lost its processor, so it
/// yields once and then sleeps.
struct yield_when_late {
  using family = objmon::family::spin;

  static objmon::spin_step next(objmon::spin_state& state) noexcept {
    const objmon::nanoseconds usual = state.memory.values[0];
    if (state.elapsed() < 2 * usual + objmon::microsecond) {
      return objmon::spin_step::pause(200);
    }
    const bool has_yielded = state.scratch++ != 0;
    return has_yielded ? objmon::spin_step::stop() : objmon::spin_step::yield();
  }

  static void learn(objmon::spin_state& state, objmon::spin_outcome outcome) noexcept {
    constexpr objmon::nanoseconds worth_spinning = 20 * objmon::microsecond;
    const bool paid_off =
        outcome == objmon::spin_outcome::succeeded && state.elapsed() < worth_spinning;
    const auto sample = static_cast<std::uint32_t>(paid_off ? state.elapsed() : 0);
    std::uint32_t& usual = state.memory.values[0];
    usual = (3 * usual + sample) / 4;
  }
};
