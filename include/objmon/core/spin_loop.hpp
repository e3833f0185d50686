// Carries out a spin policy's steps.
#pragma once

#include <cstdint>

#include <objmon/arch/cpu.hpp>
#include <objmon/core/context.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/fiber_record.hpp>
#include <objmon/core/look.hpp>
#include <objmon/core/policy_concepts.hpp>
#include <objmon/core/spin_state.hpp>
#include <objmon/core/word.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

struct spin_request {
  spin_phase phase;
  nanoseconds start = unread;  ///< A reading of the clock from just now.
  std::uint32_t crowd = 0;
};

/// Its address tells one policy's memories from another's.
template <spin_policy Spin>
inline constexpr char spin_identity = 0;

template <spin_policy Spin>
spin_memory& recall(contention_history& history, const lock_word& word) noexcept {
  if (history.monitor != &word || history.policy != &spin_identity<Spin>) {
    history = {&word, &spin_identity<Spin>, 0, {}};
  }
  return history.memory;
}

/// Pauses are measured by the clock, since the instruction's length varies tenfold between CPUs.
template <class Look>
void pause_until(context& self, spin_state& state, nanoseconds end, Look& look) noexcept {
  // A watcher reads the clock less often, so that it notices its call sooner.
  constexpr int looks_per_reading = 4;
  do {
    arch::cpu::pause();
    for (int count = 0; state.watches_own_line() && count < looks_per_reading; ++count) {
      if (look(state.now) != look_result::not_yet) {
        return;
      }
      arch::cpu::pause();
    }
    (void)self.semaphore.try_yield();
    state.now = platform::now();
  } while (state.now < end && !has_siblings(self));
}

inline void yield_core(spin_state& state) noexcept {
  const nanoseconds before = state.now;
  platform::yield();
  state.now = platform::now();
  state.last_yield = state.now - before;
  ++state.yields;
}

template <spin_policy Spin, class Look>
spin_outcome follow_steps(context& self, spin_state& state, deadline& limit, Look& look) noexcept {
  constexpr std::uint32_t plain_looks_per_reading = 64;
  nanoseconds end = state.started + spin_time_limit;
  nanoseconds others_turns = state.crowd * spin_state::turn_in_a_crowd;
  while (state.now < end) {
    const spin_step step = Spin::next(state);
    ++state.steps;
    if (step.what == spin_step::action::stop) {
      break;
    }
    // Whatever the step, a fiber makes way: the owner may be waiting for this very thread.
    if (self.semaphore.try_yield()) {
      state.now = platform::now();
    }
    if (has_siblings(self)) {
      end = state.now;
    } else if (step.what == spin_step::action::pause) {
      const nanoseconds until = state.now + earlier(step.length, end - state.now);
      pause_until(self, state, earlier(until, limit.next_check()), look);
    } else if (step.what == spin_step::action::yield) {
      yield_core(state);
      // Else one time slice given away would end the spin just as the thread gets its core back,
      // and a crowd would go to sleep before each of them had had a turn.
      const nanoseconds excused = earlier(state.last_yield, others_turns);
      others_turns -= excused;
      end += state.yields == 1 ? state.last_yield : excused;
    } else if (state.steps % plain_looks_per_reading == 0) {
      state.now = platform::now();
    }
    const look_result result = look(state.now);
    if (result == look_result::done) {
      return spin_outcome::succeeded;
    }
    if (result == look_result::give_up || limit.expired(state.now)) {
      return spin_outcome::cut_short;
    }
  }
  return spin_outcome::exhausted;
}

template <spin_policy Spin, class Look>
spin_outcome spin_by_policy(context& self, const lock_word& word, const spin_request& request,
                            deadline& limit, Look& look) noexcept {
  const nanoseconds now = request.start != unread ? request.start : platform::now();
  // A deadline may have yet to set its next check, which would end the first pause at once.
  (void)limit.expired(now);
  auto&& history = self.histories.at(word);
  spin_state state{request.phase, word, recall<Spin>(history, word), self.thin_holds.locks(), now};
  state.crowd = request.crowd;
  state.last_awake = history.last_contended;
  history.last_contended = now;
  const spin_outcome outcome = follow_steps<Spin>(self, state, limit, look);
  const bool made_way = outcome == spin_outcome::exhausted && has_siblings(self);
  Spin::learn(state, made_way ? spin_outcome::cut_short : outcome);
  // A policy whose first step is to stop has not spun.
  if (outcome != spin_outcome::exhausted || state.steps > 1) {
    note(outcome == spin_outcome::succeeded ? tallied::spin_won : tallied::spin_lost);
  }
  return outcome;
}

/// For a waiter that has woken, so that its next spin can tell how long it slept.
template <spin_policy Spin>
void remember_waking(context& self, const lock_word& word) noexcept {
  if constexpr (!never_spins<Spin> && platform::limits.spin_memories != 0) {
    auto&& history = self.histories.at(word);
    if (!has_siblings(self) && history.monitor == &word) {
      const nanoseconds now = platform::now();
      history.last_wait_was_long = now - history.last_contended > millisecond;
      history.last_contended = now;
    }
  }
}

[[nodiscard]] inline bool expects_brief_wait(context& self, const lock_word& word) noexcept {
  const contention_history& history = self.histories.at(word);
  return history.monitor == &word && !history.last_wait_was_long;
}

}  // namespace objmon::detail
