// The observe policy, and the events that observers receive.
#pragma once

#include <concepts>
#include <cstdint>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/queue/record.hpp>
#include <objmon/core/waiter.hpp>
#include <objmon/engine/tiered/wait.hpp>
#include <objmon/platform/time.hpp>

namespace objmon {

namespace family {
/// The family of policies that say who is told of a monitor's events.
struct observe;
}  // namespace family

/// The events that an `observer` can receive. Each arrives on the thread that caused it, with no
/// internal lock held and the thread in no queue. Each has the address of its `monitor`, which is
/// only an identity: it may point to freed memory.
namespace lock_event {

/// The caller has gained the monitor, by locking or at the end of a wait. A further level of
/// recursion raises no event.
struct acquired {
  const void* monitor;
};

/// The caller is about to give the monitor up altogether, by unlocking or waiting.
struct releasing {
  const void* monitor;
};

/// A lock or timed lock has found the monitor taken, and is about to spin or block.
struct contended_enter {
  const void* monitor;
  /// The id of the context that holds the monitor, or zero if that has just left.
  std::uint32_t owner;
  /// Whether the lock has a time limit.
  bool timed;
};

/// The attempt that raised `contended_enter` has ended.
struct contended_entered {
  const void* monitor;
  std::uint32_t owner;  ///< As in `contended_enter`.
  /// How long the attempt took.
  nanoseconds time_lost;
  /// Whether it ended without the monitor.
  bool timed_out;
};

/// A lock or timed lock has spun in vain, and is about to sleep. This is JVMTI's
/// `MonitorContendedEnter`. The thread's status is `blocked_on_entry`, and the monitor is `in_use`
/// and lists it as an entrant, but it is in no queue yet and holds nobody up. So the observer may
/// reach a safepoint, and the monitor may move meanwhile. The end of a wait raises no such event.
struct blocked {
  const void* monitor;
  std::uint32_t owner;  ///< As in `contended_enter`.
};

/// The attempt that raised `blocked` has ended. This is JVMTI's `MonitorContendedEntered`, and its
/// observer may reach a safepoint too.
struct unblocked {
  const void* monitor;
  /// Whether it ended without the monitor.
  bool timed_out;
};

/// An unlock has released the monitor and woken a queued thread.
struct contended_exit {
  const void* monitor;
};

/// The caller is about to wait, on the monitor or on a `condition` with it. It still holds it.
struct wait {
  const void* monitor;
  /// Whether the wait has a time limit.
  bool timed;
};

/// A wait has ended, and the caller holds the monitor again.
struct waited {
  const void* monitor;
  /// How it ended.
  wait_status status;
  /// How long it took.
  nanoseconds duration;
};

/// A notification, by the monitor or by a `condition`, has found waiters. One that finds none
/// raises no event.
struct notify {
  const void* monitor;
  /// Whether it was `notify_one` or `notify_all`.
  notify_kind kind;
  /// How many threads it chose.
  std::uint32_t waiters;
};

/// The monitor has inflated. This is reported once the lock or wait that caused it is over, and so
/// are deflation, the events of bias, and `effort`.
struct inflate {
  const void* monitor;
  /// Why it inflated.
  inflation_cause cause;
};

/// The last blocked thread has left the monitor, which is thin again.
struct deflate {
  const void* monitor;
};

/// The monitor has been biased to the caller.
struct bias_granted {
  const void* monitor;
};

/// The caller has taken the monitor's bias away.
struct bias_revoked {
  const void* monitor;
};

/// A revocation on this monitor has made many biases expire: all of its class with `bias::eager`,
/// and all of its owner's with `bias::earned`.
struct bulk_rebias {
  const void* monitor;
};

/// A revocation on this monitor has ended bias for its class.
struct bulk_revoke {
  const void* monitor;
};

/// The caller has moved the monitor with `move_to`. Later events have the new address, also those
/// that end a hold, a wait or a contended lock which began at the old one.
struct moved {
  const void* monitor;
  /// The old address.
  const void* from;
};

/// What a lock or a wait cost. At least one of the numbers is not zero.
struct effort {
  const void* monitor;
  /// Spins that got what they were waiting for.
  std::uint32_t successful_spins;
  /// Spins that did not.
  std::uint32_t failed_spins;
  /// Times that the thread went to sleep.
  std::uint32_t parks;
  /// Times that it was woken to take the lock, and did not get it.
  std::uint32_t futile_wakeups;
  /// Heavy fences that it ran.
  std::uint32_t heavy_fences;
};

}  // namespace lock_event

class profiler;

namespace detail {

template <class Observer, class Event>
concept observes = requires(const Event& happened) { Observer::on(happened); };

template <class Observer, class... Events>
concept observes_any = (observes<Observer, Events> || ...);

template <class Observer>
concept observes_tally =
    observes_any<Observer, lock_event::contended_exit, lock_event::inflate, lock_event::deflate,
                 lock_event::bias_granted, lock_event::bias_revoked, lock_event::bulk_rebias,
                 lock_event::bulk_revoke, lock_event::effort>;

/// Specialized for an observer that can be switched off, to spare it the work of raising events.
template <class Observer>
struct attention {
  OBJMON_INLINE static bool is_paid() noexcept { return true; }
};

}  // namespace detail

/// A type with a `static void on(const Event&)` for each type of `lock_event` that it wants.
///
/// It runs on the thread that caused the event, with no internal lock held. It must not throw. It
/// may sleep and take locks, and monitors that it uses raise no events meanwhile.
///
/// On a monitor that a garbage collector may move, a mutator's observer may reach a safepoint only
/// in `lock_event::blocked` and `lock_event::unblocked`. For the other events, its own locks should
/// be `safepoint_check::never`.
template <class Observer>
concept observer =
    std::same_as<Observer, profiler> || detail::observes_tally<Observer> ||
    detail::observes_any<Observer, lock_event::acquired, lock_event::releasing,
                         lock_event::contended_enter, lock_event::contended_entered,
                         lock_event::wait, lock_event::waited, lock_event::notify,
                         lock_event::moved, lock_event::blocked, lock_event::unblocked>;

/// The policy that sends a monitor's events to each `observer`, in the order given. It adds no
/// bytes, and an event that no observer wants costs nothing. Only `lock_event::acquired`,
/// `lock_event::releasing` and the `profiler` add instructions to an uncontended lock.
template <observer... Observers>
struct observe {
  using family = objmon::family::observe;

  /// Whether any observer wants any of these events.
  template <class... Events>
  static constexpr bool wants = (detail::observes_any<Observers, Events...> || ...);
  /// Whether any observer wants an event that is reported after its lock or wait is over.
  static constexpr bool wants_counts = (detail::observes_tally<Observers> || ...);
  /// Whether there are no observers.
  static constexpr bool is_empty = sizeof...(Observers) == 0;

  /// Whether any observer wants this event and is switched on.
  template <class Event>
  OBJMON_INLINE static bool wants_now() noexcept {
    return ((detail::observes<Observers, Event> && detail::attention<Observers>::is_paid()) || ...);
  }

  /// Passes the event to each observer that wants it.
  template <class Event>
  static void deliver([[maybe_unused]] const Event& happened) noexcept {
    (deliver_to<Observers>(happened), ...);
  }

 private:
  template <class Observer, class Event>
  static void deliver_to([[maybe_unused]] const Event& happened) noexcept {
    if constexpr (detail::observes<Observer, Event>) {
      Observer::on(happened);
    }
  }
};

}  // namespace objmon
