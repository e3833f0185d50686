// Blocked threads, as queue policies see them, and the lists that they stand in.
#pragma once

#include <cstdint>

namespace objmon {

namespace detail {

/// Membership of one ring. A type that joins two rings derives from two of these.
template <class Node>
struct ring_link {  // NOLINT(bugprone-crtp-constructor-accessibility): it never casts down
  Node* ring_next = nullptr;
  Node* ring_previous = nullptr;
};

/// An intrusive list that is only a pointer to its front, so that its holder can be copied.
/// Every operation takes constant time.
template <class Node>
class ring {
 public:
  [[nodiscard]] bool empty() const noexcept { return front_ == nullptr; }

  /// These give null where there is no such node.
  [[nodiscard]] Node* front() const noexcept { return front_; }
  [[nodiscard]] Node* back() const noexcept {
    return empty() ? nullptr : link(*front_).ring_previous;
  }
  [[nodiscard]] Node* after(Node& node) const noexcept {
    return link(node).ring_next == front_ ? nullptr : link(node).ring_next;
  }
  [[nodiscard]] Node* before(Node& node) const noexcept {
    return &node == front_ ? nullptr : link(node).ring_previous;
  }

  void push_back(Node& node) noexcept {
    if (empty()) {
      link(node) = {&node, &node};
      front_ = &node;
    } else {
      insert_after(*back(), node);
    }
  }

  void push_front(Node& node) noexcept {
    push_back(node);
    front_ = &node;
  }

  void insert_after(Node& position, Node& node) noexcept {
    Node* next = link(position).ring_next;
    link(node) = {next, &position};
    link(*next).ring_previous = &node;
    link(position).ring_next = &node;
  }

  /// In front, if the position is null.
  void insert_after_or_in_front(Node* position, Node& node) noexcept {
    if (position == nullptr) {
      push_front(node);
    } else {
      insert_after(*position, node);
    }
  }

  void remove(Node& node) noexcept {
    const ring_link<Node> neighbours = link(node);
    link(*neighbours.ring_previous).ring_next = neighbours.ring_next;
    link(*neighbours.ring_next).ring_previous = neighbours.ring_previous;
    if (front_ == &node) {
      front_ = neighbours.ring_next == &node ? nullptr : neighbours.ring_next;
    }
  }

 private:
  static ring_link<Node>& link(Node& node) noexcept { return node; }

  Node* front_ = nullptr;
};

}  // namespace detail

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
    (arrivals.front() == &leaver ? arrivals : entries).remove(leaver);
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
