// Blocked threads, as queue policies see them, and the lists that they stand in.
#pragma once

#include <cstdint>

#include <objmon/util/ring.hpp>

namespace objmon {

/// A thread that wants a monitor, as a queue policy sees it. Keep no pointer to one between calls.
struct waiter : detail::ring_link<waiter> {
  /// What the queue policy's `hook::ticket` returned on that thread, or zero without that hook.
  std::int64_t ticket = 0;
  /// For `hook::notified`: the thread is still spinning, or is a fiber, so waking it is cheap.
  bool awake = false;
};

/// A list of waiters. It has `empty()`, `front()`, `back()`, `after(thread)`, `before(thread)`,
/// `push_front(thread)`, `push_back(thread)`, `insert_after(position, thread)` and
/// `remove(thread)`, which all take constant time. They take waiters by reference. The four that
/// find a waiter return a pointer, which is null if there is none.
using waiter_list = detail::ring<waiter>;

/// Inserts the thread so that the highest ticket is in front, and equals are in order of arrival.
inline void insert_by_ticket(waiter_list& list, waiter& thread) noexcept {
  waiter* ahead = list.back();
  while (ahead != nullptr && ahead->ticket < thread.ticket) {
    ahead = list.before(*ahead);
  }
  list.insert_after_or_in_front(ahead, thread);
}

/// The threads that are queued for one monitor. The queue policy arranges them in either list as it
/// likes. Its hooks may reorder them and move them between the lists, but must never drop one.
///
/// The library removes a thread from anywhere in either list when it gets the lock, times out,
/// stops for a safepoint or is passed over. In the last two cases it comes back through
/// `hook::arrive`. If `arrivals` is then empty, the library moves it up past later arrivals with an
/// equal ticket, so that it keeps its place.
struct entry_queue {
  /// The main line. A policy that needs only one list uses this one.
  waiter_list entries;
  /// A second list, for a policy that keeps newcomers apart.
  waiter_list arrivals;

  /// Whether both lists are empty.
  [[nodiscard]] bool empty() const noexcept { return entries.empty() && arrivals.empty(); }

  /// Removes a thread from whichever list it is in.
  void remove(waiter& leaver) noexcept {
    // A ring needs to know only when it loses its front.
    waiter_list& list = arrivals.front() == &leaver ? arrivals : entries;
    list.remove(leaver);
  }
};

/// Which call has notified a waiter: `one` for `notify_one`, and `all` for `notify_all`.
enum class notify_kind : std::uint8_t { one, all };

/// What a queue policy did with a notified waiter.
enum class notify_outcome : std::uint8_t {
  queued,    ///< It is in the entry queue.
  wake_now,  ///< It is in no list: wake it, to compete as a newcomer.
};

}  // namespace objmon
