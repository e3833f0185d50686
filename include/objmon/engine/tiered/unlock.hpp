// Unlocking. Nothing here touches the monitor after the store that releases it.
#pragma once

#include <cstdint>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/queue/locked_record.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/word.hpp>
#include <objmon/engine/tiered/holds.hpp>
#include <objmon/engine/tiered/succession.hpp>

namespace objmon::detail {

/// Releases one thin level under the bucket lock, where no reservation or request can be missed.
inline void release_and_wake(locked_record& inflated, context& self, lock_word& word,
                             word_value at_rest) noexcept {
  word.release(at_rest.with_reserved(inflated.exists() && needs_reserved_bit(*inflated)));
  self.thin_holds.count_unlock();
  if (inflated.exists() && inflated->starving != nullptr) {
    inflated->has_renewed_lease = false;
    if (inflated->successor != nullptr) {
      // It may have yielded to this very thread, so its lease starts now.
      inflated->successor->mark_active(platform::now());
    }
  }
  wake_successor(inflated);
}

/// Releases a thin hold whose word was `held`. False if a strict queue has reserved it since.
template <class Algorithm>
OBJMON_INLINE bool try_release_thin(context& self, lock_word& word, word_value held,
                                    word_value next) noexcept {
  if constexpr (Algorithm::strict) {
    if (!word.try_release(held, next)) [[unlikely]] {
      return false;
    }
  } else {
    word.release(next);
  }
  self.thin_holds.count_unlock();
  return true;
}

/// False, with nothing done, unless the caller's hold is in its slot or is plainly thin.
template <class Algorithm, auto Answer = answer_wake_request>
OBJMON_INLINE bool try_unlock_fast(lock_word& word) noexcept {
  context& self = current_context();
  slot& own = self.slot_for(&word);
  if (OBJMON_EXPECT(own.holds(&word), Algorithm::biases) != 0) {
    if (word.load().owner() != self.id) [[unlikely]] {
      return false;
    }
    if (!Algorithm::biases || OBJMON_SOMETIMES(own.is_nested())) {
      own.drop_level();
      return true;
    }
    own.clear();
  } else {
    const word_value held{self.thin_word};
    if (word.load() != held || !try_release_thin<Algorithm>(self, word, held, Algorithm::at_rest))
        [[unlikely]] {
      return false;
    }
  }
  check_wake_requests<Algorithm, Answer>(own, &word);
  return true;
}

/// After try_unlock_fast, so any hold is thin. False if the caller has none.
template <class Algorithm>
OBJMON_OUT_OF_LINE bool try_unlock_slow(lock_word& word) noexcept {
  context& self = current_context();
  if (!holds(self, word)) {
    return false;
  }
  if (const std::uint32_t levels = extra_levels(self, word); levels != 0) {
    set_extra_levels(self, word, levels - 1);
    return true;
  }
  const word_value held = word.load();
  word_value next = held.payload() != 0 ? held.with_tag(tag::free) : Algorithm::at_rest;
  next = held.is_wanted() ? next.as_wanted() : next;
  slot& own = self.slot_for(&word);
  if (!held.reserved() && try_release_thin<Algorithm>(self, word, held, next)) {
    check_wake_requests<Algorithm>(own, &word);
  } else {
    locked_record inflated{&word};
    release_and_wake(inflated, self, word, Algorithm::at_rest);
  }
  return true;
}

/// For the library's own use of a monitor that the caller holds.
template <class Algorithm>
OBJMON_INLINE void unlock_plainly(lock_word& word) noexcept {
  if (!try_unlock_fast<Algorithm>(word)) [[unlikely]] {
    (void)try_unlock_slow<Algorithm>(word);
  }
}

}  // namespace objmon::detail
