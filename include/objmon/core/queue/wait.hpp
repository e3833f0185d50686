// The steps of a wait that every engine shares.
#pragma once

#include <cstdint>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/queue/followed.hpp>
#include <objmon/core/queue/park.hpp>
#include <objmon/core/queue/record.hpp>
#include <objmon/core/queue/safepoint_gate.hpp>
#include <objmon/core/queue/wait_set.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/thread/interrupt.hpp>
#include <objmon/core/word.hpp>

namespace objmon {

/// How a wait has ended. The caller holds the monitor again in every case.
///
/// - `notified`: a notification chose this thread or, if the wait has a predicate, that holds.
/// - `timeout`: the time ran out first.
/// - `interrupted`: the thread was interrupted, or the stop token was triggered.
enum class wait_status : std::uint8_t { notified, timeout, interrupted };

namespace detail {

/// A monitor as the slow paths see it.
struct monitor_ref {
  lock_word& word;
  record* embedded;  ///< Null unless the inflate policy embeds the record.
  safepoint_mode mode;
};

struct wait_request {
  /// An aggregate would be cleared by a call to memset, which is slow on a microcontroller.
  template <class MakeDeadline>
  OBJMON_INLINE wait_request(MakeDeadline make_deadline, interrupt_flag* ended_by) noexcept
      : limit{make_deadline()}, interrupt{ended_by} {}

  deadline limit;
  condition_queue* condition = nullptr;  ///< Null for the monitor's own wait set.
  interrupt_flag* interrupt;             ///< Null for a wait that cannot be interrupted.
  notify_reporter on_notify = nullptr;
  awaiter* awaits = nullptr;   ///< Null unless others test its predicate.
  bool tests_awaiters = true;  ///< False if it has only just locked, and changed nothing.
};

/// Gives the node what notifiers need to know of the wait.
inline void describe_wait(wait_node& me, const wait_request& request) noexcept {
  me.on_notify = platform::limits.observable ? request.on_notify : nullptr;
  me.awaits = request.awaits;
}

/// For the monitor's holder. Gives `timeout` after reporting a mismatched condition.
///
/// `WaitingThread` is the engine's. Its `join_wait_set()` gives up the caller's one level, or is
/// false for a mismatch. Its `await_and_reacquire()` returns with one level held, and is true if a
/// notification chose this thread.
template <class Holds, class WaitingThread>
OBJMON_OUT_OF_LINE wait_status wait(const monitor_ref& monitor, wait_request& request) noexcept {
  if (consume_interrupt(request.interrupt)) {
    return wait_status::interrupted;
  }
  context& self = current_context();
  const std::uint32_t levels = Holds::flatten(self, monitor.word);
  const followed word{&monitor.word};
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
    Holds::set_extra_levels(self, *word, levels);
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
