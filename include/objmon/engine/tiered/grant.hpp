// Earning a bias.
#pragma once

#include <cstdint>

#include <objmon/core/process/fence.hpp>
#include <objmon/core/queue/locked_record.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/word.hpp>
#include <objmon/engine/policy_concepts.hpp>
#include <objmon/engine/tiered/succession.hpp>

namespace objmon::detail {

/// Thin acquisitions between samples. Counting a streak takes the slow path, so a thread whose
/// streaks keep breaking spends at most a few percent of its acquisitions on them.
inline constexpr std::uint32_t sample_interval = 32 * (max_streak + 1);

[[nodiscard]] inline bool was_contended_lately(context& self, const lock_word& word) noexcept {
  const contention_history& history = self.histories.at(word);
  return history.monitor == &word && platform::now() - history.last_contended < 20 * millisecond;
}

/// The policy's verdict, where a bias would be sound and could last.
template <bias_policy Bias>
[[nodiscard]] bias_move consult_on_new_streak(const lock_word& word) noexcept {
  return heavy_fence_works() && !has_record(bucket_for(&word), word) ? Bias::on_acquire(0)
                                                                     : bias_move::ignore();
}

[[nodiscard]] inline std::uint32_t streak_of(const context& self, word_value seen) noexcept {
  return seen.owner() == self.id ? seen.payload() : 0;
}

/// What to do about bias on finding the word free at the first try.
template <bias_policy Bias>
[[nodiscard]] bias_move consult(context& self, const lock_word& word, word_value seen) noexcept {
  if (const std::uint32_t streak = streak_of(self, seen); streak != 0) {
    return Bias::on_acquire(streak);
  }
  bool triggered = Bias::trigger == bias_trigger::every_lock;
  if constexpr (Bias::trigger == bias_trigger::first_lock) {
    triggered = seen.bits() == 0;
  } else if constexpr (Bias::trigger == bias_trigger::sampled) {
    if (self.thin_holds.sample_is_due()) {
      self.thin_holds.sample_after(sample_interval);
      triggered = !was_contended_lately(self, word);
    }
  }
  return triggered ? consult_on_new_streak<Bias>(word) : bias_move::ignore();
}

/// Turns the caller's fresh thin hold into a biased one, if nothing stands in the way.
inline void grant_bias(context& self, lock_word& word, std::uint32_t stamp) noexcept {
  slot& own = self.slot_for(&word);
  if (!own.is_vacant() || !heavy_fence_works() || has_record(bucket_for(&word), word)) {
    return;
  }
  own.enter(&word);
  word_value thin{self.thin_word};
  // Release: a revoker's mark acquires it, and so sees this first hold even without a fence.
  if (word.try_release(thin, word_value{tag::biased, self.id, stamp & max_stamp})) {
    self.thin_holds.count_unlock();
    count_event(slow_event::bias_grant);
    // A thread that keeps one monitor to itself is likely to keep more.
    self.thin_holds.sample_after(0);
  } else {
    own.clear();
  }
}

}  // namespace objmon::detail
