// HotSpot's adaptive spin.
#pragma once

#include <cstdint>

#include <objmon/core/spin/state.hpp>
#include <objmon/engine/policy_concepts.hpp>

namespace objmon::spin {

/// HotSpot's spin. It makes a few attempts, and then polls as often as a budget allows. Success
/// raises the budget, and running out lowers it. It gives up at no cost when the owner changes or
/// is itself blocked, and never spins in `wait`. Each thread keeps its own budget for a monitor.
struct hotspot {
  using family = objmon::family::spin;

  /// How many polls come before the budget is used.
  static constexpr std::uint32_t attempts = 11;
  /// The budget at the start, which is also the highest.
  static constexpr std::uint32_t full_budget = 5000;

  /// The budget that this memory holds.
  [[nodiscard]] static std::uint32_t budget(const spin_memory& memory) noexcept {
    return full_budget - memory.values[shortfall];
  }

  static spin_step next(spin_state& state) noexcept {
    if (state.watches_own_line() || !spin_state::multiprocessor()) {
      return spin_step::stop();
    }
    if (state.steps < attempts) {
      return spin_step::pause(0);
    }
    const std::uint32_t looks = state.steps - attempts;
    if (looks >= budget(state.memory)) {
      state.scratch = ran_out;
      return spin_step::stop();
    }
    const std::uint32_t owner = state.owner();
    const bool owner_changed = owner != 0 && state.scratch != 0 && owner != state.scratch;
    if (owner_changed || !state.owner_runnable()) {
      return spin_step::stop();
    }
    if (owner != 0) {
      state.scratch = owner;
    }
    return looks % looks_per_pause == 0 ? spin_step::pause(0) : spin_step::look();
  }

  static void learn(spin_state& state, spin_outcome outcome) noexcept {
    std::uint32_t next_budget = budget(state.memory);
    if (outcome == spin_outcome::succeeded && !state.watches_own_line()) {
      next_budget = (next_budget < floor_on_success ? floor_on_success : next_budget) + bonus;
    } else if (state.scratch == ran_out) {
      next_budget = next_budget > penalty ? next_budget - penalty : 0;
    }
    state.memory.values[shortfall] = next_budget < full_budget ? full_budget - next_budget : 0;
  }

 private:
  static constexpr std::uint32_t floor_on_success = 1000;
  static constexpr std::uint32_t bonus = 100;
  static constexpr std::uint32_t penalty = 200;
  static constexpr std::uint32_t looks_per_pause = 256;

  /// The budget is stored as its distance from full, since memory starts as zeros.
  static constexpr int shortfall = 0;
  /// `scratch` holds the owner last seen, or this.
  static constexpr std::int64_t ran_out = -1;
};

}  // namespace objmon::spin
