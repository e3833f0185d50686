// The default spin policy. No fixed schedule suits every workload, so it learns from outcomes,
// for each thread and monitor.
#pragma once

#include <cstdint>

#include <objmon/core/spin/state.hpp>
#include <objmon/engine/policy_concepts.hpp>
#include <objmon/platform/time.hpp>
#include <objmon/util/backoff.hpp>

namespace objmon {

namespace detail {

/// The meaning of `spin_memory::values`. Times are modulo 2^32, which is four seconds.
enum class remembered : std::uint8_t {
  run_started,       ///< When the thread's last spin ended.
  run_acquisitions,  ///< Its count of acquisitions at that time.
  last_turn,
  turn_after_wait,
  queue_checked,
  lock_gate,
  pause_gate,
  yield_gate,
};

inline std::uint32_t& recalled(const spin_state& state, remembered what) noexcept {
  return state.memory.values[static_cast<int>(what)];
}

inline exponential_backoff gate(const spin_state& state, remembered which) noexcept {
  return exponential_backoff{recalled(state, which)};
}

/// A yield that takes this long has given another thread a whole time slice.
inline constexpr nanoseconds lost_time_slice = millisecond;

/// What the thread has done since its last spin on this monitor.
struct lock_run {
  std::uint32_t length;
  std::uint32_t acquisitions;

  explicit lock_run(const spin_state& state) noexcept
      : length{static_cast<std::uint32_t>(state.now) - recalled(state, remembered::run_started)},
        acquisitions{state.acquisitions - recalled(state, remembered::run_acquisitions)} {}

  /// Whether it did little but lock. Such threads get more done taking turns than in parallel,
  /// because moving the cache line costs more than their work. Each run starts with a cache miss.
  [[nodiscard]] bool is_lock_bound() const noexcept {
    constexpr nanoseconds first_miss = 150;
    constexpr nanoseconds pace = 50;
    return length < first_miss + pace * acquisitions;
  }
};

/// Spinning for the lock: stay away for the owner's turn, then look ever less often for a round.
/// A round that fails suggests a preempted owner, so a yield comes before the next.
class adaptive_entry {
 public:
  static spin_step next(spin_state& state) noexcept {
    if (state.steps == 0) {
      return first_step(state);
    }
    if (state.scratch == after_yield) {
      // With nobody else to run after two rounds, the owner was not preempted here: it is slow.
      if (state.last_yield < 4 * microsecond && state.yields > 1) {
        return spin_step::stop();
      }
      state.scratch = state.now;
    }
    if (const nanoseconds looking = state.now - state.scratch; looking < round) {
      return spin_step::pause(looking / 16);
    }
    state.scratch = after_yield;
    return state.yields < most_yields ? spin_step::yield() : spin_step::stop();
  }

  static void learn(const spin_state& state, spin_outcome outcome) noexcept {
    if (outcome == spin_outcome::cut_short || state.scratch == 0) {
      return;
    }
    if (outcome == spin_outcome::succeeded && state.last_yield < lost_time_slice) {
      gate(state, remembered::lock_gate).succeed();
    } else {
      gate(state, remembered::lock_gate).fail(1, 8);
    }
  }

 private:
  static constexpr nanoseconds round = 10 * microsecond;
  static constexpr nanoseconds longest_turn = 32 * microsecond;
  static constexpr std::uint32_t most_yields = 8;
  /// `scratch` is when the current round began, or this, or zero if there is no spin.
  static constexpr std::int64_t after_yield = -1;

  static spin_step first_step(spin_state& state) noexcept {
    if (!spin_state::multiprocessor() || !gate(state, remembered::lock_gate).pass()) {
      return spin_step::stop();
    }
    if (should_give_way(state)) {
      state.scratch = after_yield;
      return spin_step::yield();
    }
    const nanoseconds turn = owners_turn(state);
    state.scratch = state.now + turn;
    return turn != 0 ? spin_step::pause(turn) : spin_step::look();
  }

  /// Two lock-bound threads thus double each other's turns.
  static nanoseconds owners_turn(const spin_state& state) noexcept {
    const lock_run run{state};
    if (run.acquisitions == 0) {
      return recalled(state, remembered::turn_after_wait);
    }
    // A change of owner often comes with a few short runs, which should not undo the doubling.
    std::uint32_t& last = recalled(state, remembered::last_turn);
    const nanoseconds earned = run.is_lock_bound() ? 2 * nanoseconds{run.length} : 0;
    const nanoseconds kept = run.acquisitions < 16 && run.length < 2 * microsecond ? last / 2 : 0;
    last = static_cast<std::uint32_t>(earlier(earned > kept ? earned : kept, longest_turn));
    return last;
  }

  /// Spinners could otherwise keep a woken successor, and all behind it, off the cores.
  static bool should_give_way(const spin_state& state) noexcept {
    std::uint32_t& checked = recalled(state, remembered::queue_checked);
    const auto now = static_cast<std::uint32_t>(state.now);
    if (now - checked < 500 * microsecond) {
      return false;
    }
    checked = now;
    return state.phase == spin_phase::entering && state.has_queue();
  }
};

/// Watching for a call. Pausing pays when the caller is running on another core, and yielding when
/// it needs this one. Each is tried only as often as it has been working.
class adaptive_watch {
 public:
  static spin_step next(spin_state& state) noexcept {
    if (state.steps == 0) {
      note_batch(state);
      if (last_sleep(state) > long_wait + crowds_turns(state)) {
        return spin_step::stop();
      }
    }
    if (is_time_to_pause(state) && gate(state, remembered::pause_gate).pass()) {
      state.scratch = state.yields + 1;
      return spin_step::pause(pause_budget);
    }
    if (state.yields == 0) {
      return gate(state, remembered::yield_gate).pass() ? spin_step::yield() : spin_step::stop();
    }
    if (state.yields % yields_per_round != 0) {
      return spin_step::yield();
    }
    // While sleepers are being woken one by one, an idle core would slow each of those wake-ups,
    // and a crowd that had once gone to sleep could never get back in step.
    return state.phase == spin_phase::waiting && state.has_queue() ? spin_step::yield()
                                                                   : spin_step::stop();
  }

  static void learn(const spin_state& state, spin_outcome outcome) noexcept {
    if (outcome == spin_outcome::cut_short) {
      return;
    }
    const bool succeeded = outcome == spin_outcome::succeeded;
    if (state.scratch != 0) {
      exponential_backoff pausing = gate(state, remembered::pause_gate);
      pausing.record(succeeded && state.scratch == state.yields + 1, 3, 12);
    }
    exponential_backoff yielding = gate(state, remembered::yield_gate);
    if (state.last_yield >= lost_time_slice + crowds_turns(state)) {
      yielding.fail(8, 18);
    } else if (state.yields != 0) {
      yielding.record(succeeded, 3, 10);
    }
  }

 private:
  /// Longer than a wake-up takes, or two threads that had once slept would never get back in step.
  static constexpr nanoseconds pause_budget = 30 * microsecond;
  /// Yields are counted, not timed: among many threads, most of the time is the others'.
  static constexpr std::uint32_t yields_per_round = 24;
  static constexpr std::uint32_t large_crowd = 8;
  /// No spin would have seen this out, however slow the wake-ups were. The next is likely as long.
  static constexpr nanoseconds long_wait = 200 * microsecond;

  /// Not positive unless the last spin was in a wait that went on to sleep.
  static nanoseconds last_sleep(const spin_state& state) noexcept {
    return static_cast<std::int32_t>(static_cast<std::uint32_t>(state.last_awake) -
                                     recalled(state, remembered::run_started));
  }

  static nanoseconds crowds_turns(const spin_state& state) noexcept {
    return state.crowd * spin_state::turn_in_a_crowd;
  }

  /// A crowd may outnumber the cores, so there a yield first has to show that this one is spare.
  /// Once it has paused, `scratch` is one more than the yields that came before.
  static bool is_time_to_pause(const spin_state& state) noexcept {
    const bool is_due = state.crowd < large_crowd
                            ? state.steps == 0
                            : state.steps == 1 && state.last_yield < microsecond;
    return is_due && spin_state::multiprocessor();
  }

  /// A thread that drained a queue in one batch gives its notifier as long to refill it.
  static void note_batch(const spin_state& state) noexcept {
    const lock_run run{state};
    const bool batched = run.acquisitions >= 4 && run.is_lock_bound();
    recalled(state, remembered::turn_after_wait) =
        batched ? static_cast<std::uint32_t>(earlier(run.length, 4 * microsecond)) : 0;
  }
};

}  // namespace detail

namespace spin {

/// The default. It learns from earlier spins, for each thread and monitor, whether to stay away for
/// a while, poll often, yield or sleep at once.
struct adaptive {
  using family = objmon::family::spin;

  static spin_step next(spin_state& state) noexcept {
    return state.watches_own_line() ? detail::adaptive_watch::next(state)
                                    : detail::adaptive_entry::next(state);
  }

  static void learn(spin_state& state, spin_outcome outcome) noexcept {
    if (state.watches_own_line()) {
      detail::adaptive_watch::learn(state, outcome);
    } else {
      detail::adaptive_entry::learn(state, outcome);
    }
    detail::recalled(state, detail::remembered::run_started) =
        static_cast<std::uint32_t>(state.now);
    detail::recalled(state, detail::remembered::run_acquisitions) = state.acquisitions;
  }
};

}  // namespace spin
}  // namespace objmon
