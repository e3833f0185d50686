// Where a queue policy's own state lives, and the view through which the policy reaches it.
//
// Each node of such a monitor has room for both kinds of state. The monitor's is that of the oldest
// node, which hands it on as it detaches. So the record needs no room, other monitors pay nothing,
// and a collector that moves the monitor has nothing more to do.
#pragma once

#include <cstdint>
#include <type_traits>

#include <objmon/core/process/process.hpp>
#include <objmon/core/queue/record.hpp>
#include <objmon/core/queue/wait_node.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/waiter.hpp>
#include <objmon/core/word.hpp>
#include <objmon/engine/policy_concepts.hpp>

namespace objmon {

/// For a parameter of `queue_view` that the policy has no use for.
struct no_state {};

/// What a queue policy may keep. The library makes it with `{}`, copies it, and never destroys it.
template <class State>
concept queue_state =
    std::is_trivially_copyable_v<State> && std::is_nothrow_default_constructible_v<State>;

namespace detail {

template <class QueueState, class WaiterState>
struct policy_state {
  struct of_monitor {
    QueueState state{};
    const context* last_owner = nullptr;
  };

  of_monitor hosted;
  WaiterState own{};
};

/// The state comes first, away from the line that the thread polls.
template <class QueueState, class WaiterState>
struct stateful_node : policy_state<QueueState, WaiterState>, wait_node {
  static_assert(queue_state<QueueState> && queue_state<WaiterState>,
                "objmon: the states of a queue_view must be trivially copyable, and have a default "
                "constructor that does not throw");

  using wait_node::wait_node;

  [[nodiscard]] static stateful_node& host_in(const record& inflated) noexcept {
    return static_cast<stateful_node&>(*inflated.nodes.front());
  }

  /// Before it detaches. The node may come back, and be the first of a new record.
  void hand_on_state(const record& inflated) noexcept {
    if (inflated.nodes.front() != this) {
      return;
    }
    if (wait_node* heir = inflated.nodes.after(*this)) {
      static_cast<stateful_node&>(*heir).hosted = this->hosted;
    }
    this->hosted = {};
  }
};

/// The holder or, failing that, the thread whose unlock has been asked to wake a successor.
[[nodiscard]] inline const context* latest_owner(const record& inflated) noexcept {
  const word_value seen = inflated.word->load();
  return seen.is(tag::free) ? inflated.waker : process().contexts.find(seen.owner());
}

}  // namespace detail

/// What the hooks of a queue policy with a `hook::view` get in place of an `entry_queue`. It lasts
/// for one call.
///
/// Each monitor has one `QueueState`. It is new when the first thread blocks on the monitor, lasts
/// until no thread is queued or waiting, and survives `move_to`.
///
/// Each thread has a `WaiterState` for one lock or one wait. It is made on that thread, with no
/// internal lock held, so its initializers may read the thread's own data.
template <class QueueState = no_state, class WaiterState = no_state>
class queue_view {
  using node = detail::stateful_node<QueueState, WaiterState>;

 public:
  /// The library makes it. `owner` is null unless there is news of one.
  queue_view(detail::record& inflated, const detail::context* owner) noexcept
      : entries{inflated.entrants.entries},
        arrivals{inflated.entrants.arrivals},
        state{node::host_in(inflated).hosted.state},
        record_{inflated},
        last_owner_{node::host_in(inflated).hosted.last_owner} {
    if (owner != nullptr) {
      last_owner_ = owner;
    }
  }

  /// As in `entry_queue`.
  waiter_list& entries;
  /// As in `entry_queue`.
  waiter_list& arrivals;
  /// The policy's state for this monitor.
  QueueState& state;

  /// The policy's state for that thread.
  [[nodiscard]] static WaiterState& state_of(waiter& thread) noexcept {
    return static_cast<node&>(thread).own;
  }

  /// That thread's `context_handle::id`.
  [[nodiscard]] static std::uint32_t id_of(const waiter& thread) noexcept {
    return static_cast<const node&>(thread).self.id;
  }

  /// The monitor's present address.
  [[nodiscard]] const void* monitor() const noexcept { return record_.word; }

  /// The id of the thread that holds the monitor or, while it is free, of the last that the queue
  /// saw hold it. That misses a thread which came and went between two hooks, and is zero if the
  /// queue has seen none.
  [[nodiscard]] std::uint32_t last_owner() const noexcept {
    return last_owner_ != nullptr ? last_owner_->id : 0;
  }

  /// Whether that thread is running this hook, as it is when its unlock calls `hook::pick`. The
  /// hook may then read the thread's own data.
  [[nodiscard]] bool runs_on_last_owner() const noexcept {
    return last_owner_ == &detail::current_context();
  }

  /// For hooks and helpers that need only the lists.
  // NOLINTNEXTLINE(google-explicit-constructor): inherited hooks take it with no cast
  operator entry_queue&() const noexcept { return record_.entrants; }

 private:
  detail::record& record_;
  const detail::context*& last_owner_;
};

namespace detail {

template <class QueueState, class WaiterState>
struct view_traits<queue_view<QueueState, WaiterState>> {
  static constexpr bool is_view = true;
  using node = stateful_node<QueueState, WaiterState>;

  [[nodiscard]] static queue_view<QueueState, WaiterState> show(record& inflated) noexcept {
    return {inflated, latest_owner(inflated)};
  }
};

}  // namespace detail
}  // namespace objmon
