// One attempt on the word, whatever state it is in, by a thread that does not hold the monitor.
#pragma once

#include <cstdint>

#include <objmon/core/deadline.hpp>
#include <objmon/core/process/owner.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/word.hpp>
#include <objmon/engine/policy_concepts.hpp>
#include <objmon/engine/tiered/ask.hpp>
#include <objmon/engine/tiered/grant.hpp>
#include <objmon/engine/tiered/lease.hpp>
#include <objmon/engine/tiered/revoke.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

enum class role : std::uint8_t {
  passer_by,  ///< A newcomer that may not wait.
  newcomer,   ///< Has met no contention, so it may earn a bias.
  spinner,
  asker,      ///< A spinner that asks the holder not to take the lock straight back.
  successor,  ///< May take a reserved lock.
};

enum class take_result : std::uint8_t { taken, held, reserved };

template <class Algorithm>
bool take_free(context& self, lock_word& word, word_value seen, role who) noexcept {
  bias_move move = bias_move::ignore();
  if constexpr (Algorithm::biases) {
    if (who <= role::newcomer) {
      move = consult<typename Algorithm::bias>(self, word, seen);
    }
  }
  word_value next = word_value{self.thin_word}.with_reserved(seen.reserved());
  if (move.what == bias_move::action::count) {
    const std::uint32_t streak = streak_of(self, seen);
    next = next.plus_payload(streak < max_streak ? streak + 1 : streak);
  }
  if (!word.try_acquire(seen, next)) {
    return false;
  }
  self.thin_holds.count_lock();
  if (move.what == bias_move::action::grant) {
    grant_bias<typename Algorithm::bias>(self, word, move.stamp);
  }
  return true;
}

/// Like `revoke`, but the taker of an expired bias may be granted it in turn.
template <bias_policy Bias>
revoke_result take_biased(context& self, lock_word& word, word_value seen,
                          deadline& limit) noexcept {
  if (expires_by_owner<Bias> && try_take_expired(self, word, seen)) {
    return revoke_result::taken;
  }
  const revoke_result result = revoke<Bias>(self, word, limit);
  if (result != revoke_result::taken_expired) {
    return result;
  }
  if (const bias_move move = consult_on_new_streak<Bias>(word);
      move.what == bias_move::action::grant) {
    grant_bias<Bias>(self, word, move.stamp);
  }
  return revoke_result::taken;
}

template <class Algorithm>
take_result try_take(context& self, lock_word& word, role who, deadline& limit) noexcept {
  if (!never_spins<typename Algorithm::spin> && who < role::asker && is_free_and_wanted(word)) {
    defer_to_asker(word, who != role::passer_by);
  }
  for (;;) {
    word_value seen = word.load();
    if (seen.reserved() && who != role::successor &&
        honours_reservation(self, word, who != role::passer_by)) {
      return take_result::reserved;
    }
    if (seen.is(tag::thin)) {
      if (who != role::asker || seen.flagged() || word.try_amend(seen, seen.as_wanted())) {
        return take_result::held;
      }
    } else if (seen.is(tag::free)) {
      if (take_free<Algorithm>(self, word, seen, who)) {
        return take_result::taken;
      }
    } else if constexpr (Algorithm::biases) {
      const revoke_result result = take_biased<typename Algorithm::bias>(self, word, seen, limit);
      if (result != revoke_result::changed) {
        return result == revoke_result::held ? take_result::held : take_result::taken;
      }
    } else {
      abort_on_corrupt(word);
    }
  }
}

}  // namespace objmon::detail
