// Holds a monitor on behalf of threads that cannot own it.
#pragma once

#include <objmon/core/process/attach.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/queue/park.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/monitor/annotations.hpp>
#include <objmon/runtime/surrogate_mailbox.hpp>
#include <objmon/safepoint.hpp>

namespace objmon {

/// Holds a monitor on behalf of threads that cannot own it, such as a garbage collector's. One
/// thread, the surrogate, calls `run` and does the locking that the others ask for. Any of them may
/// be a mutator. The monitor must not move.
///
/// These are reported as `failure_cause::runtime_misuse`, and do nothing: a release with nothing
/// held, a second `run`, and an `acquire` after `stop` or by a thread that already has the monitor.
template <monitor_type Monitor>
class surrogate_locker {
 public:
  explicit surrogate_locker(Monitor& monitor) noexcept : monitor_{monitor} {}

  /// Serves requests on the calling thread until `stop`. Call it once. It is a `safe_region`
  /// throughout, so the surrogate never stops.
  void run() noexcept {
    detail::context& self = detail::attached_context();
    const bool is_mutator = self.runtime.hooks != nullptr;
    const detail::blocking_region region{self};
    if (!mailbox_.take_up_post(this_context(), is_mutator)) {
      report_misuse("a surrogate_locker is run twice");
      return;
    }
    for (step asked = mailbox_.next_request(); asked != step::idle;
         asked = mailbox_.next_request()) {
      mailbox_.answer(serve(asked));
    }
  }

  /// Returns once the surrogate holds the monitor for the caller. Callers take turns, and a mutator
  /// may stop here. If the surrogate is a mutator, a caller that is not becomes one for the length
  /// of this call, and stops in its place.
  ///
  /// Acquire before you stop the world. A coordinator can acquire during its stop too, but it then
  /// waits for ever if the monitor is held by, or for, a thread that needs the stop to end.
  void acquire() noexcept {
    const context_handle client = this_context();
    const char* misuse =
        monitor_.held_by_caller() ? "acquire by the monitor's own holder" : mailbox_.accept(client);
    if (misuse != nullptr) {
      report_misuse(misuse);
      return;
    }
    // The surrogate has to stay free to serve a coordinator, so the client stops in its place.
    const detail::context& self = detail::current_context();
    if (self.runtime.hooks == nullptr && self.runtime.unchecked_holds.count() == 0 &&
        mailbox_.is_served_by_mutator()) {
      const mutator_scope in_its_place;
      await_hold(client);
    } else {
      await_hold(client);
    }
    mailbox_.settle();
  }

  /// Returns once the surrogate has notified every waiter and released the monitor. It works with
  /// the world stopped.
  void release_and_notify() noexcept { release(step::notify_and_unlock); }

  /// Like `release_and_notify`, but without the notification.
  void release() noexcept { release(step::unlock); }

  /// Makes `run` return once every `acquire` begun so far has had its release. If the monitor is
  /// held for the caller, releases it and notifies.
  void stop() noexcept {
    if (mailbox_.close(this_context())) {
      release_and_notify();
    }
  }

 private:
  using step = detail::surrogate_mailbox::step;

  [[nodiscard]] step serve(step asked) noexcept OBJMON_TSA(no_thread_safety_analysis) {
    if (asked == step::lock) {
      monitor_.lock();
      return step::locked;
    }
    if (asked == step::try_lock) {
      return monitor_.try_lock() ? step::locked : step::busy;
    }
    if (asked == step::notify_and_unlock) {
      monitor_.notify_all();
    }
    monitor_.unlock();
    return step::unlocked;
  }

  /// After a stop, it tries once while it counts as running, or back-to-back stops would starve it.
  void await_hold(const context_handle& client) noexcept {
    const detail::safepoint_gate gate{detail::current_context(), detail::safepoint_mode::checked};
    do {
      gate.enter();
      mailbox_.ask_to_lock(client);
      if (gate.try_exit()) {
        return;
      }
      // It must not stop with a lock that it was only queued for.
      mailbox_.ask_to_unlock(step::unlock);
      gate.await_exit();
    } while (!mailbox_.ask_to_try_lock(client));
  }

  /// Not a poll: the surrogate answers whether or not the world is stopping.
  void release(step request) noexcept {
    if (!mailbox_.ask_to_unlock(request)) {
      report_misuse("release on a surrogate_locker that holds nothing");
    }
  }

  void report_misuse(const char* text) const noexcept {
    detail::report({failure_cause::runtime_misuse, &monitor_, text});
  }

  Monitor& monitor_;
  detail::surrogate_mailbox mailbox_;
};

}  // namespace objmon
