// Giving up a shared hold. Nothing here touches the monitor after the store that releases it.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/parts/reader.hpp>
#include <objmon/core/queue/locked_record.hpp>
#include <objmon/core/queue/wait_node.hpp>
#include <objmon/core/reader_word.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/engine/shared/holds.hpp>

namespace objmon::detail {

OBJMON_OUT_OF_LINE inline void wake_draining_writer(const lock_word* word) noexcept {
  locked_record inflated{word};
  if (inflated.exists() && inflated->draining != nullptr) {
    inflated.wake(*inflated->draining, wake_signal::notified);
  }
}

/// Disarming spares that writer, or the next, a heavy fence.
OBJMON_OUT_OF_LINE inline void answer_writer(reader_slot& own, const lock_word* word) noexcept {
  own.disarm();
  // Acquire: partner of the release in reader_scan::ask, after which the writer's record shows.
  own.is_awaited.exchange(0, arch::acquire);
  if (bucket_for(word).may_have_record(word)) {
    wake_draining_writer(word);
  }
}

/// With no fence, this may miss a request that is just arriving. The writer's sleeps allow for it.
OBJMON_INLINE void check_for_writer(reader_slot& own, const lock_word* word) noexcept {
  if (own.is_awaited.load(arch::relaxed) != 0) [[unlikely]] {
    answer_writer(own, word);
  }
}

OBJMON_INLINE void leave_slot(reader_slot& own, const lock_word* word) noexcept {
  own.set_code(0);
  check_for_writer(own, word);
}

/// False, with nothing done, unless the caller's hold is one level that only its slot shows.
OBJMON_INLINE bool try_leave_fast(lock_word& word) noexcept {
  reader_table* table = current_context().reader.table();
  if (table == nullptr) [[unlikely]] {
    return false;
  }
  reader_slot& own = table->slot_for(&word);
  if (!OBJMON_USUALLY(own.has(&word, share{1}.code()))) {
    return false;
  }
  leave_slot(own, &word);
  return true;
}

/// Gives up one level of the caller's hold, which is not nested.
OBJMON_INLINE void leave(reader_table& own, lock_word& word, share hold) noexcept {
  --hold.levels;
  if (hold.kind == share_kind::in_slot && hold.levels == 0) {
    leave_slot(own.slot_for(&word), &word);
    return;
  }
  list_share(own, word, hold);
  if (hold.kind == share_kind::counted) {
    const reader_value before = readers_of(word).remove_reader();
    if (before.count() == 1 && before.is(reader_state::awaited)) [[unlikely]] {
      wake_draining_writer(&word);
    }
  }
}

}  // namespace objmon::detail
