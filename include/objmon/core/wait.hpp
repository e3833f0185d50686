// Waiting: release every level, sleep in a wait set, and come back through the entry queue.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/block.hpp>
#include <objmon/core/context.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/entrant.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/holds.hpp>
#include <objmon/core/locked_record.hpp>
#include <objmon/core/notify.hpp>
#include <objmon/core/record.hpp>
#include <objmon/core/report.hpp>
#include <objmon/core/run_spin.hpp>
#include <objmon/core/spin_loop.hpp>
#include <objmon/core/take.hpp>
#include <objmon/core/unlock.hpp>

namespace objmon {

/// How a wait has ended. The caller holds the monitor again in every case.
///
/// - `notified`: a notification chose this thread or, if the wait has a predicate, that holds.
/// - `timeout`: the time ran out first.
/// - `interrupted`: the thread was interrupted, or the stop token was triggered.
enum class wait_status : std::uint8_t { notified, timeout, interrupted };

namespace detail {

/// Raised by `raise_interrupt`, and lowered by the wait that reports it.
using interrupt_flag = arch::atomic<std::uint32_t>;

inline void raise_interrupt(interrupt_flag& flag, context& target) noexcept {
  // Release: partner of the acquire in consume_interrupt.
  flag.store(1, arch::release);
  target.semaphore.post();
}

[[nodiscard]] inline bool is_raised(const interrupt_flag* flag) noexcept {
  return flag != nullptr && flag->load(arch::relaxed) != 0;
}

[[nodiscard]] inline bool consume_interrupt(interrupt_flag* flag) noexcept {
  // Acquire: partner of the release in raise_interrupt.
  return is_raised(flag) && flag->exchange(0, arch::acquire) != 0;
}

/// Undoes `consume_interrupt`.
inline void restore_interrupt(interrupt_flag& flag) noexcept {
  // Not a store, which would cut a newer interrupt's release off from its acquire.
  flag.exchange(1, arch::relaxed);
}

struct wait_request {
  deadline limit = deadline::never();
  condition_queue* condition = nullptr;  ///< Null for the monitor's own wait set.
  interrupt_flag* interrupt = nullptr;   ///< Null for a wait that cannot be interrupted.
  notify_reporter on_notify = nullptr;
};

template <class Algorithm>
class waiting_thread {
 public:
  waiting_thread(context& self, const monitor_ref& monitor, wait_request& request) noexcept
      : entrant_{self, monitor, no_limit_}, request_{request} {
    me_.on_notify = platform::limits.observable ? request.on_notify : nullptr;
  }

  /// Gives up the caller's one thin level. False if the condition belongs to another monitor.
  [[nodiscard]] bool join_wait_set() noexcept {
    locked_record inflated{&me_.word};
    if (request_.condition != nullptr && !try_bind(*request_.condition, &me_.word)) {
      return false;
    }
    inflated.admit(me_, inflation_cause::wait);
    crowd_ = inflated->head_count - 1U;
    me_.wakes_soon =
        Algorithm::wakes_ahead && crowd_ != 0 && expects_brief_wait(me_.self, me_.word);
    wait_set(inflated).push_back(me_);
    me_.where = visitor::place::wait_set;
    release_and_elect(inflated, me_.self, me_.word, Algorithm::at_rest);
    return true;
  }

  /// Returns with one level held. True if a notification chose this thread.
  [[nodiscard]] OBJMON_INLINE bool await_and_reacquire() noexcept {
    const bool may_run = rest();
    bool notified = true;
    const std::uint32_t signal = me_.signal.load(arch::relaxed);
    bool queued = signal == visitor::elected;
    if (!queued && signal != visitor::dismissed) {
      // The bucket lock decides the race with a notification, which wins if it came first.
      locked_record inflated{&me_.word};
      queued = me_.where == visitor::place::entry_queue;
      if (me_.where == visitor::place::wait_set) {
        notified = false;
        leave_wait_set(inflated);
      }
    }
    me_.self.set_activity(activity::entering, &me_.word);
    if (queued) {
      if (!may_run) {
        entrant_.sit_out_safepoint();
      }
      (void)entrant_.await_turn();
    } else {
      enter_afresh(may_run, notified);
    }
    return notified;
  }

 private:
  /// Where waits are brief, a timer that seldom fires is cheaper than a wake-up for each notify.
  static constexpr nanoseconds brief_sleep = 5 * millisecond;

  waiter_list& wait_set(locked_record& inflated) const noexcept {
    return request_.condition != nullptr ? request_.condition->waiters : inflated->wait_set;
  }

  /// False if the thread now has to stop for a safepoint.
  [[nodiscard]] OBJMON_INLINE bool rest() noexcept {
    const auto roused = [this] { return me_.is_roused() || is_raised(request_.interrupt); };
    entrant_.gate().enter();
    watched_ = watch<typename Algorithm::spin>(me_, {spin_phase::waiting, unread, crowd_},
                                               request_.limit, roused);
    if (!watched_.was_roused) {
      sleep(roused);
      remember_waking<typename Algorithm::spin>(me_.self, me_.word);
    }
    return entrant_.gate().try_exit();
  }

  /// A notifier only queues a sleeper. The thread that should wake it may then not run, or exit
  /// without unlocking. So a waiter now and then looks whether it has become an entrant.
  template <class Roused>
  void sleep(Roused roused) noexcept {
    const bool is_woken_at_once =
        lets_wake_ahead<typename Algorithm::queue> && me_.self.semaphore.is_routed();
    if (is_woken_at_once || (!notices_exits && !Algorithm::wakes_ahead)) {
      sleep_as(me_, request_.limit, forever, roused);
      return;
    }
    if (me_.wakes_soon && !sleeps_on_after(brief_sleep, roused)) {
      return;
    }
    nanoseconds length = platform::limits.abandonment_check;
    while (sleeps_on_after(length, roused)) {
      length = earlier(2 * length, longest_sleep);
    }
  }

  template <class Roused>
  [[nodiscard]] bool sleeps_on_after(nanoseconds length, Roused roused) noexcept {
    sleep_as(me_, request_.limit, platform::now() + length, roused);
    if (roused() || request_.limit.expired()) {
      return false;
    }
    const locked_record inflated{&me_.word};
    me_.wakes_soon = false;
    return me_.where == visitor::place::wait_set;
  }

  void leave_wait_set(locked_record& inflated) noexcept {
    wait_set(inflated).remove(me_);
    me_.where = visitor::place::aside;
    if (request_.condition != nullptr) {
      unbind_if_idle(*request_.condition);
    }
  }

  void enter_afresh(bool may_run, bool notified) noexcept {
    if (!may_run) {
      entrant_.gate().await_exit();
    }
    locked_record{&me_.word}.see_out(me_);
    // A notifier is likely still at work, so the spin policy chooses when to look first.
    if ((notified && !has_siblings(me_.self)) ||
        try_take<Algorithm>(me_.self, me_.word, standing::spinner, no_limit_) !=
            take_result::taken) {
      (void)entrant_.enter(watched_.was_roused && may_run ? watched_.ended : unread);
    }
  }

  deadline no_limit_ = deadline::never();
  entrant<Algorithm> entrant_;
  visitor& me_ = entrant_.as_visitor();
  wait_request& request_;
  std::uint32_t crowd_ = 0;
  watch_result watched_;
};

/// For the monitor's holder. Gives `timeout` after reporting a mismatched condition.
template <class Ledger, class WaitingThread>
OBJMON_OUT_OF_LINE wait_status wait(const monitor_ref& monitor, wait_request& request) noexcept {
  if (consume_interrupt(request.interrupt)) {
    return wait_status::interrupted;
  }
  context& self = current_context();
  const std::uint32_t levels = Ledger::flatten(self, monitor.word);
  bool joined = false;
  bool notified = false;
  {
    const activity kind = request.limit.is_never() ? activity::waiting : activity::timed_waiting;
    const scoped_activity blocked{self, kind, monitor.word};
    WaitingThread thread{self, monitor, request};
    joined = thread.join_wait_set();
    notified = joined && thread.await_and_reacquire();
  }
  if (levels != 0) {
    Ledger::set_extra_levels(self, monitor.word, levels);
  }
  if (!joined) {
    report(failure_cause::condition_mismatch, &monitor.word);
  }
  if (notified) {
    return wait_status::notified;
  }
  return consume_interrupt(request.interrupt) ? wait_status::interrupted : wait_status::timeout;
}

}  // namespace detail
}  // namespace objmon
