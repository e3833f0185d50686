// The observe policy, and the events that observers receive.
#pragma once

#include <cstdint>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/record.hpp>
#include <objmon/core/wait.hpp>
#include <objmon/core/waiter.hpp>
#include <objmon/platform/time.hpp>

namespace objmon {

namespace family {
struct observe;
}

/// Each event reaches its observers on the thread that caused it, with no internal lock held and
/// the thread in no queue. `monitor` is only an identity: it may point to freed memory.
namespace lock_event {

/// The caller has gained the monitor: not a further level, but also after a wait.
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
  std::uint32_t owner;  ///< The id of the context that holds it; zero if that has just left.
  bool timed;
};

/// Follows every `contended_enter`.
struct contended_entered {
  const void* monitor;
  std::uint32_t owner;  ///< As in `contended_enter`.
  nanoseconds time_lost;
  bool timed_out;
};

/// An unlock has released the monitor and woken a queued thread.
struct contended_exit {
  const void* monitor;
};

/// On the monitor or on a condition with it. The caller still holds it.
struct wait {
  const void* monitor;
  bool timed;
};

/// Follows every `wait`. The caller holds the monitor again.
struct waited {
  const void* monitor;
  wait_status status;
  nanoseconds duration;
};

/// By the monitor or by a condition. A notification that finds no waiter is silent.
struct notify {
  const void* monitor;
  notify_kind kind;
  std::uint32_t waiters;
};

// The rest happen inside a lock or a wait, and are reported when that step is over.

struct inflate {
  const void* monitor;
  inflation_cause cause;
};

struct deflate {
  const void* monitor;
};

struct bias_granted {
  const void* monitor;
};

struct bias_revoked {
  const void* monitor;
};

/// A revocation on this monitor has made every bias of its class expire.
struct bulk_rebias {
  const void* monitor;
};

/// A revocation on this monitor has ended bias for its class.
struct bulk_revoke {
  const void* monitor;
};

/// What a lock or a wait cost. At least one number is not zero.
struct effort {
  const void* monitor;
  std::uint32_t successful_spins;
  std::uint32_t failed_spins;
  std::uint32_t parks;
  std::uint32_t futile_wakeups;  ///< Times that it was called to the lock, and did not get it.
  std::uint32_t heavy_fences;
};

}  // namespace lock_event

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

/// A type with `static void on(const lock_event::...&)` for each event that it wants. It must not
/// throw. It may sleep and take locks; monitors that it uses raise no events meanwhile.
template <class Observer>
concept observer = detail::observes_tally<Observer> ||
                   detail::observes_any<Observer, lock_event::acquired, lock_event::releasing,
                                        lock_event::contended_enter, lock_event::contended_entered,
                                        lock_event::wait, lock_event::waited, lock_event::notify>;

/// Observers are called in the order given. An event that none of them wants costs nothing.
template <observer... Observers>
struct observe {
  using family = objmon::family::observe;

  template <class... Events>
  static constexpr bool wants = (detail::observes_any<Observers, Events...> || ...);
  static constexpr bool wants_tally = (detail::observes_tally<Observers> || ...);
  static constexpr bool is_empty = sizeof...(Observers) == 0;

  template <class Event>
  OBJMON_INLINE static bool wants_now() noexcept {
    return ((detail::observes<Observers, Event> && detail::attention<Observers>::is_paid()) || ...);
  }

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
