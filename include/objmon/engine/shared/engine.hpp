// The tiered engine with a shared mode. Writers and upgraders hold the monitor itself, so
// recursion, waiting, queues and safepoints are the tiered engine's. engine/concept.hpp has the
// contract.
#pragma once

#include <cstdint>

#include <objmon/arch/compiler.hpp>
#include <objmon/arch/cpu.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/queue/wait.hpp>
#include <objmon/core/reader_word.hpp>
#include <objmon/engine/concept.hpp>
#include <objmon/engine/shared/drain.hpp>
#include <objmon/engine/shared/holds.hpp>
#include <objmon/engine/shared/read.hpp>
#include <objmon/engine/shared/scan.hpp>
#include <objmon/engine/shared/wait.hpp>
#include <objmon/engine/tiered/engine.hpp>

namespace objmon::detail {

/// For a thread that would wait for itself to stop reading. Only a timed lock can survive that.
OBJMON_COLD inline void report_own_read(const lock_word& word, const deadline& limit) noexcept {
  const failure what{failure_cause::runtime_misuse, &word,
                     "a thread that is reading a monitor locks it to write or to upgrade"};
  if (limit.is_never()) {
    report_fatal(what);
  }
  report(what);
}

template <class Algorithm>
struct sharing_engine : tiered_engine<Algorithm> {
  using monitor = tiered_engine<Algorithm>;
  using tracker = write_holds;
  using order_tracker = any_mode_holds;
  using word_type = sharing_word;

  template <bool Recursive>
  OBJMON_INLINE static bool try_lock_fast(lock_word& word) noexcept {
    return OBJMON_USUALLY(readers_of(word).peek().admits_writer()) &&
           monitor::template try_lock_fast<Recursive>(word) &&
           (OBJMON_USUALLY(readers_of(word).load().is_at_rest()) || end_streak_or_unlock(word));
  }

  /// Where it must succeed, `contended` may leave the monitor held for `lock_contended`.
  OBJMON_OUT_OF_LINE static attempt try_lock_slow(lock_word& word, bool recursive,
                                                  acquire_mode need) noexcept {
    context& self = current_context();
    if (tracker::holds(self, word)) {
      return monitor::try_lock_slow(word, recursive, need);
    }
    if (is_reading(self, word) || try_lock_plainly<Algorithm>(word, need) != attempt::acquired) {
      return attempt::contended;
    }
    if (drains_at_once(word)) {
      return attempt::acquired;
    }
    if (need == acquire_mode::may_fail) {
      unlock_plainly<Algorithm>(word);
    }
    return attempt::contended;
  }

  static bool lock_contended(monitor_ref target, deadline limit) noexcept {
    context& self = current_context();
    if (is_reading(self, target.word)) {
      report_own_read(target.word, limit);
      return false;
    }
    return (holds(self, target.word) || monitor::lock_contended(target, limit)) &&
           drain_readers<Algorithm>(target, limit, writer_origin::entrant);
  }

  template <auto Answer>
  OBJMON_INLINE static bool try_unlock_fast(lock_word& word) noexcept {
    return OBJMON_USUALLY(readers_of(word).peek().admits_writer()) &&
           monitor::template try_unlock_fast<Answer>(word);
  }

  static bool try_unlock_slow(lock_word& word) noexcept {
    context& self = current_context();
    if (!tracker::holds(self, word)) {
      return false;
    }
    if (extra_levels(self, word) == 0) {
      count_nested_reads(self, word);
    }
    unlock_plainly<Algorithm>(word);
    return true;
  }

  /// For a writer, or for a reader that is no upgrader.
  static wait_status wait(const monitor_ref& target, wait_request& request) noexcept {
    context& self = current_context();
    if (!holds(self, target.word)) {
      return detail::wait<reader_levels, waiting_reader<Algorithm>>(target, request);
    }
    const std::uint32_t nested_reads = own_share(self, target.word).levels;
    const wait_status status = monitor::wait(target, request);
    deadline no_limit = deadline::never();
    (void)drain_readers<Algorithm>(target, no_limit, writer_origin::entrant);
    if (nested_reads != 0) {
      set_nested_reads(own_reader_table(), target.word, nested_reads);
    }
    return status;
  }

  [[nodiscard]] static bool may_wait_as_reader(const lock_word& word) noexcept {
    context& self = current_context();
    return is_reader(self, word) && !holds(self, word);
  }

  /// Neither an upgrader nor a writer that still waits for readers.
  [[nodiscard]] static context* owner(const lock_word& word) noexcept {
    const reader_value seen = readers_of(word).peek();
    return seen.count() == 0 && !seen.may_have_slot_readers() ? monitor::owner(word) : nullptr;
  }

  [[nodiscard]] static bool is_held(const lock_word& word) noexcept {
    // Not a peek: a reader that has left in order to wait must show in its record.
    const reader_value seen = readers_of(word).load();
    return monitor::is_held(word) || seen.count() != 0 ||
           (seen.may_have_slot_readers() && is_read_in_a_slot(word, seen.epoch()));
  }

  /// As a reader or an upgrader.
  [[nodiscard]] static bool is_reading(context& self, const lock_word& word) noexcept {
    return is_reader(self, word) || is_upgrader(self, word);
  }

 private:
  /// Most reads are over in less time than it would take to start a spin.
  static bool drains_at_once(lock_word& word) noexcept {
    constexpr int most_polls = 16;
    reader_scan scan{current_context(), word};
    for (int polls = 0; polls < most_polls; ++polls) {
      if (scan.has_drained()) {
        return true;
      }
      arch::cpu::pause();
    }
    return false;
  }

  /// For a caller that has just gained a level. A reader may have come since its first look.
  OBJMON_OUT_OF_LINE static bool end_streak_or_unlock(lock_word& word) noexcept {
    const reader_value seen = readers_of(word).load();
    if (seen.admits_writer()) {
      readers_of(word).store(seen.phase());
    } else {
      unlock_plainly<Algorithm>(word);
    }
    return seen.admits_writer();
  }
};

}  // namespace objmon::detail
