// The default spin policy. No fixed schedule suits every workload, so it learns from outcomes,
// for each thread and monitor. docs/how-it-works.md explains the strategy.
#pragma once

#include <cstdint>

#include <objmon/core/policy_concepts.hpp>
#include <objmon/core/spin_state.hpp>
#include <objmon/platform/time.hpp>

namespace objmon {

namespace detail {

/// Keeps a tactic that has been failing out of use, for longer after each failure.
class tactic_gate {
 public:
  explicit tactic_gate(std::uint32_t& bits) noexcept : bits_{bits} {}

  /// Counts one occasion, and says whether to use the tactic on it.
  [[nodiscard]] bool pass() noexcept {
    if (bits_ < one_skip) {
      return true;
    }
    bits_ -= one_skip;
    return false;
  }

  void succeed() noexcept { bits_ -= distrust() != 0 ? 1 : 0; }

  /// The tactic is skipped on 2^distrust - 1 occasions.
  void fail(std::uint32_t severity, std::uint32_t most_distrust) noexcept {
    const std::uint32_t sum = distrust() + severity;
    const std::uint32_t level = sum < most_distrust ? sum : most_distrust;
    bits_ = ((1U << level) / 4) * one_skip + level;
  }

 private:
  static constexpr std::uint32_t one_skip = 256;

  [[nodiscard]] std::uint32_t distrust() const noexcept { return bits_ % one_skip; }

  std::uint32_t& bits_;
};

/// The meaning of `spin_memory::values`.
enum adaptive_memory : std::uint8_t {
  run_started,       ///< When the thread last won the lock by spinning, modulo 2^32.
  run_acquisitions,  ///< Its count of acquisitions at that time.
  queue_checked,     ///< When it last looked for a queue, modulo 2^32.
  lock_gate,
  pause_gate,
  yield_gate,
};

inline tactic_gate gate(spin_state& state, adaptive_memory which) noexcept {
  return tactic_gate{state.memory.values[which]};
}

/// Spinning for the lock. `scratch` is the time at which to give up.
struct adaptive_entry {
  static constexpr nanoseconds budget = 20 * microsecond;
  static constexpr nanoseconds longest_turn = 32 * microsecond;

  static spin_step next(spin_state& state) noexcept {
    if (state.steps == 0) {
      if (!spin_state::multiprocessor() || should_give_way(state) ||
          !gate(state, lock_gate).pass()) {
        return spin_step::stop();
      }
      const nanoseconds turn = owners_turn(state);
      state.scratch = state.now + turn + budget;
      return spin_step::pause(turn);
    }
    if (state.now >= state.scratch) {
      return spin_step::stop();
    }
    return spin_step::pause((state.now - (state.scratch - budget)) / 16);
  }

  static void learn(spin_state& state, spin_outcome outcome) noexcept {
    if (outcome == spin_outcome::succeeded) {
      gate(state, lock_gate).succeed();
    } else if (outcome == spin_outcome::exhausted && state.scratch != 0) {
      gate(state, lock_gate).fail(1, 6);
    }
  }

  static bool should_give_way(spin_state& state) noexcept {
    std::uint32_t& checked = state.memory.values[queue_checked];
    const auto now = static_cast<std::uint32_t>(state.now);
    if (state.phase == spin_phase::succeeding) {
      checked = now;
    }
    if (now - checked < 500 * microsecond) {
      return false;
    }
    checked = now;
    return state.has_queue();
  }

  static nanoseconds owners_turn(const spin_state& state) noexcept {
    const std::uint32_t run =
        static_cast<std::uint32_t>(state.now) - state.memory.values[run_started];
    const std::uint32_t count = state.acquisitions - state.memory.values[run_acquisitions];
    const nanoseconds pace = count < 16 ? 200 : 50;
    return run < pace * count ? earlier(2 * nanoseconds{run}, longest_turn) : 0;
  }
};

/// Watching for a call. `scratch` is when the current yield began, or one of the stages below.
struct adaptive_watch {
  static constexpr nanoseconds pause_budget = 30 * microsecond;
  static constexpr nanoseconds yield_budget = 100 * microsecond;
  static constexpr nanoseconds lost_time_slice = 500 * microsecond;
  static constexpr std::int64_t pausing = -1;
  static constexpr std::int64_t finished = -2;

  static spin_step next(spin_state& state) noexcept {
    if (state.steps == 0 && spin_state::multiprocessor() && gate(state, pause_gate).pass()) {
      state.scratch = pausing;
      return spin_step::pause(pause_budget);
    }
    if (state.scratch == pausing) {
      gate(state, pause_gate).fail(2, 10);
    }
    if (state.scratch <= 0 ? gate(state, yield_gate).pass() : state.elapsed() < yield_budget) {
      state.scratch = state.now;
      return spin_step::yield();
    }
    if (state.scratch <= 0) {
      state.scratch = finished;
    }
    return spin_step::stop();
  }

  static void learn(spin_state& state, spin_outcome outcome) noexcept {
    if (state.scratch == pausing && outcome == spin_outcome::succeeded) {
      gate(state, pause_gate).succeed();
    } else if (state.scratch > 0) {
      if (state.now - state.scratch > lost_time_slice) {
        gate(state, yield_gate).fail(8, 16);
      } else if (outcome == spin_outcome::exhausted) {
        gate(state, yield_gate).fail(3, 12);
      } else {
        gate(state, yield_gate).succeed();
      }
    }
  }
};

}  // namespace detail

namespace spin {

struct adaptive {
  using family = objmon::family::spin;

  static spin_step next(spin_state& state) noexcept {
    return state.watches_own_line() ? detail::adaptive_watch::next(state)
                                    : detail::adaptive_entry::next(state);
  }

  static void learn(spin_state& state, spin_outcome outcome) noexcept {
    state.watches_own_line() ? detail::adaptive_watch::learn(state, outcome)
                             : detail::adaptive_entry::learn(state, outcome);
    state.memory.values[detail::run_started] = static_cast<std::uint32_t>(state.now);
    state.memory.values[detail::run_acquisitions] = state.acquisitions;
  }
};

}  // namespace spin
}  // namespace objmon
