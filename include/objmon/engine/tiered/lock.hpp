// Locking: the inline fast path, and what follows when it fails.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/arch/cpu.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/lazy_time.hpp>
#include <objmon/core/process/attach.hpp>
#include <objmon/core/queue/park.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/word.hpp>
#include <objmon/engine/concept.hpp>
#include <objmon/engine/policy_concepts.hpp>
#include <objmon/engine/reenter.hpp>
#include <objmon/engine/tiered/ask.hpp>
#include <objmon/engine/tiered/entrant.hpp>
#include <objmon/engine/tiered/epoch.hpp>
#include <objmon/engine/tiered/holds.hpp>
#include <objmon/engine/tiered/succession.hpp>
#include <objmon/engine/tiered/take.hpp>
#include <objmon/engine/visitors.hpp>

namespace objmon::detail {

/// After false, `try_lock_slow` must follow: a revoker may have seen the entry and slept on it.
template <bias_policy Bias>
OBJMON_INLINE bool try_enter_biased(const context& self, slot& own,
                                    const lock_word& word) noexcept {
  own.enter(&word);
  // Partner of the heavy fences in settle_mark and disable_bias, and after a change of stamp.
  arch::compiler_fence();
  // No acquire: while the bias stands, no other thread has been inside.
  if (word.load() != own_bias<Bias>(self)) [[unlikely]] {
    own.clear();
    return false;
  }
  return true;
}

template <class Algorithm>
OBJMON_INLINE bool try_enter_thin(context& self, lock_word& word) noexcept {
  constexpr bias_trigger trigger = Algorithm::bias::trigger;
  word_value expected = Algorithm::at_rest;
  // Each of these also turns away the sentinel context.
  if (trigger == bias_trigger::every_lock ||
      (trigger == bias_trigger::sampled ? self.thin_holds.sample_is_due() : self.id == 0))
      [[unlikely]] {
    return false;
  }
  if (!word.try_acquire(expected, word_value{self.thin_word})) [[unlikely]] {
    return false;
  }
  self.thin_holds.count_lock();
  return true;
}

/// Succeeds on a word at rest, on the caller's own bias, and on a re-entry that the slot knows of.
/// It is kept small enough for g++ to inline std::unique_lock around it, even in a shared object.
/// Lock lays out the thin tier straight and unlock the biased one: with both the same way, the
/// other tier is a quarter slower.
template <class Algorithm, bool Recursive>
OBJMON_INLINE bool try_lock_fast(lock_word& word) noexcept {
  context& self = current_context();
  const word_value seen = word.load();
  slot& own = self.slot_for(&word);
  // Only the tag: given the whole word, g++ makes the compare-and-swap wait for this load.
  if (OBJMON_USUALLY(seen.is(tag::free))) {
    return OBJMON_USUALLY(!own.holds(&word)) && try_enter_thin<Algorithm>(self, word);
  }
  if (Algorithm::biases && OBJMON_USUALLY(own.is_vacant()) && OBJMON_USUALLY(seen.has_bias())) {
    return try_enter_biased<typename Algorithm::bias>(self, own, word);
  }
  return Recursive && OBJMON_USUALLY(own.holds(&word)) && OBJMON_USUALLY(seen.owner() == self.id) &&
         own.try_add_level(max_extra_levels);
}

/// A short way for the first re-entry of a thin hold, if the monitor's slot can count it.
OBJMON_INLINE bool try_nest_thin(context& self, const lock_word& word) noexcept {
  slot& own = self.slot_for(&word);
  if (max_extra_levels == 0 || !own.is_vacant() || word.load() != word_value{self.thin_word}) {
    return false;
  }
  own.set_levels(&word, 1, true);
  return true;
}

/// Everything short of waiting for another thread: re-entry, bias and its revocation.
template <class Algorithm>
OBJMON_OUT_OF_LINE attempt try_lock_slow(lock_word& word, bool recursive,
                                         acquire_mode need) noexcept {
  if (recursive && try_nest_thin(current_context(), word)) {
    return attempt::acquired;
  }
  context& self = attached_context();
  if (holds(self, word)) {
    return reenter<word_holds>(self, word, recursive, need);
  }
  slot& own = self.slot_for(&word);
  if (own.holds(&word)) [[unlikely]] {
    own.reset();  // An earlier monitor at this address was never unlocked.
  }
  if constexpr (Algorithm::biases) {
    check_wake_requests<Algorithm>(own, &word);  // For try_enter_biased.
  }
  deadline now = deadline::immediate();
  const role who = need == acquire_mode::may_fail ? role::passer_by : role::newcomer;
  const take_result result = try_take<Algorithm>(self, word, who, now);
  return result == take_result::taken ? attempt::acquired : attempt::contended;
}

/// For the library's own use of a monitor that the caller does not hold.
template <class Algorithm>
OBJMON_INLINE attempt try_lock_plainly(lock_word& word, acquire_mode need) noexcept {
  return try_lock_fast<Algorithm, false>(word) ? attempt::acquired
                                               : try_lock_slow<Algorithm>(word, false, need);
}

/// A thread that seldom contends finds this library's code out of its caches, and fetching all of a
/// spin's would take longer than a short hold. So it first asks a few times with as little as it
/// can.
template <class Algorithm>
OBJMON_INLINE bool try_ask_at_once(context& self, lock_word& word, deadline& limit) noexcept {
  constexpr int most_polls = 16;
  if (call_should_inflate<typename Algorithm::inflate>(contention{0, 0}, &word)) {
    return false;
  }
  asker request;
  for (int polls = 0; polls < most_polls && request.prepare(word); ++polls) {
    if (try_take<Algorithm>(self, word, role::asker, limit) == take_result::taken) {
      count_event(slow_event::spin_won);
      if constexpr (keeps_history<Algorithm>) {
        history_keeper<Algorithm>::count_contention(&word, true, 0);
      }
      return true;
    }
    arch::cpu::pause();
  }
  return false;
}

template <class Algorithm>
OBJMON_OUT_OF_LINE bool spin_or_queue(context& self, const monitor_ref& monitor, lazy_time now,
                                      contends habit, deadline& limit) noexcept {
  const scoped_activity blocked{self, activity::entering, monitor.word};
  return entrant<Algorithm>{self, monitor, limit}.enter(now, habit);
}

/// After `attempt::contended`. False if the deadline passes first.
template <class Algorithm>
OBJMON_OUT_OF_LINE bool lock_contended(monitor_ref monitor, deadline limit) noexcept {
  if (limit.expired()) {
    return false;
  }
  context& self = current_context();
  lazy_time now;
  contends habit = contends::unknown;
  using spin = typename Algorithm::spin;
  if constexpr (asks_at_once<spin> && !Algorithm::strict) {
    if (!self.parker.has_siblings()) {
      const lock_run run = self.histories.end_run(now.get(), self.thin_holds.locks());
      auto&& rest = self.histories.rest();
      habit = spin::is_visitor(run, rest) ? contends::seldom : contends::often;
      if (spin::is_occasional(run) && try_ask_at_once<Algorithm>(self, monitor.word, limit)) {
        return true;
      }
    }
  }
  return spin_or_queue<Algorithm>(self, monitor, now, habit, limit);
}

}  // namespace objmon::detail
