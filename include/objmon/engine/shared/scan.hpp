// How the monitor's holder closes the word, and learns that every reader has left.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/parts/reader.hpp>
#include <objmon/core/process/fence.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/core/reader_word.hpp>
#include <objmon/core/spin/brief.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/engine/tiered/revoke.hpp>

namespace objmon::detail {

class reader_scan {
 public:
  /// No new reader gets in from here on.
  reader_scan(context& self, lock_word& word) noexcept : self_{self}, word_{word} { close(); }

  /// True once the caller is a writer. It waits for nobody for more than a moment.
  [[nodiscard]] bool has_drained() noexcept {
    lacks_fence_ = false;
    // The readers that show come first, so that a writer which gives up has run no heavy fence.
    for (; seats_seen_ < seat_count_; ++seats_seen_) {
      if (!seems_to_have_left(slot_of(seats_seen_))) {
        return false;
      }
    }
    if (has_counted_readers()) {
      return false;
    }
    for (; has_seen_armed_ && seats_settled_ < seat_count_; ++seats_settled_) {
      if (!has_left(seats_settled_)) {
        return false;
      }
    }
    reader_word& readers = readers_of(word_);
    const reader_value seen = readers.load();
    const reader_value at_rest = seen.phase().with_state(reader_state::closed);
    readers.store(seen.is(reader_state::closed) ? at_rest : at_rest.with_next_epoch());
    return true;
  }

  /// For a caller that is in the record. The reader that it next finds inside will wake it.
  void expect_to_sleep() noexcept { will_sleep_ = true; }

  /// Whether it waits for an answer that the heavy fence would have made needless.
  [[nodiscard]] bool lacks_fence() const noexcept { return lacks_fence_; }

 private:
  void close() noexcept {
    reader_word& readers = readers_of(word_);
    reader_value seen = readers.peek();
    while (seen.is(reader_state::open) &&
           !readers.try_change(seen, seen.with_state(reader_state::closing))) {
    }
    if (seen.may_have_slot_readers()) {
      // Partner of the full fence in try_enter_fenced. A reader that is seated later sees the word.
      arch::full_fence();
      epoch_ = seen.epoch();
      seat_count_ = process().seats.size();
    }
  }

  [[nodiscard]] bool has_counted_readers() noexcept {
    reader_word& readers = readers_of(word_);
    reader_value seen = readers.load();
    while (seen.count() != 0 && seen.is(reader_state::closed)) {
      (void)readers.try_change(seen, seen.with_state(reader_state::awaited));
      seen = readers.load();
    }
    return seen.count() != 0;
  }

  [[nodiscard]] reader_slot& slot_of(std::uint32_t seat) const noexcept {
    return process().seats[seat].slot_for(&word_);
  }

  /// That is certain unless the slot is armed.
  [[nodiscard]] bool seems_to_have_left(reader_slot& slot) noexcept {
    const slot_view seen = view(slot);
    has_seen_armed_ = has_seen_armed_ || seen.is_armed;
    if (seen.is_reading && (seen.is_armed || will_sleep_)) {
      ask(slot);
      return !view(slot).is_reading;  // It may have left too soon to see that.
    }
    return !seen.is_reading;
  }

  [[nodiscard]] bool has_left(std::uint32_t seat) noexcept {
    reader_slot& slot = slot_of(seat);
    context& reader = process().seats[seat].owner;
    if (!has_fenced_ && view(slot).is_armed) {
      await_answer(slot, reader);
      if (view(slot).is_armed && !settle(reader)) {
        return false;
      }
    }
    return seems_to_have_left(slot);
  }

  [[nodiscard]] slot_view view(const reader_slot& slot) const noexcept {
    return slot.view(&word_, epoch_);
  }

  /// A reader that keeps reading sees the word at once, and disarms.
  void await_answer(const reader_slot& slot, const context& reader) const noexcept {
    if (&reader != &self_ && !reader.parker.seems_asleep()) {
      spin_briefly([&] { return !view(slot).is_armed; });
    }
  }

  /// Has the reader answer when it leaves.
  static void ask(reader_slot& slot) noexcept {
    if (slot.is_awaited.load(arch::relaxed) == 0) {
      // Release: partner of the acquire in answer_writer.
      slot.is_awaited.exchange(1, arch::release);
    }
  }

  /// Ensures that the reader's slot can be believed.
  [[nodiscard]] bool settle(context& reader) noexcept {
    if (is_fence_needless(self_, reader)) {
      return true;
    }
    has_fenced_ = fence_all_threads();  // Partner of the compiler fence in try_enter_armed.
    if (has_fenced_) {
      process().seats.rest_from_arming(platform::now());
    }
    lacks_fence_ = !has_fenced_ && !settle_without_fence(reader);
    return !lacks_fence_;
  }

  context& self_;
  lock_word& word_;
  std::uint32_t epoch_ = 0;
  std::uint32_t seat_count_ = 0;
  std::uint32_t seats_seen_ = 0;
  std::uint32_t seats_settled_ = 0;
  bool has_seen_armed_ = false;
  bool will_sleep_ = false;
  bool has_fenced_ = false;
  bool lacks_fence_ = false;
};

}  // namespace objmon::detail
