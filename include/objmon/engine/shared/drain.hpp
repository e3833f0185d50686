// A writer's wait for the readers that are inside. It keeps the monitor, and so its turn.
#pragma once

#include <cstdint>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/queue/locked_record.hpp>
#include <objmon/core/queue/park.hpp>
#include <objmon/core/queue/wait.hpp>
#include <objmon/core/spin/run.hpp>
#include <objmon/engine/shared/holds.hpp>
#include <objmon/engine/shared/pass.hpp>
#include <objmon/engine/shared/scan.hpp>
#include <objmon/engine/tiered/entrant.hpp>
#include <objmon/engine/tiered/unlock.hpp>
#include <objmon/util/scoped_hold.hpp>

namespace objmon::detail {

/// Whether a thread has exited with a hold that keeps the writer out.
[[nodiscard]] OBJMON_COLD inline bool is_abandoned_by_reader(const lock_word& word) noexcept {
  context_registry& contexts = process().contexts;
  const scoped_hold hold{contexts.lock};
  bool found = false;
  contexts.for_each([&](context& each) {
    if (reader_table* table = each.reader.table(); table != nullptr && contexts.has_ended(each)) {
      const share listed = table->find(&word);
      found = found ||
              (listed.levels != 0 && may_be_live(each, listed, &word, readers_of(word).peek()));
    }
  });
  return found;
}

enum class drain_result : std::uint8_t {
  drained,
  timed_out,
  must_stop,  ///< Its gate would not let it out, and its node is still attached.
};

template <class Algorithm>
class draining_writer {
 public:
  draining_writer(context& self, const monitor_ref& monitor, deadline& limit) noexcept
      : entrant_{self, monitor, limit}, limit_{limit} {}

  [[nodiscard]] drain_result run(reader_scan& scan) noexcept {
    bool has_drained = false;
    const auto poll = [&] { return has_drained = has_drained || scan.has_drained(); };
    local_spin<typename Algorithm::spin>(me_, spin_phase::queued, 0, limit_, poll);
    if (has_drained || limit_.expired()) {
      return has_drained ? drain_result::drained : drain_result::timed_out;
    }
    scan.expect_to_sleep();
    for (enlist(); !poll() && !limit_.expired(); enlist()) {
      if (!sleep()) {
        return drain_result::must_stop;
      }
      check_for_deadlock(scan);
    }
    leave_record();
    return has_drained ? drain_result::drained : drain_result::timed_out;
  }

  /// After `must_stop`. No stopped thread may keep a lock that it was only waiting for, so it gives
  /// the monitor up, and is the first to have it afterwards. False if the deadline passes first.
  [[nodiscard]] bool stop_without_monitor() noexcept {
    std::uint32_t levels = 0;
    {
      // A snapshot reads the depths of any thread that is in a record.
      locked_record inflated{me_.word};
      levels = flatten_hold(me_.self, *me_.word);
      inflated->draining = nullptr;
      release_and_wake(inflated, me_.self, *me_.word, Algorithm::at_rest);
    }
    const bool has_monitor = entrant_.enter_after_safepoint();
    if (has_monitor && levels != 0) {
      set_extra_levels(me_.self, *me_.word, levels);
    }
    return has_monitor;
  }

  /// The same for a thread that had the monitor as an upgrader, and goes back to being one.
  void stop_as_upgrader() noexcept {
    {
      const locked_record inflated{me_.word};
      inflated->draining = nullptr;
    }
    open_to_readers(*me_.word);
    entrant_.gate().await_exit();
    leave_record();
  }

 private:
  /// A reader's unlock may miss the request for a wake-up, so no sleep is endless.
  static constexpr nanoseconds first_sleep = millisecond;
  /// A mutator counts as stopped while it sleeps, but gives the monitor up only when it wakes.
  static constexpr nanoseconds mutators_sleep = 2 * millisecond;

  void enlist() noexcept {
    locked_record inflated{me_.word};
    inflated.attach(me_, inflation_cause::contention);
    inflated->draining = &me_;
    me_.lower_signal();
  }

  void leave_record() noexcept {
    locked_record inflated{me_.word};
    inflated->draining = nullptr;
    inflated.detach(me_);
  }

  /// False if the thread now has to stop for a safepoint.
  [[nodiscard]] bool sleep() noexcept {
    const safepoint_gate& gate = entrant_.gate();
    gate.enter();
    park(me_, limit_, platform::now() + sleep_length_, [this] { return me_.is_woken(); });
    slept_ += me_.is_woken() ? 0 : sleep_length_;
    const nanoseconds longest = gate.can_stop() ? mutators_sleep : longest_sleep;
    sleep_length_ = me_.is_woken() ? first_sleep : earlier(2 * sleep_length_, longest);
    return gate.try_exit();
  }

  void check_for_deadlock(const reader_scan& scan) noexcept {
    if (!notices_exits || me_.may_give_up || slept_ < check_due_) {
      return;
    }
    check_due_ = slept_ + earlier(slept_, longest_sleep);
    if (scan.lacks_fence() || is_abandoned_by_reader(*me_.word)) {
      check_due_ = forever;
      report(scan.lacks_fence() ? failure_cause::fence_refused : failure_cause::abandoned,
             me_.word);
    }
  }

  entrant<Algorithm> entrant_;
  node_for<typename Algorithm::queue>& me_ = entrant_.node();
  deadline& limit_;
  nanoseconds sleep_length_ = first_sleep;
  nanoseconds slept_ = 0;
  nanoseconds check_due_ = platform::limits.abandonment_check;
};

enum class writer_origin : std::uint8_t { entrant, upgrader };

/// For the monitor's holder. If the deadline passes first, the result is false and the caller no
/// longer holds it.
template <class Algorithm>
OBJMON_OUT_OF_LINE bool drain_readers(const monitor_ref& monitor, deadline& limit,
                                      writer_origin origin) noexcept {
  context& self = current_context();
  const scoped_activity blocked{self, activity::entering, monitor.word};
  for (;;) {
    reader_scan scan{self, monitor.word};
    if (scan.has_drained()) {
      return true;
    }
    draining_writer<Algorithm> writer{self, monitor, limit};
    const drain_result result = writer.run(scan);
    if (result == drain_result::drained) {
      return true;
    }
    if (result == drain_result::timed_out) {
      unlock_plainly<Algorithm>(monitor.word);
      return false;
    }
    if (origin == writer_origin::upgrader) {
      writer.stop_as_upgrader();
    } else if (!writer.stop_without_monitor()) {
      return false;
    }
  }
}

}  // namespace objmon::detail
