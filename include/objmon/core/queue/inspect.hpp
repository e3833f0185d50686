// What state a monitor is in. Unless the caller holds it or the world is stopped, that may change
// before the answer arrives.
#pragma once

#include <cstdint>

#include <objmon/core/queue/locked_record.hpp>
#include <objmon/core/queue/record.hpp>
#include <objmon/core/queue/wait_node.hpp>
#include <objmon/core/word.hpp>

namespace objmon {

/// How a monitor is being used, as `basic_object_monitor::state` reports it.
enum class lock_state : std::uint8_t {
  /// Nobody holds it or is blocked on it, and it has no bias.
  unlocked,
  /// One thread may lock it with no atomic operation. That thread may or may not hold it now.
  biased,
  /// It is held, and nobody is queued or waiting.
  thin,
  /// Threads are queued or waiting. It may or may not be held.
  inflated,
};

/// How many threads are blocked on a monitor, as `basic_object_monitor::queued` reports it.
struct queue_lengths {
  std::uint32_t entrants = 0;  ///< Queued for the lock, notified waiters included.
  std::uint32_t waiters = 0;   ///< Awaiting a notification, from the monitor or a condition.
};

namespace detail {

[[nodiscard]] inline inflation_cause cause_of_inflation(bucket& home,
                                                        const lock_word& word) noexcept {
  const locked_record inflated{home, &word};
  return inflated.exists() ? inflated->cause : inflation_cause::none;
}

[[nodiscard]] inline queue_lengths count_nodes(bucket& home, const lock_word& word) noexcept {
  queue_lengths lengths;
  const locked_record inflated{home, &word};
  wait_node* each = inflated.exists() ? inflated->nodes.front() : nullptr;
  for (; each != nullptr; each = inflated->nodes.after(*each)) {
    if (each->where == wait_node::place::wait_set) {
      ++lengths.waiters;
    } else if (each->where == wait_node::place::entry_queue || each->discipline.inherits ||
               each == inflated->draining) {
      ++lengths.entrants;
    }
  }
  return lengths;
}

}  // namespace detail
}  // namespace objmon
