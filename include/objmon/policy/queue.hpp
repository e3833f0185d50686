// Queue policies with a single line of entrants.
#pragma once

#include <cstdint>

#include <objmon/core/policy_concepts.hpp>
#include <objmon/core/waiter.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::queue {

/// A base for policies that serve `entries` from the front, and treat a notified waiter as one
/// more arrival. `Policy` adds `arrive` and `patience`.
template <class Policy>
struct single_line {  // NOLINT(bugprone-crtp-constructor-accessibility): never instantiated
  using family = objmon::family::queue;

  static notify_outcome notified(entry_queue& queue, waiter& thread,
                                 notify_kind /*kind*/) noexcept {
    Policy::arrive(queue, thread);
    return notify_outcome::queued;
  }

  static waiter& pick(entry_queue& queue) noexcept { return *queue.entries.front(); }
};

/// Nobody overtakes a queued thread.
struct fifo : single_line<fifo> {
  static constexpr nanoseconds patience = 0;

  static void arrive(entry_queue& queue, waiter& thread) noexcept {
    queue.entries.push_back(thread);
  }
};

/// Wakes in order of arrival. A running thread may take the lock first, which keeps it hot in one
/// cache, until the next in line has waited a millisecond.
struct barging : fifo {
  static constexpr nanoseconds patience = millisecond;
  /// Not inherited: a policy that builds on this one may keep its entrants elsewhere, or in an
  /// order that matters more.
  using wakes_ahead = barging;

  /// In line, a waiter that has yielded its core would hold up others that are running.
  static notify_outcome notified(entry_queue& queue, waiter& thread, notify_kind kind) noexcept {
    return thread.awake ? notify_outcome::wake_now : fifo::notified(queue, thread, kind);
  }
};

/// Wakes the newest arrival, whose cache is warmest. Older ones can starve.
struct lifo : single_line<lifo> {
  static constexpr nanoseconds patience = forever;

  static void arrive(entry_queue& queue, waiter& thread) noexcept {
    queue.entries.push_front(thread);
  }
};

/// Serves the thread of highest scheduling priority, and equals in order of arrival. Nobody
/// overtakes the queue without joining it. The owner's priority is not raised.
struct priority : single_line<priority> {
  static constexpr nanoseconds patience = 0;

  static std::int64_t ticket() noexcept { return platform::priority(); }

  static void arrive(entry_queue& queue, waiter& thread) noexcept {
    insert_by_ticket(queue.entries, thread);
  }
};

/// The kernel queues entrants by priority, and raises the owner to that of the most urgent.
/// `notify_one` chooses the most urgent waiter. It needs a port with such a kernel, and admits no
/// spinning, bias or inflate policy.
struct priority_inherit : priority {};

}  // namespace objmon::queue
