// A reader's way in while the word is not open: it takes the monitor, counts itself, and unlocks.
//
// So readers and writers stand in one queue, and neither kind can starve the other.
#pragma once

#include <cstdint>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/parts/reader.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/core/reader_word.hpp>
#include <objmon/engine/shared/enter.hpp>
#include <objmon/engine/shared/holds.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

/// Gives a word that has never been read an epoch that is unlikely to be an earlier monitor's.
[[nodiscard]] OBJMON_INLINE reader_value with_an_epoch(reader_value seen,
                                                       std::uint32_t seed) noexcept {
  return seen.epoch() != 0 ? seen : seen.with_epoch(1 + seed % reader_value::max_epoch);
}

/// For the monitor's holder. While the word is closed, a slot that shows a hold is left over from
/// an earlier monitor. No writer must ever wait for it, so the epoch moves past it.
[[nodiscard]] OBJMON_OUT_OF_LINE inline reader_value opened(const lock_word& word,
                                                            reader_value seen) noexcept {
  while (!seen.may_have_slot_readers() && is_read_in_a_slot(word, seen.epoch())) {
    seen = seen.with_next_epoch();
  }
  return seen.with_state(reader_state::open).with_streak(0);
}

/// For the monitor's holder, which is an upgrader from here on.
inline void open_to_readers(lock_word& word) noexcept {
  reader_word& readers = readers_of(word);
  const std::uint32_t seed = ++own_reader_table().counted_reads;
  reader_value seen = readers.load();
  while (!seen.is(reader_state::open) &&
         !readers.try_change(seen, opened(word, with_an_epoch(seen, seed)))) {
  }
}

/// Opening the word and closing it again each look at every seat. So the more there are, the fewer
/// reads add to the streak that has to pay for that.
[[nodiscard]] OBJMON_INLINE bool adds_to_streak(std::uint32_t read_number) noexcept {
  constexpr std::uint32_t seats_per_read = 8;
  const std::uint32_t seats = process().seats.size();
  return seats < seats_per_read || read_number % (1 + seats / seats_per_read) == 0;
}

[[nodiscard]] OBJMON_INLINE reader_value after_one_more_read(const lock_word& word,
                                                             reader_value seen,
                                                             std::uint32_t read_number) noexcept {
  seen = with_an_epoch(seen, read_number);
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

/// When a reader that is blocked on the monitor should look at the word again. An upgrader may have
/// opened it, and will keep the monitor for as long as it likes.
class opening_watch {
 public:
  opening_watch(const lock_word& word, deadline& limit) noexcept : word_{word}, limit_{limit} {}

  [[nodiscard]] nanoseconds time_left() const noexcept {
    const nanoseconds now = platform::now();
    if (readers_of(word_).peek().is(reader_state::open) || limit_.expired(now)) {
      return 0;
    }
    // Often while it may be spinning, and seldom once each look costs a wake-up.
    const nanoseconds waited = now - started_;
    const nanoseconds pause =
        waited < spinning_time ? spinning_pause : earlier(millisecond + 3 * waited, second);
    return earlier(pause, limit_.next_check() - now);
  }

 private:
  static constexpr nanoseconds spinning_time = 8 * microsecond;
  static constexpr nanoseconds spinning_pause = 2 * microsecond;

  const lock_word& word_;
  deadline& limit_;
  nanoseconds started_ = platform::now();
};

}  // namespace objmon::detail
