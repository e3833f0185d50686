// What state a monitor is in. Unless the caller holds it or the world is stopped, that may change
// before the answer arrives.
#pragma once

#include <cstdint>

#include <objmon/core/locked_record.hpp>
#include <objmon/core/owner.hpp>
#include <objmon/core/record.hpp>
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

[[nodiscard]] inline inflation_cause cause_of_inflation(const lock_word& word) noexcept {
  const locked_record inflated{&word};
  return inflated.exists() ? inflated->cause : inflation_cause::none;
}

[[nodiscard]] inline lock_state state_of_word(const lock_word& word) noexcept {
  const word_value seen = word.load();
  if (seen.is(tag::free)) {
    return lock_state::unlocked;
  }
  return seen.is(tag::thin) ? lock_state::thin : lock_state::biased;
}

[[nodiscard]] inline queue_lengths count_visitors(const lock_word& word) noexcept {
  queue_lengths lengths;
  const locked_record inflated{&word};
  visitor* each = inflated.exists() ? inflated->visitors.front() : nullptr;
  for (; each != nullptr; each = inflated->visitors.after(*each)) {
    lengths.entrants += each->where == visitor::place::entry_queue ? 1 : 0;
    lengths.waiters += each->where == visitor::place::wait_set ? 1 : 0;
  }
  return lengths;
}

/// Whether anything depends on the monitor's address: a hold, or a blocked thread.
[[nodiscard]] inline bool is_in_use(const lock_word& word) noexcept {
  const word_value seen = word.load();
  if (seen.is(tag::thin) || has_visitors(word)) {
    return true;
  }
  return !seen.is(tag::free) && owner_of(word, seen).slot_for(&word).shows(&word);
}

}  // namespace detail
}  // namespace objmon
