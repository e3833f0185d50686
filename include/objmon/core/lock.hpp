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

inline constexpr std::uint32_t max_extra_levels = platform::limits.depth - 1;

template <bias_policy Bias>
OBJMON_INLINE word_value own_bias(const context& self) noexcept {
  return word_value{self.biased_word.get()}.plus_payload(Bias::stamp());
}

/// A revoker may have seen the entry, and gone to sleep on it.
OBJMON_COLD inline void retract_entry(slot& own, const lock_word& word) noexcept {
  own.set_monitor(nullptr);
  check_wake_requests(own, &word);
}

template <bias_policy Bias, bool Recursive>
OBJMON_INLINE bool try_enter_biased(context& self, const lock_word& word) noexcept {
  slot& own = self.slot_for(&word);
  const lock_word* occupant = own.monitor();
  if (occupant == nullptr) [[likely]] {
    own.set_monitor(&word);
    // Partner of the heavy fences in settle_mark, in disable_bias, and after a change of stamp.
    arch::compiler_fence();
    if (word.load() == own_bias<Bias>(self)) [[likely]] {
      arch::compiler_fence();  // Keeps the critical section below the check.
      return true;
    }
    retract_entry(own, word);
  } else if (Recursive && occupant == &word) {
    if (const std::uint32_t levels = own.levels.get(); levels < max_extra_levels) [[likely]] {
      own.levels.set(levels + 1);
      return true;
    }
  }
  return false;
}

/// Succeeds on the caller's own bias, or on a word at rest.
template <class Algorithm, bool Recursive>
OBJMON_INLINE bool try_lock_fast(lock_word& word) noexcept {
  using bias = typename Algorithm::bias;
  context& self = current_context();
  const word_value seen = word.load();
  if constexpr (Algorithm::biases) {
    if (seen == own_bias<bias>(self)) [[likely]] {
      return try_enter_biased<bias, Recursive>(self, word);
    }
  }
  word_value at_rest = word_value{self.free_word}.plus_payload(Algorithm::rest_payload);
  if (seen != at_rest || bias::trigger == bias_trigger::every_lock ||
      (bias::trigger == bias_trigger::sampled && self.sample_is_due())) [[unlikely]] {
    return false;
  }
  if (word.try_acquire(at_rest, word_value{self.thin_word})) [[likely]] {
    self.thin_locks.increment();
    return true;
  }
  return false;
}

/// Whether the caller can be told "no".
enum class insistence : std::uint8_t { may_fail, must_succeed };

inline bool reenter(context& self, lock_word& word, bool recursive, insistence need) noexcept {
  const std::uint32_t levels = extra_levels(self, word);
  if (!recursive || levels >= max_extra_levels) [[unlikely]] {
    if (levels + 1 == slot::thin_hold) {
      report_fatal(failure_cause::depth_limit, &word);
    }
    report(recursive ? failure_cause::depth_limit : failure_cause::forbidden_recursion, &word);
    if (need == insistence::may_fail) {
      return false;
    }
  }
  // After a report too: the caller will unlock once for each lock, and must not lose exclusion.
  set_extra_levels(self, word, extra_levels(self, word) + 1);
  return true;
}

enum class attempt : std::uint8_t { acquired, refused, contended };

/// Everything short of waiting for another thread: re-entry, bias and its revocation.
template <class Algorithm>
OBJMON_OUT_OF_LINE attempt try_lock_slow(lock_word& word, bool recursive,
                                         insistence need) noexcept {
  context& self = attached_context();
  if (holds(self, word)) {
    return reenter(self, word, recursive, need) ? attempt::acquired : attempt::refused;
  }
  deadline now = deadline::immediate();
  const take_result result = try_take<Algorithm>(self, word, standing::newcomer, now);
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
