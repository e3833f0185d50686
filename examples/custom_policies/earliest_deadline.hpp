// A queue discipline for threads that have to finish by a certain frame.
#pragma once

#include <cstdint>

#include <objmon/objmon.hpp>

/// Serves the thread whose work is due first, and equals in order of arrival.
struct earliest_deadline : objmon::queue::single_line<earliest_deadline> {
  /// Each thread sets its own before it locks.
  static inline thread_local std::int64_t due_frame = 0;

  /// Nobody overtakes the queue.
  static constexpr objmon::nanoseconds patience = 0;

  static std::int64_t ticket() noexcept { return due_frame; }

  static void arrive(objmon::entry_queue& queue, objmon::waiter& thread) noexcept {
    queue.entries.push_back(thread);
  }

  static objmon::waiter& pick(objmon::entry_queue& queue) noexcept {
    objmon::waiter* first_due = queue.entries.front();
    for (objmon::waiter* each = first_due; each != nullptr; each = queue.entries.after(*each)) {
      if (each->ticket < first_due->ticket) {
        first_due = each;
      }
    }
    return *first_due;
  }
};
