// Carries out a spin policy's steps.
#pragma once

#include <cstdint>

#include <objmon/arch/cpu.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/lazy_time.hpp>
#include <objmon/core/spin/policy.hpp>
#include <objmon/core/spin/state.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/word.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

/// A poll is a spinner's check for what it awaits: it is given the time and the step's `asks`.
enum class poll_result : std::uint8_t { not_yet, done, give_up };

struct spin_request {
  spin_phase phase;
  lazy_time& start;
  std::uint32_t crowd = 0;
  bool awaits_predicate = false;
};

/// Its address tells one policy's memories from another's.
template <spin_policy Spin>
inline constexpr char spin_identity = 0;

/// A policy's memory of a monitor starts as zeros, unless it prefers the thread's latest of any.
template <spin_policy Spin, class Histories>
spin_memory& recall(Histories& all, contention_history& history, const lock_word& word) noexcept {
  if (history.monitor != &word || history.policy != &spin_identity<Spin>) {
    const contention_history& latest = all.latest();
    const bool carries_over = carries_memory<Spin> && latest.policy == &spin_identity<Spin>;
    history = carries_over ? latest : contention_history{.policy = &spin_identity<Spin>};
    history.monitor = &word;
  }
  all.mark_latest(history);
  return history.memory;
}

/// The owner may be a fiber that needs this very thread, so a scheduler is offered it at every
/// step. False once the scheduler has had a use for it.
[[nodiscard]] inline bool keeps_thread(context& self, spin_state& state) noexcept {
  if (self.parker.offer_thread()) [[unlikely]] {
    state.now = platform::now();
    return !self.parker.has_siblings();
  }
  return true;
}

/// Pauses are measured by the clock, since the instruction's length varies tenfold between CPUs.
template <class Poll>
void pause_until(context& self, spin_state& state, nanoseconds end, Poll& poll) noexcept {
  // A local spin reads the clock less often, so that it notices its signal sooner.
  constexpr int polls_per_reading = 4;
  do {
    arch::cpu::pause();
    for (int count = 0; state.watches_own_line() && count < polls_per_reading; ++count) {
      if (poll(lazy_time{state.now}, false) != poll_result::not_yet) {
        return;
      }
      arch::cpu::pause();
    }
    state.now = platform::now();
  } while (state.now < end && keeps_thread(self, state));
}

inline void yield_core(spin_state& state) noexcept {
  const nanoseconds before = state.now;
  platform::yield();
  state.now = platform::now();
  state.last_yield = state.now - before;
  ++state.yields;
}

template <spin_policy Spin, class Poll>
spin_outcome follow_steps(context& self, spin_state& state, deadline& limit, Poll& poll) noexcept {
  constexpr std::uint32_t plain_polls_per_reading = 64;
  nanoseconds end = state.started + spin_time_limit;
  nanoseconds others_turns = state.crowd * spin_state::turn_in_a_crowd;
  while (state.now < end) {
    const spin_step step = Spin::next(state);
    ++state.steps;
    if (step.what == spin_step::action::stop) {
      break;
    }
    if (!keeps_thread(self, state)) {
      end = state.now;
    } else if (step.what == spin_step::action::pause) {
      const nanoseconds until = state.now + earlier(step.length, end - state.now);
      pause_until(self, state, earlier(until, limit.next_check()), poll);
    } else if (step.what == spin_step::action::yield) {
      yield_core(state);
      // Else one time slice given away would end the spin just as the thread gets its core back,
      // and a crowd would go to sleep before each of them had had a turn.
      const nanoseconds excused = earlier(state.last_yield, others_turns);
      others_turns -= excused;
      end += state.yields == 1 ? state.last_yield : excused;
    } else if (state.steps % plain_polls_per_reading == 0) {
      state.now = platform::now();
    }
    const poll_result result = poll(lazy_time{state.now}, step.asks);
    if (result == poll_result::done) {
      return spin_outcome::succeeded;
    }
    if (result == poll_result::give_up || limit.expired(state.now)) {
      return spin_outcome::cut_short;
    }
  }
  return spin_outcome::exhausted;
}

template <spin_policy Spin, class Poll>
spin_outcome spin_by_policy(context& self, const lock_word& word, const spin_request& request,
                            deadline& limit, Poll& poll) noexcept {
  const nanoseconds now = request.start.get();
  // A deadline may have yet to set its next check, which would end the first pause at once.
  (void)limit.expired(now);
  auto&& history = self.histories.at(word);
  spin_memory& memory = recall<Spin>(self.histories, history, word);
  spin_state state{request.phase, word, memory, self.thin_holds.locks(), now};
  state.crowd = request.crowd;
  state.awaits_predicate = request.awaits_predicate;
  state.time_left = limit.next_check() - now;
  state.last_awake = history.last_contended;
  history.last_contended = now;
  const spin_outcome outcome = follow_steps<Spin>(self, state, limit, poll);
  const bool lost_thread = outcome == spin_outcome::exhausted && self.parker.has_siblings();
  Spin::learn(state, lost_thread ? spin_outcome::cut_short : outcome);
  // A policy whose first step is to stop has not spun.
  if (outcome != spin_outcome::exhausted || state.steps > 1) {
    count_event(outcome == spin_outcome::succeeded ? slow_event::spin_won : slow_event::spin_lost);
  }
  return outcome;
}

}  // namespace objmon::detail
