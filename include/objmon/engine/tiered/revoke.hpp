// Taking a monitor that is biased.
//
// The owner enters by storing the monitor in its slot and then re-reading the word. The revoker
// marks the word, fences, and then reads that slot. One of them sees the other.
#pragma once

#include <cstdint>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/process/fence.hpp>
#include <objmon/core/process/owner.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/queue/locked_record.hpp>
#include <objmon/core/queue/park.hpp>
#include <objmon/core/spin/brief.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/word.hpp>
#include <objmon/engine/policy_calls.hpp>
#include <objmon/engine/policy_concepts.hpp>
#include <objmon/engine/tiered/epoch.hpp>
#include <objmon/util/scoped_hold.hpp>

namespace objmon::detail {

enum class revoke_result : std::uint8_t {
  taken,
  taken_expired,  ///< The bias had expired, and may be granted anew.
  held,           ///< The mark stays, so the owner's unlock is its last by this bias.
  changed,        ///< The word moved on: try again.
  marked,         ///< The owner may yet see the mark by itself, which would save the fence.
  unsettled,      ///< Nothing proves that the owner will see the mark.
};

/// Whether the other context's unfenced entries are sure to see what the caller has stored.
[[nodiscard]] inline bool is_fence_needless(const context& self, context& other) noexcept {
  return &other == &self || other.parker.is_asleep() || has_renounced_bias(other);
}

/// For when the fence is refused. The other context answers when it next checks for wake requests,
/// on any monitor. True if it has exited instead.
[[nodiscard]] inline bool settle_without_fence(context& other) noexcept {
  context_registry& contexts = process().contexts;
  const scoped_hold hold{contexts.lock};
  require_fences(other);
  return contexts.has_ended(other);
}

/// Ensures that the owner's slot can be believed, by the cheapest means that works.
[[nodiscard]] inline bool settle_mark(context& self, context& owner) noexcept {
  // The fence is the partner of the one in try_enter_biased.
  return is_fence_needless(self, owner) || fence_all_threads() || settle_without_fence(owner);
}

/// Tells the policy of a bias that has just been marked. True if the mark needs no settling.
template <bias_policy Bias>
[[nodiscard]] bool announce_mark(context& self, const lock_word& word, word_value seen) noexcept {
  // The caller's own bias may lack only a slot.
  const bool is_lost = seen.with_tag(tag::biased).with_reserved(false) != own_bias<Bias>(self);
  if constexpr (biases_by_history<Bias>) {
    if (is_lost) {
      history_keeper<Bias>::count_revocation(&word);
    }
  }
  if (is_lost && Bias::on_revoke(seen.payload()) == revocation::expired) {
    return true;
  }
  if (expires_by_owner<Bias> && seen.owner() != self.id) {
    bucket_for(&word).ban.impose(platform::now());
  }
  count_event(slow_event::revocation);
  return false;
}

/// Like `settle_mark`, and the same fence ends the owner's other biases.
[[nodiscard]] inline bool settle_in_bulk(context& self, context& owner) noexcept {
  const std::uint32_t epoch = advance_epoch(owner);
  const bool settled = settle_mark(self, owner);
  if (settled && epoch != 0) {
    expire_before(owner, epoch);
    count_event(slow_event::bulk_rebias);
  }
  return settled;
}

template <bias_policy Bias>
revoke_result try_revoke(context& self, lock_word& word) noexcept {
  // Held throughout, or a slow revoker could take the next bias on the strength of an old scan.
  const locked_record only_revoker{&word};
  word_value seen = word.load();
  bool expired = false;
  bool is_in_burst = false;
  if (seen.is(tag::biased)) {
    if (!word.try_acquire(seen, seen.with_tag(tag::marked))) {
      return revoke_result::changed;
    }
    seen = seen.with_tag(tag::marked);
    if constexpr (expires_by_owner<Bias>) {
      is_in_burst =
          seen.owner() != self.id && (Bias::is_in_burst() || has_many_biases(owner_of(word, seen)));
    }
    expired = announce_mark<Bias>(self, word, seen);
    if (expires_by_owner<Bias> && !expired && !is_in_burst && seen.owner() != self.id) {
      return revoke_result::marked;
    }
  }
  if (!seen.is(tag::marked)) {
    return revoke_result::changed;
  }

  context& owner = owner_of(word, seen);
  const bool settled = seen.flagged() || expired ||
                       (is_in_burst ? settle_in_bulk(self, owner) : settle_mark(self, owner));
  if (owner.slot_for(&word).shows(&word)) {
    if (settled && !seen.flagged()) {
      word.try_amend(seen, seen.with_flag(true));
    }
    return revoke_result::held;
  }
  if (!settled) {
    return revoke_result::unsettled;
  }
  if (!word.try_acquire(seen, word_value{self.thin_word}.with_reserved(seen.reserved()))) {
    return revoke_result::changed;
  }
  self.thin_holds.count_lock();
  return expired ? revoke_result::taken_expired : revoke_result::taken;
}

/// An owner that keeps locking the monitor sees the mark at once, and makes the word thin itself.
inline void await_answer(const lock_word& word) noexcept {
  spin_briefly([&word] { return !word.load().is(tag::marked); });
}

/// Where the fence is refused, waits for the owner to answer, sleep in objmon, or exit.
template <bias_policy Bias>
OBJMON_COLD revoke_result revoke(context& self, lock_word& word, deadline& limit) noexcept {
  constexpr int naps_before_reporting = 2'000;
  for (int naps = 1;; ++naps) {
    revoke_result result = try_revoke<Bias>(self, word);
    while (result == revoke_result::marked) {
      await_answer(word);
      result = word.load().is(tag::marked) ? try_revoke<Bias>(self, word) : revoke_result::changed;
    }
    if (result != revoke_result::unsettled) {
      return result;
    }
    if (limit.expired()) {
      return revoke_result::held;
    }
    if (naps == naps_before_reporting) {
      report(failure_cause::fence_refused, &word);
    }
    sleep_until(self, platform::now() + millisecond);
  }
}

}  // namespace objmon::detail
