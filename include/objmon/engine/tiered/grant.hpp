// Earning a bias.
#pragma once

#include <cstdint>

#include <objmon/core/process/fence.hpp>
#include <objmon/core/queue/locked_record.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/word.hpp>
#include <objmon/engine/policy_concepts.hpp>
#include <objmon/engine/tiered/epoch.hpp>
#include <objmon/engine/tiered/succession.hpp>

namespace objmon::detail {

/// Thin acquisitions between samples. Counting a streak takes the slow path, so a thread whose
/// streaks keep breaking spends at most a few percent of its acquisitions on them.
inline constexpr std::uint32_t sample_interval = 32 * (max_streak + 1);

template <bias_policy Bias>
[[nodiscard]] bool was_shared_lately(context& self, const lock_word& word) noexcept {
  const nanoseconds now = platform::now();
  const contention_history& history = self.histories.at(word);
  return (history.monitor == &word && now - history.last_contended < 20 * millisecond) ||
         (expires_by_owner<Bias> && bucket_for(&word).ban.is_in_force(now));
}

/// The policy's verdict, where a bias would be sound and could last.
template <bias_policy Bias>
[[nodiscard]] bias_move consult_on_new_streak(const lock_word& word) noexcept {
  return heavy_fence_works() && !has_record(bucket_for(&word), word)
             ? call_on_acquire<Bias>(0, &word)
             : bias_move::ignore();
}

[[nodiscard]] inline std::uint32_t streak_of(const context& self, word_value seen) noexcept {
  return seen.owner() == self.id ? seen.payload() : 0;
}

/// What to do about bias on finding the word free at the first try.
template <bias_policy Bias>
[[nodiscard]] bias_move consult(context& self, const lock_word& word, word_value seen) noexcept {
  if (const std::uint32_t streak = streak_of(self, seen); streak != 0) {
    return call_on_acquire<Bias>(streak, &word);
  }
  bool triggered = Bias::trigger == bias_trigger::every_lock;
  if constexpr (Bias::trigger == bias_trigger::first_lock) {
    triggered = seen.bits() == 0;
  } else if constexpr (Bias::trigger == bias_trigger::sampled) {
    if (self.thin_holds.sample_is_due()) {
      self.thin_holds.sample_after(sample_interval);
      triggered = !was_shared_lately<Bias>(self, word);
    }
  }
  return triggered ? consult_on_new_streak<Bias>(word) : bias_move::ignore();
}

/// For a caller that has entered its slot. The result has no bias if the context can have none.
template <bias_policy Bias>
[[nodiscard]] word_value new_bias(const context& self, std::uint32_t stamp) noexcept {
  if constexpr (expires_by_owner<Bias>) {
    arch::compiler_fence();  // Partner of the heavy fence in settle_in_bulk.
    const word_value own = own_bias<Bias>(self);
    return own.payload() != last_epoch ? own : word_value::impossible();
  }
  return {tag::biased, self.id, stamp & max_stamp};
}

/// Turns the caller's fresh thin hold into a biased one, if nothing stands in the way.
template <bias_policy Bias>
void grant_bias(context& self, lock_word& word, std::uint32_t stamp) noexcept {
  slot& own = self.slot_for(&word);
  if (!own.is_vacant() || !heavy_fence_works() || has_record(bucket_for(&word), word)) {
    return;
  }
  own.enter(&word);
  const word_value bias = new_bias<Bias>(self, stamp);
  word_value thin{self.thin_word};
  // Release: a revoker's mark acquires it, and so sees this first hold even without a fence.
  if (bias.has_bias() && word.try_release(thin, bias)) {
    self.thin_holds.count_unlock();
    count_event(slow_event::bias_grant);
    if constexpr (expires_by_owner<Bias>) {
      self.grants_in_epoch.set(self.grants_in_epoch.get() + 1);
    }
    // A thread that keeps one monitor to itself is likely to keep more.
    self.thin_holds.sample_after(0);
  } else {
    own.clear();
  }
}

}  // namespace objmon::detail
