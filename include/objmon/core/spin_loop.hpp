// Carries out a spin policy's steps.
#pragma once

#include <cstdint>

#include <objmon/arch/cpu.hpp>
#include <objmon/core/context.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/policy_concepts.hpp>
#include <objmon/core/record.hpp>
#include <objmon/core/spin_state.hpp>
#include <objmon/core/word.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

enum class look_result : std::uint8_t { not_yet, done, give_up };

/// A policy that always stops at once may say so, which saves its loop on a small target.
template <class Spin>
concept never_spins = Spin::never_spins;

/// Its address tells one policy's memories from another's.
template <spin_policy Spin>
inline constexpr char spin_identity = 0;

template <spin_policy Spin>
spin_memory& recall(contention_history& history, const lock_word& word, nanoseconds now) noexcept {
  if (history.monitor != &word || history.policy != &spin_identity<Spin>) {
    history = {&word, &spin_identity<Spin>, now, {}};
  }
  history.last_contended = now;
  return history.memory;
}

/// Pauses are measured by the clock, since the instruction's length varies tenfold between CPUs.
template <class Look>
void pause_until(spin_state& state, nanoseconds end, Look& look) noexcept {
  // A watcher reads the clock less often, so that it notices its call sooner.
  constexpr int looks_per_reading = 4;
  do {
    arch::cpu::pause();
    for (int count = 0; state.watches_own_line() && count < looks_per_reading; ++count) {
      if (look(state) != look_result::not_yet) {
        return;
      }
      arch::cpu::pause();
    }
    state.now = platform::now();
  } while (state.now < end);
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
  while (state.now < end) {
    const spin_step step = Spin::next(state);
    ++state.steps;
    if (step.what == spin_step::action::stop) {
      break;
    }
    // Whatever the step, a fiber makes way: the owner may be waiting for this very thread.
    if (self.semaphore.try_yield()) {  // NOLINT(bugprone-branch-clone): the order of tests matters
      state.now = platform::now();
    } else if (step.what == spin_step::action::pause) {
      const nanoseconds until = state.now + earlier(step.length, end - state.now);
      pause_until(state, earlier(until, limit.next_check()), look);
    } else if (step.what == spin_step::action::yield) {
      yield_core(state);
      // Else one time slice given away would end the spin just as the thread gets its core back.
      end += state.yields == 1 ? state.last_yield : 0;
    } else if (state.steps % plain_looks_per_reading == 0) {
      state.now = platform::now();
    }
    const look_result result = look(state);
    if (result == look_result::done) {
      return spin_outcome::succeeded;
    }
    if (result == look_result::give_up || limit.expired(state.now)) {
      return spin_outcome::cut_short;
    }
  }
  return spin_outcome::exhausted;
}

/// Alternates the policy's steps with `look(state)`. In the watching phases a look has no effect.
template <spin_policy Spin, class Look>
spin_outcome run_spin(context& self, const lock_word& word, spin_phase phase, deadline& limit,
                      Look look) noexcept {
  if (never_spins<Spin> && platform::limits.spin_memories == 0) {
    return spin_outcome::exhausted;
  }
  const nanoseconds now = platform::now();
  auto&& history = self.histories.at(word);
  spin_state state{phase, word, recall<Spin>(history, word, now), self.thin_locks, now};
  const spin_outcome outcome = follow_steps<Spin>(self, state, limit, look);
  Spin::learn(state, outcome);
  // A policy whose first step is to stop has not spun.
  if (outcome != spin_outcome::exhausted || state.steps > 1) {
    note(outcome == spin_outcome::succeeded ? tallied::spin_won : tallied::spin_lost);
  }
  return outcome;
}

/// Spins on the visitor's own cache line. True once `roused()`.
template <spin_policy Spin, class Roused>
bool watch(visitor& me, spin_phase phase, deadline& limit, Roused roused) noexcept {
  const auto look = [&roused](const spin_state& /*state*/) {
    return roused() ? look_result::done : look_result::not_yet;
  };
  return run_spin<Spin>(me.self, me.word, phase, limit, look) == spin_outcome::succeeded;
}

}  // namespace objmon::detail
