// The default spin policy. No fixed schedule suits every workload, so it learns from outcomes,
// for each thread and monitor.
#pragma once

#include <bit>
#include <cstdint>

#include <objmon/core/spin/state.hpp>
#include <objmon/engine/policy_concepts.hpp>
#include <objmon/platform/time.hpp>
#include <objmon/util/backoff.hpp>

namespace objmon {

namespace detail {

/// Every number of the policy, with the benchmark row or the fact that it comes from.
struct adaptive_tuning {
  // Spinning for the lock.

  /// About what a sleep and its wake-up cost, and longer than the holds of work/5000ns.
  static constexpr nanoseconds short_spin = 10 * microsecond;
  /// Outlasts the holds of frame/beside-busy, where a sleep would add a wake-up to the wait.
  static constexpr nanoseconds long_spin = 64 * microsecond;
  /// Only a thread that has not spun for this long may spin long, which bounds that to an eighth of
  /// its time.
  static constexpr nanoseconds rest_before_long_spin = 7 * long_spin;
  /// A thread that has not spun for this long asks for the lock at once (frame/occasional).
  static constexpr nanoseconds rest_before_asking = 20 * microsecond;
  /// Any other asks after this long. Sooner would slow the owner for nothing (work/5000ns).
  static constexpr nanoseconds patience_before_asking = 8 * microsecond;
  /// The pause between polls, as a part of the time spent polling (work/30ns, work/300ns).
  static constexpr nanoseconds poll_spacing = 16;

  // Visitors (frame/crowd).

  /// A visitor takes a lock less often than this, on average.
  static constexpr nanoseconds visitors_pace = 10 * microsecond;
  /// After a rest it may take this many in a burst, as std::scoped_lock does when it tries again.
  static constexpr nanoseconds visitors_burst = 8;

  // Taking turns (hot).

  /// A run is lock-bound if it takes less than one cache miss, and this much for each lock. Threads
  /// with 150 ns of work between locks do better side by side (work/150ns/4-locks).
  static constexpr nanoseconds first_miss = 150;
  static constexpr nanoseconds lock_bound_pace = 50;
  /// Makes a change of owner a hundredth of a turn, and keeps within a lease.
  static constexpr nanoseconds longest_turn = 32 * microsecond;
  /// A change of owner often comes with a few runs this short, which only halve the turn.
  static constexpr std::uint32_t stray_run_locks = 16;
  static constexpr nanoseconds stray_run = 2 * microsecond;
  /// Having seen the lock go from one rival to another, a thread expects a crowd for this many
  /// spins. Every spinner of a crowd would cut the owner's turn short (simulated hot).
  static constexpr std::uint16_t crowded_spins = 16;

  // Waiting for a signal.

  /// Longer than a wake-up, or two threads that had once slept would never get back in step
  /// (ping-pong/quiet).
  static constexpr nanoseconds signal_pause = 30 * microsecond;
  /// No spin would have outlasted a sleep this long, and the next is likely the same (idle).
  static constexpr nanoseconds long_wait = 200 * microsecond;
  /// From this many others on, they are likely to outnumber the cores, so a yield comes before the
  /// pause (barrier).
  static constexpr std::uint32_t large_crowd = 8;
  /// A yield that is quicker than this found nothing else to run.
  static constexpr nanoseconds idle_yield = microsecond;
  /// One that is slower than this has given a busy thread a time slice (barrier/busy).
  static constexpr nanoseconds slow_yield = 500 * microsecond;
  /// About the longest that such a slice lasts. A nearer deadline rules yields out
  /// (frame/wait_for).
  static constexpr nanoseconds time_slice = 4 * millisecond;
  /// Yields are counted, not timed: among many threads, most of the time is the others' (barrier).
  static constexpr std::uint32_t yields_per_round = 24;
  /// A crowd of awaiters is woken one at a time, so most of them have to sleep. A few yields first
  /// keep the cores from going idle, which would slow each wake-up (await/40).
  static constexpr std::uint32_t yields_of_awaiter = 4;
  /// A thread that took this many locks in one lock-bound run drained a queue. It gives the
  /// notifier as long to refill it, up to `longest_refill` (queue/1+1).
  static constexpr std::uint32_t batch_locks = 4;
  static constexpr nanoseconds longest_refill = 4 * microsecond;

  // What a failure adds to a tactic's backoff, and the highest level. At level n, a tactic is left
  // out on 2^n / 4 occasions, so the dearer a failure, the higher its level may go.

  static constexpr backoff_step short_spin_failure{1, 8};
  static constexpr backoff_step long_spin_failure{3, 11};
  static constexpr backoff_step pause_failure{3, 12};
  static constexpr backoff_step yield_failure{3, 10};
  static constexpr backoff_step lost_slice_failure{8, 18};
};

/// What the policy keeps in a `spin_memory`. Times are modulo 2^32, which is four seconds.
struct adaptive_memory {
  std::uint32_t run_started;       ///< When the thread's last spin ended.
  std::uint32_t locks_before_run;  ///< Its count of acquisitions at that time.
  std::uint32_t turn;              ///< How long it last left the lock to its owner.
  std::uint16_t refill_time;       ///< The same, for the lock that follows a wait.
  std::uint16_t crowded_spins_left;
  std::uint32_t lock_backoff;
  std::uint32_t pause_backoff;
  std::uint32_t yield_backoff;
  std::uint32_t pause_step;  ///< Which step of this spin, counted from 1, was its pause. Or zero.
};

[[nodiscard]] inline lock_run run_since_last_spin(const spin_state& state,
                                                  const adaptive_memory& memory) noexcept {
  return {static_cast<std::uint32_t>(state.started) - memory.run_started,
          state.acquisitions - memory.locks_before_run};
}

/// Whether the thread did little but lock. Such threads get more done in turns than side by side,
/// because moving the cache line costs more than their work.
[[nodiscard]] inline bool is_lock_bound(lock_run run) noexcept {
  return run.length < adaptive_tuning::first_miss + adaptive_tuning::lock_bound_pace * run.locks;
}

[[nodiscard]] inline bool is_rest(lock_run run) noexcept {
  return run.length >= adaptive_tuning::rest_before_asking && !is_lock_bound(run);
}

/// Spinning for the lock: stay away for the owner's turn, and then poll ever less often. It never
/// yields, since nothing says that the owner needs this core.
///
/// Two threads can take turns like that. Of more, only the successor polls: the others look once
/// after the owner's turn, and then queue.
class adaptive_entry : adaptive_tuning {
 public:
  adaptive_entry(spin_state& state, adaptive_memory& memory) noexcept
      : state_{state}, memory_{memory}, run_{run_since_last_spin(state, memory)} {}

  spin_step next() noexcept {
    if (state_.steps == 0) {
      return first_step();
    }
    if (state_.steps == 1 && takes_turns()) {
      look_for_crowd();
    }
    if (gives_way()) {
      return spin_step::stop();
    }
    const nanoseconds polling = state_.elapsed() - turn();
    if (polling >= (may_spin_long() ? long_spin : short_spin)) {
      return spin_step::stop();
    }
    if (is_occasional() || polling >= patience_before_asking) {
      // The owner leaves the lock alone only for a moment.
      return spin_step::pause(0).asking();
    }
    return spin_step::pause(polling / poll_spacing);
  }

  void learn(spin_outcome outcome) noexcept {
    const bool has_spun = (state_.steps > 1 && !gives_way()) || outcome == spin_outcome::succeeded;
    if (outcome != spin_outcome::cut_short && has_spun) {
      exponential_backoff{memory_.lock_backoff}.record(
          outcome == spin_outcome::succeeded,
          may_spin_long() ? long_spin_failure : short_spin_failure);
    }
  }

 private:
  spin_step first_step() noexcept {
    if (!spin_state::multiprocessor() || !exponential_backoff{memory_.lock_backoff}.pass()) {
      return spin_step::stop();
    }
    if (run_.locks != 0) {
      memory_.turn = static_cast<std::uint32_t>(next_turn());
    }
    if (state_.phase == spin_phase::entering && is_crowded()) {
      --memory_.crowded_spins_left;
    }
    if (takes_turns()) {
      first_owner() = state_.owner();
    }
    if (turn() != 0) {
      return spin_step::pause(turn());
    }
    return is_occasional() ? spin_step::look().asking() : spin_step::look();
  }

  /// Twice its own run, so two lock-bound threads double each other's turns.
  [[nodiscard]] nanoseconds next_turn() const noexcept {
    const nanoseconds earned = is_lock_bound(run_) ? 2 * run_.length : 0;
    const bool is_stray = run_.locks < stray_run_locks && run_.length < stray_run;
    const nanoseconds kept = is_stray ? memory_.turn / 2 : 0;
    return earlier(earned > kept ? earned : kept, longest_turn);
  }

  /// In a crowd the successor waits for a turn too, or owners would do little but wake the next.
  [[nodiscard]] nanoseconds turn() const noexcept {
    if (state_.phase == spin_phase::succeeding && is_crowded() && memory_.turn != 0) {
      return longest_turn;
    }
    return run_.locks != 0 ? memory_.turn : memory_.refill_time;
  }

  [[nodiscard]] bool takes_turns() const noexcept {
    return state_.phase == spin_phase::entering && run_.locks != 0 && memory_.turn != 0;
  }

  [[nodiscard]] std::int64_t& first_owner() noexcept { return state_.scratch; }

  void look_for_crowd() noexcept {
    const std::uint32_t owner = state_.owner();
    if (owner != 0 && first_owner() != 0 && owner != first_owner()) {
      memory_.crowded_spins_left = crowded_spins;
    }
  }

  [[nodiscard]] bool is_crowded() const noexcept { return memory_.crowded_spins_left != 0; }
  [[nodiscard]] bool gives_way() const noexcept { return takes_turns() && is_crowded(); }

  /// A successor has not been resting: it has been asleep in the queue.
  [[nodiscard]] bool is_occasional() const noexcept {
    return state_.phase == spin_phase::entering && is_rest(run_);
  }

  /// A thread that is back from a wait has just woken, and may have preempted the owner.
  [[nodiscard]] bool may_spin_long() const noexcept {
    return is_occasional() && run_.locks != 0 && run_.length >= rest_before_long_spin;
  }

  spin_state& state_;
  adaptive_memory& memory_;
  lock_run run_;
};

/// Waiting for a signal. Pausing pays when the signaller is running on another core. Yielding pays
/// when other threads of the monitor need this one. Each is tried only as often as it has worked.
class adaptive_wait : adaptive_tuning {
 public:
  adaptive_wait(const spin_state& state, adaptive_memory& memory) noexcept
      : state_{state}, memory_{memory} {}

  spin_step next() noexcept {
    if (state_.steps == 0) {
      remember_batch();
      memory_.pause_step = 0;
      if (last_sleep() > long_wait + others_turns()) {
        return spin_step::stop();
      }
    }
    if (is_time_to_pause() && exponential_backoff{memory_.pause_backoff}.pass()) {
      memory_.pause_step = state_.steps + 1;
      return spin_step::pause(signal_pause);
    }
    return should_yield() ? spin_step::yield() : spin_step::stop();
  }

  void learn(spin_outcome outcome) noexcept {
    if (outcome == spin_outcome::cut_short && state_.elapsed() < signal_pause / 2) {
      return;
    }
    const bool succeeded = outcome == spin_outcome::succeeded;
    if (memory_.pause_step != 0) {
      const bool ended_in_pause = memory_.pause_step == state_.steps;
      exponential_backoff{memory_.pause_backoff}.record(succeeded && ended_in_pause, pause_failure);
    }
    if (has_lost_slice()) {
      exponential_backoff{memory_.yield_backoff}.record(false, lost_slice_failure);
    } else if (state_.yields != 0 && (succeeded || !is_in_crowd_of_awaiters())) {
      exponential_backoff{memory_.yield_backoff}.record(succeeded, yield_failure);
    }
  }

 private:
  /// Not positive unless the last spin was in a wait that went on to sleep.
  [[nodiscard]] nanoseconds last_sleep() const noexcept {
    return static_cast<std::int32_t>(static_cast<std::uint32_t>(state_.last_awake) -
                                     memory_.run_started);
  }

  [[nodiscard]] nanoseconds others_turns() const noexcept {
    return state_.crowd * spin_state::turn_in_a_crowd;
  }

  [[nodiscard]] bool is_in_crowd_of_awaiters() const noexcept {
    return state_.awaits_predicate && state_.crowd >= large_crowd;
  }

  [[nodiscard]] bool has_lost_slice() const noexcept {
    return state_.last_yield >= slow_yield + others_turns();
  }

  [[nodiscard]] bool is_time_to_pause() const noexcept {
    const bool is_due = state_.crowd < large_crowd
                            ? state_.steps == 0
                            : state_.steps == 1 && state_.last_yield < idle_yield;
    return is_due && spin_state::multiprocessor();
  }

  [[nodiscard]] bool should_yield() noexcept {
    if (state_.crowd == 0 || state_.time_left < time_slice || has_lost_slice()) {
      return false;
    }
    if (state_.yields == 0) {
      // A thread that seldom waits has little to gain, and a whole time slice to lose.
      return run_since_last_spin(state_, memory_).length <= long_wait + others_turns() &&
             exponential_backoff{memory_.yield_backoff}.pass();
    }
    if (is_in_crowd_of_awaiters()) {
      return state_.yields < yields_of_awaiter;
    }
    // While sleepers are being woken, an idle core would slow each of those wake-ups, and a crowd
    // that had once gone to sleep could never get back in step.
    return state_.yields % yields_per_round != 0 || state_.has_queue();
  }

  void remember_batch() noexcept {
    const lock_run run = run_since_last_spin(state_, memory_);
    const bool is_batch = run.locks >= batch_locks && is_lock_bound(run);
    memory_.refill_time =
        is_batch ? static_cast<std::uint16_t>(earlier(run.length, longest_refill)) : 0;
  }

  const spin_state& state_;
  adaptive_memory& memory_;
};

}  // namespace detail

namespace spin {

/// The default. It learns from earlier spins, for each thread and monitor, whether to stay away for
/// a while, poll often, yield or sleep at once.
struct adaptive {
  using family = objmon::family::spin;
  /// A monitor that the thread has no memory of starts from its latest of any other.
  using carries_memory = adaptive;
  /// A thread that seldom meets contention asks for the lock a few times before its first step.
  using asks_at_once = adaptive;
  /// Whether a thread is one of those, given what it has done since it last met any.
  static bool is_occasional(detail::lock_run run) noexcept { return detail::is_rest(run); }
  /// Whether it locks so seldom that it may go ahead of those that do little else. `rest` is what
  /// the thread has saved up from earlier runs.
  static bool is_visitor(detail::lock_run run, nanoseconds& rest) noexcept {
    using tuning = detail::adaptive_tuning;
    const nanoseconds left = rest + run.length - tuning::visitors_pace * (run.locks + 1LL);
    rest = left > 0 ? detail::earlier(left, tuning::visitors_burst * tuning::visitors_pace) : 0;
    return rest > 0;
  }

  static spin_step next(spin_state& state) noexcept {
    auto memory = std::bit_cast<detail::adaptive_memory>(state.memory);
    const spin_step step = state.watches_own_line() ? detail::adaptive_wait{state, memory}.next()
                                                    : detail::adaptive_entry{state, memory}.next();
    state.memory = std::bit_cast<spin_memory>(memory);
    return step;
  }

  static void learn(spin_state& state, spin_outcome outcome) noexcept {
    auto memory = std::bit_cast<detail::adaptive_memory>(state.memory);
    if (state.watches_own_line()) {
      detail::adaptive_wait{state, memory}.learn(outcome);
    } else {
      detail::adaptive_entry{state, memory}.learn(outcome);
    }
    memory.run_started = static_cast<std::uint32_t>(state.now);
    memory.locks_before_run = state.acquisitions;
    state.memory = std::bit_cast<spin_memory>(memory);
  }
};

}  // namespace spin

}  // namespace objmon
