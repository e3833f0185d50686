// A thread that is blocked in the kernel for a priority-inheriting monitor, or is waiting on it.
#pragma once

#include <objmon/core/deadline.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/queue/announce.hpp>
#include <objmon/core/queue/locked_record.hpp>
#include <objmon/core/queue/park.hpp>
#include <objmon/core/queue/safepoint_gate.hpp>
#include <objmon/core/queue/wait.hpp>
#include <objmon/core/queue/wait_node.hpp>
#include <objmon/core/queue/wait_set.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/thread/interrupt.hpp>
#include <objmon/engine/inherit/holds.hpp>
#include <objmon/util/scoped_hold.hpp>

namespace objmon::detail {

/// A notified waiter is woken at once, since only a thread that is blocked on the kernel's mutex
/// lends its priority to the notifier. So nobody is ever in the entry queue.
inline constexpr queue_discipline inheriting_discipline{
    .notified = [](record&, waiter&, notify_kind) { return notify_outcome::wake_now; },
    .pick = nullptr,
    .after_notify = [](locked_record&) noexcept {},
    .inherits = true,
};

/// One try at the kernel's mutex, which blocks until `at` at the latest.
inline kernel_verdict take_from_kernel(context& self, lock_word& word, nanoseconds at) noexcept {
  const kernel_verdict verdict = self.inheritance.kernel.lock_until(word.for_kernel(), at);
  if (verdict == kernel_verdict::exhausted) [[unlikely]] {
    report_fatal(failure_cause::mutex_limit, &word);
  }
  return verdict;
}

/// Whether this is the child of a fork, and the holder is one of the threads that it lacks.
template <class Inheritor>
[[nodiscard]] bool was_lost_in_fork(Inheritor& kernel, kernel_word& word) noexcept {
  if constexpr (requires { kernel.holder_stayed_behind(word); }) {
    if (process().forks == 0 || !kernel.holder_stayed_behind(word)) {
      return false;
    }
    // The holder may be the forker, which has yet to adopt its holds.
    context_registry& contexts = process().contexts;
    const scoped_hold hold{contexts.lock};
    contexts.for_each([&](context& each) {
      const Inheritor& in_parent = each.inheritance.kernel;
      if constexpr (requires { in_parent.pass_to_forker(word); }) {
        if (contexts.is_in_doubt(each)) {
          in_parent.pass_to_forker(word);
        }
      }
    });
    return kernel.holder_stayed_behind(word);
  } else {
    return false;
  }
}

/// Its list of holds does not change while its node is attached, so that diagnostics can read it.
class kernel_entrant {
 public:
  kernel_entrant(context& self, const monitor_ref& monitor) noexcept
      : me_{self, monitor.word, inheriting_discipline}, gate_{self, monitor.mode} {}

  /// False if the deadline passes first.
  [[nodiscard]] bool enter(deadline& limit) noexcept {
    me_.may_give_up = !limit.is_never();
    announce_block(me_);
    lock_record().attach(me_, inflation_cause::contention);
    return take_and_detach(limit);
  }

 protected:
  [[nodiscard]] locked_record lock_record() const noexcept {
    return {inheriting_bucket_for(me_.word), me_.word};
  }

  void release_to_kernel() const noexcept {
    me_.self.inheritance.kernel.unlock(me_.word->for_kernel());
  }

  bool take_and_detach(deadline& limit) noexcept {
    kernel_verdict verdict = kernel_verdict::busy;
    do {
      verdict = block(verdict, limit.next_check());
    } while (verdict != kernel_verdict::acquired && !limit.expired());
    lock_record().detach(me_);
    if (verdict == kernel_verdict::acquired) {
      kernel_holds::add(me_.self, *me_.word);
    }
    return verdict == kernel_verdict::acquired;
  }

  wait_node me_;
  safepoint_gate gate_;

 private:
  kernel_verdict block(kernel_verdict before, nanoseconds at) noexcept {
    kernel_verdict verdict = before;
    gate_.enter();
    if (before == kernel_verdict::abandoned) {
      sleep_until(me_.self, at);
    } else if (was_lost_in_fork(me_.self.inheritance.kernel, me_.word->for_kernel())) {
      verdict = kernel_verdict::abandoned;
    } else {
      count_event(slow_event::park);
      verdict = take_from_kernel(me_.self, *me_.word, at);
    }
    if (!gate_.try_exit()) {
      // The kernel knows nothing of safepoints, and may have handed the lock to a stopped thread.
      if (verdict == kernel_verdict::acquired) {
        release_to_kernel();
        verdict = kernel_verdict::busy;
      }
      gate_.await_exit();
      // One try while it counts as running, or back-to-back stops would starve it.
      if (verdict == kernel_verdict::busy) {
        verdict = take_from_kernel(me_.self, *me_.word, 0);
      }
    }
    if (verdict == kernel_verdict::abandoned && before != verdict) {
      report(failure_cause::abandoned, me_.word);
    }
    return verdict;
  }
};

/// core/queue/wait.hpp has the contract.
class kernel_waiter : kernel_entrant {
 public:
  kernel_waiter(context& self, const monitor_ref& monitor, wait_request& request) noexcept
      : kernel_entrant{self, monitor}, request_{request} {
    me_.ticket = platform::priority();
    describe_wait(me_, request);
  }

  [[nodiscard]] bool join_wait_set() noexcept {
    {
      locked_record inflated = lock_record();
      if (!try_join_wait_set(inflated, me_, request_.condition)) {
        return false;
      }
      kernel_holds::remove(me_.self, *me_.word);
    }
    release_to_kernel();
    return true;
  }

  [[nodiscard]] bool await_and_reacquire() noexcept {
    gate_.enter();
    park(me_, request_.limit, forever,
         [this] { return me_.is_woken() || is_raised(request_.interrupt); });
    const bool notified =
        me_.is_woken() || !try_leave_wait_set(*lock_record(), me_, request_.condition);
    me_.self.set_activity(activity::entering, me_.word);
    gate_.await_exit();
    deadline no_limit = deadline::never();
    take_and_detach(no_limit);
    return notified;
  }

 private:
  wait_request& request_;
};

}  // namespace objmon::detail
