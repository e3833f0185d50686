// An inflated monitor's queues.
#pragma once

#include <cstdint>

#include <objmon/core/thread/context.hpp>
#include <objmon/core/waiter.hpp>
#include <objmon/core/word.hpp>
#include <objmon/util/ring.hpp>

namespace objmon {

/// Why a monitor is inflated, as `basic_object_monitor::inflated_by` reports it.
enum class inflation_cause : std::uint8_t {
  none,        ///< The monitor is not inflated.
  contention,  ///< A thread had to queue for it.
  wait,        ///< A thread waited on it, or on a condition with it.
  policy,      ///< Its inflate policy keeps it inflated.
};

namespace detail {

struct wait_node;

/// An entrant that sleeps with no timer, and so would not notice a successor that cannot run. A
/// visitor that wants to be woken out of turn is listed as one too.
struct untimed_sleeper : ring_link<untimed_sleeper> {
  bool is_untimed = false;
  bool was_in_group = false;  ///< When it was notified.
};

/// When the last few successors were woken. Times are modulo 2^32, which is four seconds.
struct succession_pace {
  std::uint32_t last_woken = 0;
  std::uint32_t turn = 0;  ///< The time between the last two.
  bool has_begun = false;

  void count(nanoseconds now) noexcept {
    turn = has_begun ? since_last(now) : 0;
    last_woken = static_cast<std::uint32_t>(now);
    has_begun = true;
  }

  [[nodiscard]] std::uint32_t since_last(nanoseconds now) const noexcept {
    return static_cast<std::uint32_t>(now) - last_woken;
  }
};

/// Exists while a thread is blocked on the monitor. Guarded by its bucket's lock.
///
/// Whenever `entrants` is not empty, `successor` or `waker` is set: somebody has been woken to try
/// for the lock, or some holder's unlock has been asked to wake somebody.
struct record {
  lock_word* word = nullptr;
  record* next_in_bucket = nullptr;
  ring<wait_node> nodes;
  waiter_list wait_set;
  inflation_cause cause = inflation_cause::none;
  bool has_renewed_lease = false;  ///< For a late successor, since the last release.
  std::uint16_t node_count = 0;    ///< Contexts have 16-bit ids.
  std::uint16_t awaiters = 0;      ///< How many of the nodes have a predicate for others to test.

  // The rest is for the tiered engine. The kernel queues the entrants of the other.
  std::uint32_t arrivals = 0;  ///< Numbers the entrants. It wraps.
  entry_queue entrants;
  wait_node* successor = nullptr;  ///< The one entrant that must try for the lock.
  wait_node* starving = nullptr;   ///< An entrant out of patience, for whom the lock is reserved.
  wait_node* deputy = nullptr;     ///< An entrant that checks soon whether the successor has run.
  context* waker = nullptr;        ///< The holder in whose slot the wake request is counted.
  wait_node* confirmer = nullptr;  ///< The entrant that must find out if that request was missed.
  wait_node* draining = nullptr;   ///< The holder, if it is asleep until the readers have left.
  ring<untimed_sleeper> untimed;   ///< They are all woken along with the next successor.
  succession_pace pace;
};

}  // namespace detail

}  // namespace objmon
