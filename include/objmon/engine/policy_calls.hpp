// Calls the hooks that have more than one form, in the form that the policy has chosen.
#pragma once

#include <cstdint>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/queue/record.hpp>
#include <objmon/core/queue/wait_node.hpp>
#include <objmon/core/word.hpp>
#include <objmon/engine/policy_concepts.hpp>

namespace objmon::detail {

/// Every node of a monitor with that queue policy has this type.
template <class Queue>
using node_for = typename view_traits<queue_seen_by<Queue>>::node;

/// The first argument of the policy's hooks.
template <class Queue>
[[nodiscard]] OBJMON_INLINE decltype(auto) show_queue(record& inflated) noexcept {
  if constexpr (hook::view<Queue>) {
    return view_traits<typename Queue::view>::show(inflated);
  } else {
    return (inflated.entrants);
  }
}

template <class Queue>
OBJMON_INLINE void call_arrive(record& inflated, waiter& thread) noexcept {
  auto&& queue = show_queue<Queue>(inflated);
  Queue::arrive(queue, thread);
}

template <class Queue>
notify_outcome call_notified(record& inflated, waiter& thread, notify_kind kind) noexcept {
  auto&& queue = show_queue<Queue>(inflated);
  return Queue::notified(queue, thread, kind);
}

template <class Queue>
waiter& call_pick(record& inflated) noexcept {
  auto&& queue = show_queue<Queue>(inflated);
  return Queue::pick(queue);
}

/// For an entrant that is out of the lists for good, before its successor is picked.
template <class Queue>
OBJMON_INLINE void call_left(record& inflated, waiter& thread, bool has_lock) noexcept {
  [[maybe_unused]] auto&& queue = show_queue<Queue>(inflated);  // It takes note of the new owner.
  if constexpr (hook::left<Queue>) {
    Queue::left(queue, thread, has_lock);
  }
}

/// Defined in stateful/monitor_history.hpp. The parameter only puts off the need for that.
template <class User>
struct history_keeper;

template <class Algorithm>
inline constexpr bool keeps_history =
    inflates_by_history<typename Algorithm::inflate> || biases_by_history<typename Algorithm::bias>;

template <class Inflate>
[[nodiscard]] OBJMON_INLINE bool call_should_inflate(contention so_far,
                                                     const lock_word* word) noexcept {
  if constexpr (inflates_by_history<Inflate>) {
    return Inflate::should_inflate(so_far, history_keeper<Inflate>::read(word));
  } else {
    return Inflate::should_inflate(so_far);
  }
}

template <class Bias>
[[nodiscard]] OBJMON_INLINE bias_move call_on_acquire(std::uint32_t streak,
                                                      const lock_word* word) noexcept {
  if constexpr (biases_by_history<Bias>) {
    return Bias::on_acquire(streak, history_keeper<Bias>::read(word));
  } else {
    return Bias::on_acquire(streak);
  }
}

}  // namespace objmon::detail
