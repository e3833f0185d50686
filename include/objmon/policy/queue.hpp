// Queue policies with a single line of entrants.
#pragma once

#include <concepts>
#include <cstdint>

#include <objmon/core/waiter.hpp>
#include <objmon/engine/policy_concepts.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::queue {

/// A base for your own queue policy, which is `Policy` and adds `hook::arrive` and
/// `hook::patience`. It serves `entries` from the front, and treats a notified waiter as one more
/// arrival.
template <class Policy>
struct single_line {  // NOLINT(bugprone-crtp-constructor-accessibility): never instantiated
  using family = objmon::family::queue;

  template <std::convertible_to<entry_queue&> Queue>
  static notify_outcome notified(Queue&& queue, waiter& thread, notify_kind /*kind*/) noexcept {
    Policy::arrive(queue, thread);
    return notify_outcome::queued;
  }

  static waiter& pick(entry_queue& queue) noexcept { return *queue.entries.front(); }
};

/// A strict queue: threads get the lock in the order in which they queued, and nobody overtakes
/// them. It turns bias off.
struct fifo : single_line<fifo> {
  static constexpr nanoseconds patience = 0;

  static void arrive(entry_queue& queue, waiter& thread) noexcept {
    queue.entries.push_back(thread);
  }
};

/// The default. It wakes threads in order of arrival, but a running thread may take the lock first,
/// which keeps the data hot in one cache.
///
/// Once the next in line has waited a millisecond, the lock is reserved for it. The reservation is
/// a lease: a lock that nobody holds is kept from a running thread for about 100 microseconds.
/// After that the late thread is passed over, and gets its place back when it runs. For one that is
/// always late, the lease grows to a millisecond.
///
/// With the default spin policy, a thread that seldom locks does not wait behind threads that do
/// little else. It is woken out of turn, and a few such threads may go ahead of a reservation.
///
/// Sleeping waiters that are notified together are all woken by the unlock, and race for the lock.
/// With `spin::none` they are woken one at a time instead.
struct barging : fifo {
  static constexpr nanoseconds patience = millisecond;
  /// Lets an unlock wake several notified waiters at once. A derived policy does not inherit that,
  /// since it may keep its entrants elsewhere, or in an order that matters more.
  using wakes_ahead = barging;

  /// A waiter that is still awake competes for the lock at once. In line, it might have yielded its
  /// core and hold up others that are running.
  static notify_outcome notified(entry_queue& queue, waiter& thread, notify_kind kind) noexcept {
    return thread.awake ? notify_outcome::wake_now : fifo::notified(queue, thread, kind);
  }
};

/// Wakes the newest arrival, whose cache is warmest. A running thread may always take the lock
/// first, and old arrivals can starve.
struct lifo : single_line<lifo> {
  static constexpr nanoseconds patience = forever;

  static void arrive(entry_queue& queue, waiter& thread) noexcept {
    queue.entries.push_front(thread);
  }
};

/// A strict queue that serves the thread of highest scheduling priority, and equals in order of
/// arrival. The owner's priority is not raised. It turns bias off.
struct priority : single_line<priority> {
  static constexpr nanoseconds patience = 0;

  static std::int64_t ticket() noexcept { return platform::priority(); }

  static void arrive(entry_queue& queue, waiter& thread) noexcept {
    insert_by_ticket(queue.entries, thread);
  }
};

/// The kernel queues threads by priority, and raises the owner's priority to that of the most
/// urgent. `notify_one` chooses the most urgent waiter. It needs an `inheriting_port`, and cannot
/// be combined with a spin, bias or inflate policy.
struct priority_inherit : priority {};

}  // namespace objmon::queue
