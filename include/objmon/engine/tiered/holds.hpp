// Who holds a monitor, and how many times.
//
// Levels beyond the first are counted in the holder's slot for the monitor. When another monitor
// has that slot they spill to the word, and those that outgrow the word to the holder's depth
// table.
#pragma once

#include <cstdint>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/process/owner.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/word.hpp>

namespace objmon::detail {

[[nodiscard]] inline bool holds(context& self, const lock_word& word) noexcept {
  return self.shows_hold(&word, word.load());
}

/// The context whose unlock will next make the monitor available. Null when it is available now,
/// or has a bias that somebody has yet to mark.
[[nodiscard]] inline context* holder_of(const lock_word& word) noexcept {
  const word_value seen = word.load();
  if (seen.is(tag::free) || seen.is(tag::biased)) {
    return nullptr;
  }
  context& owner = owner_of(word, seen);
  return seen.is(tag::thin) || owner.slot_for(&word).shows(&word) ? &owner : nullptr;
}

/// Null if the word is not held. It takes no lock, and bytes that were never a monitor's are no
/// error here.
[[nodiscard]] inline context* find_holder(const lock_word& word, word_value seen) noexcept {
  context* owner = seen.is(tag::free) ? nullptr : process().contexts.find(seen.owner());
  const bool holds =
      owner != nullptr && (seen.is(tag::thin) || owner->slot_for(&word).shows(&word));
  return holds ? owner : nullptr;
}

[[nodiscard]] inline bool has_outgrown_word(word_value thin) noexcept {
  return thin.flagged() && thin.payload() == word_value::max_payload;
}

/// The rest of this file is for the monitor's holder.
[[nodiscard]] inline std::uint32_t extra_levels(context& self, const lock_word& word) noexcept {
  if (const slot& own = self.slot_for(&word); own.holds(&word)) {
    return own.levels();
  }
  const word_value seen = word.load();
  if (has_outgrown_word(seen)) {
    return self.spilled_levels.entry_of(&word).levels;
  }
  return seen.flagged() ? seen.payload() : 0;
}

OBJMON_OUT_OF_LINE inline void set_spilled_levels(context& self, lock_word& word,
                                                  std::uint32_t levels) noexcept {
  const bool fits = levels < word_value::max_payload;
  if ((!fits || has_outgrown_word(word.load())) &&
      !self.spilled_levels.set(&word, fits ? 0 : levels)) {
    report_fatal(full_spill_table, &word);
  }
  const std::uint32_t payload = fits ? levels : word_value::max_payload;
  // The flag keeps unlock off its fast path.
  word.amend([=](word_value seen) { return seen.with_flag(payload != 0).with_payload(payload); });
}

inline void set_extra_levels(context& self, lock_word& word, std::uint32_t levels) noexcept {
  slot& own = self.slot_for(&word);
  const word_value seen = word.load();
  if (!seen.is(tag::thin)) {
    own.set_levels(&word, levels, false);
  } else if (!seen.has_spilled() && (own.holds(&word) || own.is_vacant())) {
    own.set_levels(&word, levels, true);
  } else if (seen.has_spilled() || levels != 0) {
    set_spilled_levels(self, word, levels);
  }
}

/// Reduces the hold to one thin level, and returns the levels that it had beyond that.
inline std::uint32_t flatten_hold(context& self, lock_word& word) noexcept {
  const std::uint32_t levels = extra_levels(self, word);
  if (levels != 0) {
    set_extra_levels(self, word, 0);
  }
  if (slot& own = self.slot_for(&word); own.holds(&word)) {
    bool was_unmarked = false;
    word.amend([&](word_value seen) {
      was_unmarked = seen.is(tag::biased);
      return word_value{self.thin_word}.with_reserved(seen.reserved());
    });
    if (was_unmarked) {
      count_event(slow_event::revocation);
    }
    self.thin_holds.count_lock();
    // A revoker that finds the slot empty from here on fails its compare-and-swap.
    own.clear();
  }
  return levels;
}

/// The above as a hold_tracker.
struct word_holds {
  static constexpr auto& holds = detail::holds;
  static constexpr auto& extra_levels = detail::extra_levels;
  static constexpr auto& set_extra_levels = detail::set_extra_levels;
  static constexpr auto& flatten = flatten_hold;

  OBJMON_INLINE static bool is_plainly_last_level(context& self, const lock_word& word) noexcept {
    const slot& own = self.slot_for(&word);
    return own.holds(&word) ? !own.is_nested() : !word.load().flagged();
  }
};

}  // namespace objmon::detail
