// Waiting: release the lock, sleep in a wait set, and come back through the entry queue.
#pragma once

#include <cstdint>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/lazy_time.hpp>
#include <objmon/core/queue/locked_record.hpp>
#include <objmon/core/queue/park.hpp>
#include <objmon/core/queue/wait.hpp>
#include <objmon/core/queue/wait_node.hpp>
#include <objmon/core/queue/wait_set.hpp>
#include <objmon/core/spin/run.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/thread/interrupt.hpp>
#include <objmon/engine/tiered/entrant.hpp>
#include <objmon/engine/tiered/take.hpp>
#include <objmon/engine/tiered/unlock.hpp>

namespace objmon::detail {

/// core/queue/wait.hpp has the contract.
template <class Algorithm>
class waiting_thread {
 public:
  waiting_thread(context& self, const monitor_ref& monitor, wait_request& request) noexcept
      : entrant_{self, monitor, no_limit_}, request_{request} {
    describe_wait(me_, request);
  }

  [[nodiscard]] bool join_wait_set() noexcept {
    locked_record inflated{me_.word};
    if (!try_join_wait_set(inflated, me_, request_.condition)) {
      return false;
    }
    crowd_ = inflated->node_count - 1U;
    me_.wakes_soon =
        Algorithm::wakes_ahead && crowd_ != 0 && expects_brief_wait(me_.self, *me_.word);
    if (may_sleep_in_group() && expects_broadcast(me_.self, *me_.word)) {
      group_.join(inflated.home());
      me_.ties.tie_group();
    }
    release_and_wake(inflated, me_.self, *me_.word, Algorithm::at_rest);
    return true;
  }

  [[nodiscard]] OBJMON_INLINE bool await_and_reacquire() noexcept {
    const bool may_run = await_signal();
    bool notified = true;
    const std::uint32_t signal = me_.acquire_signal();
    bool queued = signal == wake_signal::successor;
    if (!queued && signal != wake_signal::notified) {
      // The bucket lock decides the race with a notification, which wins if it came first.
      const locked_record inflated = lock_record_of(me_);
      queued = me_.where == wait_node::place::entry_queue;
      notified = !try_leave_wait_set(*inflated, me_, request_.condition);
    }
    // The pending monitor stays, since a collector may be changing it.
    me_.self.activity_code.set(static_cast<std::uint32_t>(activity::entering));
    if (queued) {
      if (!may_run) {
        entrant_.stop_for_safepoint();
      }
      (void)entrant_.await_turn();
    } else {
      enter_afresh(may_run, notified);
    }
    if (may_sleep_in_group()) {
      remember_broadcast(me_.self, *me_.word, me_.was_broadcast);
    }
    return notified;
  }

 private:
  /// Where waits are brief, a timer that seldom fires is cheaper than a wake-up for each notify.
  static constexpr nanoseconds brief_sleep = 5 * millisecond;

  /// An interrupt and a fiber scheduler both go through the context's own parker.
  [[nodiscard]] bool may_sleep_in_group() const noexcept {
    return has_sleep_groups && Algorithm::wakes_ahead && request_.interrupt == nullptr &&
           me_.self.parker.scheduler() == nullptr;
  }

  /// False if the thread now has to stop for a safepoint.
  [[nodiscard]] OBJMON_INLINE bool await_signal() noexcept {
    const auto is_woken = [this] { return me_.is_woken() || is_raised(request_.interrupt); };
    entrant_.gate().enter();
    spun_ = local_spin<typename Algorithm::spin>(me_, spin_phase::waiting, crowd_, request_.limit,
                                                 is_woken);
    if (!spun_.was_woken) {
      sleep(is_woken);
      remember_waking<typename Algorithm::spin>(me_.self, *me_.address());
    }
    return entrant_.gate().try_exit();
  }

  /// A notifier only queues a sleeper. The thread that should wake it may then not run, or exit
  /// without unlocking. So a waiter now and then checks whether it has become an entrant.
  template <class IsWoken>
  void sleep(IsWoken is_woken) noexcept {
    const bool is_woken_at_once =
        lets_wake_ahead<typename Algorithm::queue> && me_.self.parker.scheduler() != nullptr;
    if (is_woken_at_once || (!notices_exits && !Algorithm::wakes_ahead)) {
      park(me_, request_.limit, forever, is_woken);
      return;
    }
    if (me_.wakes_soon && !sleeps_on_after(brief_sleep, is_woken)) {
      return;
    }
    nanoseconds length = platform::limits.abandonment_check;
    while (sleeps_on_after(length, is_woken)) {
      length = 2 * earlier(length, longest_sleep / 2);
    }
  }

  template <class IsWoken>
  [[nodiscard]] bool sleeps_on_after(nanoseconds length, IsWoken is_woken) noexcept {
    park(me_, request_.limit, platform::now() + length, is_woken, group_);
    if (is_woken() || request_.limit.expired()) {
      return false;
    }
    const locked_record inflated = lock_record_of(me_);
    me_.wakes_soon = false;
    return me_.where == wait_node::place::wait_set;
  }

  void enter_afresh(bool may_run, bool notified) noexcept {
    if (!may_run) {
      entrant_.gate().await_exit();
    }
    // A collector does not wait for a thread that never stops, and sees it only by its node.
    const bool stays_attached = platform::limits.runtimes && !me_.may_stop;
    if (!stays_attached) {
      locked_record{me_.word}.detach(me_);
    }
    // A notifier is likely still at work, so the spin policy chooses when to try first.
    if ((notified && !me_.self.parker.has_siblings()) ||
        try_take<Algorithm>(me_.self, *me_.word, role::spinner, no_limit_) != take_result::taken) {
      (void)entrant_.enter(spun_.was_woken && may_run ? spun_.ended : lazy_time{});
    } else if (stays_attached) {
      locked_record{me_.word}.detach(me_);
    }
  }

  deadline no_limit_ = deadline::never();
  entrant<Algorithm> entrant_;
  node_for<typename Algorithm::queue>& me_ = entrant_.node();
  wait_request& request_;
  std::uint32_t crowd_ = 0;
  group_membership group_;
  local_spin_result spun_;
};

}  // namespace objmon::detail
