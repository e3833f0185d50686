// HotSpot's two-list entry queue.
#pragma once

#include <objmon/core/waiter.hpp>
#include <objmon/engine/policy_concepts.hpp>
#include <objmon/platform/time.hpp>

namespace objmon::queue {

/// HotSpot's queue. Newcomers go on a stack of arrivals, and an unlock wakes the front of a second
/// list, the entry list. A running thread may always take the lock first. The parameters have
/// HotSpot's numbers and defaults.
///
/// | Number | `QMode`: arrivals join the entry list | `NotifyPolicy`: a notified waiter goes |
/// |---|---|---|
/// | 0 | When it is empty, newest first | To the front of the entry list |
/// | 1 | When it is empty, oldest first | To the back of the entry list |
/// | 2 | Never: the newest is woken directly | On top of the stack |
/// | 3 | At every wake-up, behind those in it | To the bottom of the stack |
/// | 4 | At every wake-up, ahead of those in it | Nowhere: it is woken at once |
template <int QMode = 0, int NotifyPolicy = 2>
struct hotspot {
  static constexpr void check_parameters() noexcept {
    static_assert(0 <= QMode && QMode <= 4 && 0 <= NotifyPolicy && NotifyPolicy <= 4,
                  "objmon: queue::hotspot<QMode, NotifyPolicy> takes numbers from 0 to 4");
  }

  using family = objmon::family::queue;

  static constexpr nanoseconds patience = forever;

  static void arrive(entry_queue& queue, waiter& thread) noexcept {
    queue.arrivals.push_front(thread);
  }

  static notify_outcome notified(entry_queue& queue, waiter& thread, notify_kind kind) noexcept {
    if (NotifyPolicy == 4) {
      return notify_outcome::wake_now;
    }
    const bool skips_stack = NotifyPolicy == 2 && kind == notify_kind::one && queue.entries.empty();
    waiter_list& list = NotifyPolicy < 2 || skips_stack ? queue.entries : queue.arrivals;
    if (NotifyPolicy % 2 == 0) {
      list.push_front(thread);
    } else {
      list.push_back(thread);
    }
    return notify_outcome::queued;
  }

  static waiter& pick(entry_queue& queue) noexcept {
    if (QMode == 2 && !queue.arrivals.empty()) {
      return *queue.arrivals.front();
    }
    if (QMode >= 3 || queue.entries.empty()) {
      drain_arrivals(queue);
    }
    return *queue.entries.front();
  }

 private:
  static void drain_arrivals(entry_queue& queue) noexcept {
    constexpr bool oldest_first = QMode == 1 || QMode == 4;
    while (waiter* moved = oldest_first ? queue.arrivals.back() : queue.arrivals.front()) {
      queue.arrivals.remove(*moved);
      if (QMode == 4) {
        queue.entries.push_front(*moved);
      } else {
        queue.entries.push_back(*moved);
      }
    }
  }
};

}  // namespace objmon::queue
