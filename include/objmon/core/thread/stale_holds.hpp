// Tells a hold from the trace of one: a monitor may be zeroed, or even freed, while it is held.
//
// The lists that the checks keep cannot see that happen. So a check that is about to report a
// listed hold first reads the monitor.
#pragma once

#include <objmon/arch/compiler.hpp>
#include <objmon/core/reader_word.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/word.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

OBJMON_UNSANITIZED inline word_value peek(const lock_word* word) noexcept {
  return word->load();
}

OBJMON_UNSANITIZED inline reader_value peek_readers(const lock_word* word) noexcept {
  return readers_of(*word).peek();
}

/// False if the monitor's two words belie a shared hold that its context has listed.
[[nodiscard]] OBJMON_INLINE bool may_be_live(context& reader, share hold, const lock_word* word,
                                             reader_value readers) noexcept {
  switch (hold.kind) {
    case share_kind::in_slot:
      return readers.may_have_slot_readers() && readers.epoch() == hold.epoch;
    case share_kind::counted:
      return readers.count() != 0 && (readers.epoch() == hold.epoch || readers.has_moved());
    case share_kind::nested:
      break;
  }
  return readers.is(reader_state::awaited) && reader.shows_hold(word, peek(word));
}

[[nodiscard]] inline bool is_live_share(context& reader, const lock_word* word) noexcept {
  reader_table* table = reader.reader.table();
  const share hold = table != nullptr ? table->find(word) : share{};
  return hold.levels != 0 && may_be_live(reader, hold, word, peek_readers(word));
}

template <class Port>
[[nodiscard]] bool may_be_mapped(const void* address) noexcept {
  if constexpr (requires { Port::is_mapped(address); }) {
    return Port::is_mapped(address);
  } else {
    return true;
  }
}

[[nodiscard]] OBJMON_INLINE bool word_belies_hold(context& self, const lock_word* word) noexcept {
  if (!may_be_mapped<platform>(word)) {
    return true;
  }
  const word_value seen = peek(word);
  return seen != word_value::shared() && !self.shows_hold(word, seen) &&
         !is_live_share(self, word) &&
         !self.inheritance.holds(self.spilled_levels.entry_of(word), seen);
}

/// For a lock of any kind that the caller has locked and not unlocked.
[[nodiscard]] OBJMON_COLD inline bool is_stale_hold(context& self, const lock_word* word) noexcept {
  // In a safe region its lists may name places that monitors have left, even during the read.
  const auto may_have_moved = [&self] {
    return self.runtime.has_notes() && &self == &current_context();
  };
  return !may_have_moved() && word_belies_hold(self, word) && !may_have_moved();
}

/// True if any hold is left.
[[nodiscard]] OBJMON_OUT_OF_LINE inline bool prune_unchecked_holds(context& self) noexcept {
  self.runtime.unchecked_holds.remove_if(
      [&self](const lock_word* word) { return is_stale_hold(self, word); });
  return self.runtime.unchecked_holds.count() != 0;
}

/// Whether the caller is in a no_safepoint_scope, or holds a monitor that never checks.
[[nodiscard]] OBJMON_INLINE bool forbids_safepoint(context& self) noexcept {
  return OBJMON_SOMETIMES(self.runtime.unchecked_holds.count() != 0) && prune_unchecked_holds(self);
}

}  // namespace objmon::detail
