// The ways in for a reader that does not hold the monitor: its slot, and the count.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/parts/reader.hpp>
#include <objmon/core/process/fence.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/reader_word.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/engine/shared/holds.hpp>
#include <objmon/engine/shared/leave.hpp>
#include <objmon/util/scoped_hold.hpp>

namespace objmon::detail {

/// The fences that these reads would save cost about as much as the heavy one that a writer may
/// then need.
inline constexpr std::uint32_t reads_to_arm = 1024;

/// A thread that reads only now and then is not worth every writer's look.
inline constexpr std::uint32_t reads_to_earn_seat = 64;

/// Succeeds on an armed slot. After false, `try_enter_open` or `check_for_writer` must follow: a
/// writer may have seen the entry and slept on it.
OBJMON_INLINE bool try_enter_armed(lock_word& word) noexcept {
  const context& self = current_context();
  reader_table* table = self.reader.table();
  if (table == nullptr) [[unlikely]] {
    return false;
  }
  reader_slot& own = table->slot_for(&word);
  if (!OBJMON_USUALLY(own.has(&word, 0))) {
    return false;
  }
  own.set_code(share{1}.code());
  // Partner of the heavy fences in reader_scan::settle and disable_bias.
  arch::compiler_fence();
  if (OBJMON_USUALLY(own.is_armed_for(readers_of(word).load())) &&
      OBJMON_USUALLY(word_value{self.biased_word.get()}.has_bias())) {
    return true;
  }
  own.set_code(0);
  return false;
}

OBJMON_COLD inline void take_seat(reader_table& own) noexcept {
  process_state& state = process();
  const scoped_hold hold{state.contexts.lock};
  if (!state.seats.is_full()) {
    state.seats.add(own);
  }
}

[[nodiscard]] OBJMON_OUT_OF_LINE inline bool may_arm(const context& self) noexcept {
  return heavy_fence_works() && word_value{self.biased_word.get()}.has_bias() &&
         process().seats.allows_arming(platform::now());
}

/// For a seated reader whose slot is idle, and that has seen the word open.
template <bool Arms>
OBJMON_INLINE bool try_enter_fenced(reader_table& table, lock_word& word,
                                    reader_value seen) noexcept {
  reader_slot& own = table.slot_for(&word);
  if (own.aim(&word, seen.phase()) % reads_to_arm == 0 && Arms && may_arm(table.owner)) {
    own.arm();
  }
  own.set_code(share{1}.code());
  arch::full_fence();  // Partner of the full fence in reader_scan::close.
  if (readers_of(word).load().phase() == seen.phase()) [[likely]] {
    return true;
  }
  leave_slot(own, &word);
  return false;
}

/// A handler that returns cannot be given the hold, and `lock_shared` cannot return without it.
OBJMON_INLINE void check_room(std::uint32_t levels, const lock_word& word) noexcept {
  if (levels == reader_value::max_count) [[unlikely]] {
    report_fatal({failure_cause::depth_limit, &word, "too many shared holds of one monitor"});
  }
}

/// Adds a level to the count if `admits` the word, and to the caller's hold.
template <class Admits>
bool try_enter_counted(reader_table& own, lock_word& word, share hold, Admits admits) noexcept {
  reader_word& readers = readers_of(word);
  for (reader_value seen = readers.peek(); admits(seen);) {
    check_room(seen.count(), word);
    if (readers.try_change(seen, seen.plus_reader())) {
      list_share(own, word, {hold.levels + 1, share_kind::counted, seen.epoch()});
      return true;
    }
  }
  return false;
}

/// For a caller with no hold. False unless the word is open.
template <bool Arms>
OBJMON_INLINE bool try_enter_open(reader_table& own, lock_word& word) noexcept {
  reader_slot& slot = own.slot_for(&word);
  const reader_value seen = readers_of(word).peek();
  if (!seen.is(reader_state::open)) {
    return false;
  }
  if (own.is_seated && slot.is_idle()) [[likely]] {
    return try_enter_fenced<Arms>(own, word, seen);
  }
  if (!own.is_seated && ++own.counted_reads % reads_to_earn_seat == 0 &&
      !process().seats.is_full()) {
    take_seat(own);
  }
  return try_enter_counted(own, word, {},
                           [](reader_value now) { return now.is(reader_state::open); });
}

/// For a caller whose hold is not nested. False if that proves to be of an earlier monitor.
OBJMON_OUT_OF_LINE inline bool try_enter_again(reader_table& own, lock_word& word,
                                               share hold) noexcept {
  check_room(hold.levels, word);
  if (hold.kind == share_kind::in_slot) {
    ++hold.levels;
    list_share(own, word, hold);
    return true;
  }
  if (try_enter_counted(own, word, hold, [](reader_value now) { return now.count() != 0; })) {
    return true;
  }
  list_share(own, word, {});
  return false;
}

}  // namespace objmon::detail
