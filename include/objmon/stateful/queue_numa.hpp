// A queue that keeps a monitor on one NUMA node for a batch of holds.
#pragma once

#include <cstdint>

#include <objmon/core/waiter.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/policy/queue.hpp>
#include <objmon/stateful/queue_view.hpp>

namespace objmon {

/// The NUMA node on which the caller is running, or zero unless the port is a `numa_port`.
template <class Port = platform>
[[nodiscard]] std::uint32_t current_numa_node() noexcept {
  if constexpr (numa_port<Port>) {
    return Port::numa_node();
  } else {
    return 0;
  }
}

namespace queue {

/// Serves the threads on the last owner's NUMA node first, so that the lock and its data seldom
/// cross to another socket. After `Batch` threads have gone ahead of the one that has waited
/// longest, that one is served, and its node has the next batch. So a thread that finds `n` others
/// queued waits for at most `(n + 1) * (Batch + 1)` holds by queued threads. On one node the order
/// is `fifo`'s.
///
/// `Patience` is its `hook::patience`. Running threads of any node may overtake for that long.
/// With zero the queue is strict, which turns bias off and is far slower on many cores. A
/// `Topology` with a `numa_node` of its own can group threads in another way, such as by the cache
/// that they share.
template <std::uint32_t Batch = 64, nanoseconds Patience = millisecond, class Topology = platform>
class numa : public single_line<numa<Batch, Patience, Topology>> {
  struct cohort {
    std::uint32_t node = 0;   ///< That of the last thread to be picked.
    std::uint32_t batch = 0;  ///< How many have gone ahead of those that are set aside.
  };

  struct member {
    std::uint32_t node = current_numa_node<Topology>();
    bool was_picked = false;
  };

 public:
  static constexpr void check_parameters() noexcept {
    static_assert(Patience < forever,
                  "objmon: queue::numa<Batch, Patience> needs a Patience short of forever, or "
                  "threads could starve");
  }

  /// The line is `entries`. Threads that others have gone ahead of are set aside in `arrivals`.
  using view = queue_view<cohort, member>;

  static constexpr nanoseconds patience = Patience;

  static void arrive(view& queue, waiter& thread) noexcept {
    if (view::state_of(thread).was_picked) {
      queue.entries.push_front(thread);
    } else {
      queue.entries.push_back(thread);
    }
  }

  static waiter& pick(view& queue) noexcept {
    // A thread keeps its turn even if it has lost the lock to a newcomer.
    if (waiter* first = queue.entries.front(); first && view::state_of(*first).was_picked) {
      return *first;
    }
    if (queue.state.batch >= Batch || !try_bring_neighbour_forward(queue)) {
      end_batch(queue);
    }
    queue.state.batch = queue.arrivals.empty() ? 0 : queue.state.batch + 1;
    waiter& next = *queue.entries.front();
    view::state_of(next).was_picked = true;
    queue.state.node = view::state_of(next).node;
    return next;
  }

 private:
  /// Those that it sets aside are not looked at again in this batch.
  static bool try_bring_neighbour_forward(view& queue) noexcept {
    const std::uint32_t home =
        queue.runs_on_last_owner() ? current_numa_node<Topology>() : queue.state.node;
    while (waiter* first = queue.entries.front()) {
      if (view::state_of(*first).node == home) {
        return true;
      }
      queue.entries.remove(*first);
      queue.arrivals.push_back(*first);
    }
    return false;
  }

  static void end_batch(view& queue) noexcept {
    while (waiter* last = queue.arrivals.back()) {
      queue.arrivals.remove(*last);
      queue.entries.push_front(*last);
    }
  }
};

}  // namespace queue
}  // namespace objmon
