// Locking: the inline fast path, and what follows when it fails.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/block.hpp>
#include <objmon/core/context.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/entrant.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/holds.hpp>
#include <objmon/core/lifecycle.hpp>
#include <objmon/core/policy_concepts.hpp>
#include <objmon/core/report.hpp>
#include <objmon/core/succession.hpp>
#include <objmon/core/take.hpp>
#include <objmon/core/word.hpp>

namespace objmon::detail {

/// What the counters can hold, for when a failure handler lets a thread past the limit.
inline constexpr std::uint32_t most_countable_levels = 1U << 30;
static_assert(platform::limits.depth >= 1 && platform::limits.depth < most_countable_levels);

inline constexpr std::uint32_t max_extra_levels = platform::limits.depth - 1;

template <bias_policy Bias>
OBJMON_INLINE word_value own_bias(const context& self) noexcept {
  return word_value{self.biased_word.get()}.plus_payload(Bias::stamp());
}

/// After false, `try_lock_slow` must follow: a revoker may have seen the entry and slept on it.
template <bias_policy Bias>
OBJMON_INLINE bool try_enter_biased(const context& self, slot& own,
                                    const lock_word& word) noexcept {
  own.enter(&word);
  // Partner of the heavy fences in settle_mark, in disable_bias, and after a change of stamp.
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
  // Each of these also turns away the stand-in context.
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

/// Whether the caller can be told "no".
enum class insistence : std::uint8_t { may_fail, must_succeed };

enum class attempt : std::uint8_t { acquired, refused, contended };

template <class Ledger>
attempt reenter(context& self, lock_word& word, bool recursive, insistence need) noexcept {
  const std::uint32_t levels = Ledger::extra_levels(self, word);
  if (!recursive || levels >= max_extra_levels) [[unlikely]] {
    if (levels == most_countable_levels) {
      report_fatal(failure_cause::depth_limit, &word);
    }
    report(recursive ? failure_cause::depth_limit : failure_cause::forbidden_recursion, &word);
    if (need == insistence::may_fail) {
      return attempt::refused;
    }
  }
  // After a report too: the caller will unlock once for each lock, and must not lose exclusion.
  Ledger::set_extra_levels(self, word, Ledger::extra_levels(self, word) + 1);
  return attempt::acquired;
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
                                         insistence need) noexcept {
  context& self = attached_context();
  if (recursive && try_nest_thin(self, word)) {
    return attempt::acquired;
  }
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
  const standing who = need == insistence::may_fail ? standing::passer_by : standing::newcomer;
  const take_result result = try_take<Algorithm>(self, word, who, now);
  return result == take_result::taken ? attempt::acquired : attempt::contended;
}

/// After `attempt::contended`. False if the deadline passes first.
template <class Algorithm>
OBJMON_OUT_OF_LINE bool lock_contended(monitor_ref monitor, deadline limit) noexcept {
  if (limit.expired()) {
    return false;
  }
  context& self = current_context();
  const scoped_activity blocked{self, activity::entering, monitor.word};
  return entrant<Algorithm>{self, monitor, limit}.enter();
}

}  // namespace objmon::detail
