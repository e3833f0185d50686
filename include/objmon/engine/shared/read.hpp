// Locking in shared mode, beyond the fast path.
#pragma once

#include <cstdint>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/queue/wait.hpp>
#include <objmon/core/spin/brief.hpp>
#include <objmon/engine/concept.hpp>
#include <objmon/engine/shared/enter.hpp>
#include <objmon/engine/shared/holds.hpp>
#include <objmon/engine/shared/pass.hpp>
#include <objmon/engine/tiered/lock.hpp>
#include <objmon/engine/tiered/unlock.hpp>

namespace objmon::detail {

/// For the monitor's holder, which has no shared hold.
template <class Algorithm>
OBJMON_INLINE void pass_through(reader_table& own, lock_word& word) noexcept {
  count_in(own, word);
  unlock_plainly<Algorithm>(word);
}

/// For a writer.
OBJMON_OUT_OF_LINE inline void nest_read(reader_table& own, lock_word& word) noexcept {
  const std::uint32_t levels = own_share(own, word).levels;
  check_room(levels, word);
  set_nested_reads(own, word, levels + 1);
}

/// Everything short of waiting for another thread.
template <class Algorithm>
OBJMON_OUT_OF_LINE bool try_read_slow(lock_word& word) noexcept {
  reader_table& own = own_reader_table();
  if (reader_slot& slot = own.slot_for(&word); slot.has(&word, 0)) {
    check_for_writer(slot, &word);
    if (!readers_of(word).peek().is(reader_state::open)) {
      slot.disarm();  // The answer that a writer may be spinning for.
    }
  }
  const share hold = own_share(own, word);
  if (hold.levels != 0 && hold.kind != share_kind::nested && try_enter_again(own, word, hold)) {
    return true;
  }
  if (try_enter_open<Algorithm::biases>(own, word)) {
    return true;
  }
  if (holds(own.owner, word)) [[unlikely]] {
    nest_read(own, word);
    return true;
  }
  if (try_lock_plainly<Algorithm>(word, acquire_mode::may_fail) != attempt::acquired) {
    return false;
  }
  pass_through<Algorithm>(own, word);
  return true;
}

/// For `try_lock_shared`, which should not fail because another reader is just passing through.
template <class Algorithm>
OBJMON_OUT_OF_LINE bool retry_read_briefly(lock_word& word) noexcept {
  bool has_entered = false;
  spin_briefly([&] { return has_entered = try_read_slow<Algorithm>(word); });
  return has_entered;
}

/// After `try_read_slow`. False if the deadline passes first.
template <class Algorithm>
OBJMON_OUT_OF_LINE bool read_contended(monitor_ref monitor, deadline limit) noexcept {
  reader_table& own = own_reader_table();
  const lock_word* outer = own.pending.get();
  own.pending.set(&monitor.word);
  bool has_entered = false;
  do {
    // An upgrader opens the word, and keeps the monitor for as long as it likes.
    if (lock_contended<Algorithm>(monitor, limit.unless(early_exit{&is_open, &monitor.word}))) {
      pass_through<Algorithm>(own, monitor.word);
      has_entered = true;
    } else {
      has_entered = try_enter_open<Algorithm::biases>(own, monitor.word);
    }
  } while (!has_entered && !limit.expired());
  own.pending.set(outer);
  return has_entered;
}

}  // namespace objmon::detail
