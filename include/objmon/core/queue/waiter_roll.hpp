// On a microcontroller, the waiters of all monitors with priority inheritance are in one list.
//
// Such a monitor needs no record: the port queues its entrants, and there are too few tasks for a
// table to pay. That halves the code, the stack and the time of a wait. An entry changes under the
// roll's lock:
//
//   entry       then
//   listed      a notifier strikes it off and unparks its task, or the task times out or is
//               interrupted, and strikes it off itself
//   struck off  the task locks the monitor again
#pragma once

#include <cstdint>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/waiter.hpp>
#include <objmon/core/word.hpp>
#include <objmon/platform/inheritance.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/util/published.hpp>
#include <objmon/util/ring.hpp>

namespace objmon::detail {

/// Observers, safepoints, fibers and forks all need records.
inline constexpr bool has_waiter_roll = inheriting_port<platform> && interruptible_port<platform> &&
                                        !forking_port<platform> && platform::limits.buckets == 1 &&
                                        !platform::limits.observable &&
                                        !platform::limits.runtimes && !platform::limits.fibers;

struct awaiter;

/// It lives on the waiter's stack, until that has the monitor again.
struct roll_entry : ring_link<roll_entry> {
  context& self;
  lock_word& word;
  const void* wait_set;  ///< The address of a condition, or else of the word.
  awaiter* awaits;
  int priority;
  /// Not read from the task's activity, which a lock in the deadline's clock would overwrite.
  published<std::uint32_t> is_struck_off{};
};

/// Holds the roll's lock for a scope. The most urgent waiter is in front, and then the oldest.
template <class Port = platform>
class locked_roll {
 public:
  OBJMON_INLINE locked_roll() noexcept { lock.lock(); }
  locked_roll(const locked_roll&) = delete;
  locked_roll& operator=(const locked_roll&) = delete;
  OBJMON_INLINE ~locked_roll() { lock.unlock(); }

  /// These give null at the end.
  [[nodiscard]] roll_entry* front() const noexcept { return entries.front(); }
  [[nodiscard]] roll_entry* after(roll_entry& entry) const noexcept { return entries.after(entry); }

  /// False if the wait set's waiters use another monitor.
  [[nodiscard]] bool try_add(roll_entry& entry) const noexcept {
    roll_entry* ahead = nullptr;
    for (roll_entry* each = front(); each != nullptr; each = after(*each)) {
      if (each->wait_set == entry.wait_set && &each->word != &entry.word) {
        return false;
      }
      ahead = each->priority >= entry.priority ? each : ahead;
    }
    entries.insert_after_or_in_front(ahead, entry);
    count_awaiter(entry, 1);
    return true;
  }

  OBJMON_OUT_OF_LINE static void strike_off(roll_entry& entry) noexcept {
    entries.remove(entry);
    entry.is_struck_off.set(1);
    count_awaiter(entry, -1);
    entry.self.set_activity(activity::entering, &entry.word);
  }

 private:
  static void count_awaiter(const roll_entry& entry, int change) noexcept {
    if (entry.awaits != nullptr) {
      published<std::uint32_t>& count = inheriting_bucket_for(&entry.word).awaiters;
      count.set(count.get() + static_cast<std::uint32_t>(change));
    }
  }

  static constinit inline ring<roll_entry> entries{};
  static constinit inline typename Port::lock lock{};
};

/// Whether the wait set has waiters on the roll.
template <class Port = platform>
[[nodiscard]] OBJMON_INLINE bool is_on_roll([[maybe_unused]] const void* wait_set) noexcept {
  if constexpr (has_waiter_roll) {
    const locked_roll<Port> roll;
    for (roll_entry* each = roll.front(); each != nullptr; each = roll.after(*each)) {
      if (each->wait_set == wait_set) {
        return true;
      }
    }
  }
  return false;
}

/// Returns how many waiters it chose. It uses only the wait set's address.
template <class Port = platform>
OBJMON_OUT_OF_LINE std::uint32_t notify_on_roll(const void* wait_set, notify_kind kind) noexcept {
  const locked_roll<Port> roll;
  std::uint32_t chosen = 0;
  for (roll_entry* each = roll.front(); each != nullptr;) {
    roll_entry* next = roll.after(*each);
    if (each->wait_set == wait_set) {
      context& thread = each->self;
      roll.strike_off(*each);
      thread.parker.unpark();
      ++chosen;
      next = kind == notify_kind::all ? next : nullptr;
    }
    each = next;
  }
  return chosen;
}

}  // namespace objmon::detail
