// A reader's way in while the word is not open: it takes the monitor, counts itself, and unlocks.
//
// So readers and writers stand in one queue, and neither kind can starve the other. A reader leaves
// that queue early only on finding the word open.
#pragma once

#include <cstdint>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/parts/reader.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/core/queue/locked_record.hpp>
#include <objmon/core/reader_word.hpp>
#include <objmon/engine/shared/enter.hpp>
#include <objmon/engine/shared/holds.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

/// For the monitor's holder. While the word is closed, a slot that shows a hold is left over from
/// an earlier monitor. No writer must ever wait for it, so the epoch moves past it.
[[nodiscard]] OBJMON_OUT_OF_LINE inline reader_value opened(const lock_word& word,
                                                            reader_value seen) noexcept {
  while (!seen.may_have_slot_readers() && is_read_in_a_slot(word, seen.epoch())) {
    seen = seen.count() != 0 ? seen.with_next_epoch().as_moved() : seen.with_next_epoch();
  }
  return seen.with_state(reader_state::open).with_streak(0);
}

[[nodiscard]] inline bool is_open(const void* word) noexcept {
  return readers_of(*static_cast<const lock_word*>(word)).peek().is(reader_state::open);
}

/// Each asks `is_open` whenever it wakes.
inline void wake_queued_readers(const lock_word& word) noexcept {
  const locked_record inflated{&word};
  wait_node* each = inflated.exists() ? inflated->nodes.front() : nullptr;
  for (; each != nullptr; each = inflated->nodes.after(*each)) {
    if (const reader_table* table = each->self.reader.table();
        table != nullptr && table->pending.get() == &word) {
      each->self.parker.unpark();
    }
  }
}

/// For the monitor's holder, which is an upgrader from here on.
inline void open_to_readers(lock_word& word) noexcept {
  reader_word& readers = readers_of(word);
  const std::uint32_t seed = ++own_reader_table().counted_reads;
  reader_value seen = readers.load();
  while (!seen.is(reader_state::open) &&
         !readers.try_change(seen, opened(word, seen.with_an_epoch(seed)))) {
  }
  wake_queued_readers(word);
}

/// Opening the word and closing it again each look at every seat. So the more there are, the fewer
/// reads add to the streak that has to pay for that.
[[nodiscard]] OBJMON_INLINE bool adds_to_streak(std::uint32_t read_number) noexcept {
  constexpr std::uint32_t seats_per_read = 4;
  const std::uint32_t seats = platform::process_wide<process_state>().seats.size();
  return seats < seats_per_read || read_number % (1 + seats / seats_per_read) == 0;
}

[[nodiscard]] OBJMON_INLINE reader_value after_one_more_read(const lock_word& word,
                                                             reader_value seen,
                                                             std::uint32_t read_number) noexcept {
  seen = seen.with_an_epoch(read_number);
  if (seen.may_have_slot_readers() || seen.streak() == reader_value::max_streak) [[unlikely]] {
    return opened(word, seen).plus_reader();
  }
  const std::uint32_t streak = seen.streak() + (adds_to_streak(read_number) ? 1 : 0);
  return seen.with_state(reader_state::closed).with_streak(streak).plus_reader();
}

/// For the monitor's holder, which has no shared hold and is about to unlock.
OBJMON_INLINE void count_in(reader_table& own, lock_word& word) noexcept {
  reader_word& readers = readers_of(word);
  const std::uint32_t read_number = ++own.counted_reads;
  reader_value seen = readers.load();
  reader_value next = seen;
  if (seen.admits_writer()) [[likely]] {
    next = after_one_more_read(word, seen, read_number);
    readers.store(next);
  } else {
    do {
      check_room(seen.count(), word);
      next = after_one_more_read(word, seen, read_number);
    } while (!readers.try_change(seen, next));
  }
  list_share(own, word, {1, share_kind::counted, next.epoch()});
}

}  // namespace objmon::detail
