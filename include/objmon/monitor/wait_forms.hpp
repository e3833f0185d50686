// Every overload of wait, written once for monitors, lockers and conditions.
#pragma once

#include <concepts>
#include <type_traits>

#include <objmon/core/deadline.hpp>
#include <objmon/core/queue/followed.hpp>
#include <objmon/core/queue/wait.hpp>
#include <objmon/monitor/interruption.hpp>

namespace objmon {

/// A function of no arguments that says whether a wait is over. It runs with the monitor held, and
/// may throw.
template <class P>
concept wait_predicate = requires(P ready) { static_cast<bool>(ready()); };

namespace detail {

template <class Self>
class await_forms;

/// Of the types that can wait, only a monitor moves. The others follow theirs as they see fit.
template <class Self>
using waiter_pointer =
    std::conditional_t<requires { typename Self::policies; }, followed<Self>, Self*>;

/// `Self` provides `may_wait()`, which reports misuse and returns false for it, and
/// `wait_once(wait_request&)`.
///
/// A predicate runs with the monitor held at its full depth, so it is free to throw. `Self` may be
/// the monitor itself, which a collector can move during a wait or a predicate.
template <class Self>
class wait_forms {
 public:
  /// Releases the monitor, blocks until a notification chooses this thread, and locks the monitor
  /// again. The caller must hold it.
  ///
  /// Every form of wait releases all levels of recursion, and has restored them when it returns or
  /// its predicate throws. No wait returns spuriously, and a thread that starts to wait cannot take
  /// an earlier notification.
  void wait() noexcept { (void)wait_once(never()); }

  /// Waits until the predicate holds. It is tested first, and again after each notification.
  template <wait_predicate Ready>
  void wait(Ready ready) {
    (void)wait_while_not(ready, never());
  }

  /// Waits for at most that long, and returns `notified` or `timeout`. A notification that races
  /// the timeout is never lost: the waiter that it chose returns `notified`.
  ///
  /// Time is measured on the monotonic clock, and a timeout never fires early. A negative length
  /// expires at once, and a huge one means for ever.
  template <duration_like Duration>
  wait_status wait_for(const Duration& length) noexcept {
    return wait_once(after(length));
  }

  /// Waits until the predicate holds, for at most that long. Returns the predicate's last value.
  template <duration_like Duration, wait_predicate Ready>
  bool wait_for(const Duration& length, Ready ready) {
    return wait_while_not(ready, after(length)) == wait_status::notified;
  }

  /// Like `wait_for`, but until a point in time. A past time expires at once. A clock that can be
  /// set is read again at least once a second.
  template <time_point_like TimePoint>
  wait_status wait_until(const TimePoint& when) noexcept {
    return wait_once(at(when));
  }

  /// Waits until the predicate holds or the time has come. Returns the predicate's last value.
  template <time_point_like TimePoint, wait_predicate Ready>
  bool wait_until(const TimePoint& when, Ready ready) {
    return wait_while_not(ready, at(when)) == wait_status::notified;
  }

  template <interrupt_source Source, wait_predicate... Ready>
    requires(sizeof...(Ready) <= 1)
  /// A wait that can be cancelled. `source` is `interruptible` or a `std::stop_token`, and one
  /// predicate may follow. With a predicate, `notified` means that it holds.
  ///
  /// | Case | Result | The interrupt |
  /// |---|---|---|
  /// | The predicate already holds | `notified` | Stays pending |
  /// | Interrupted before the wait | `interrupted`, without releasing the monitor | Is cleared |
  /// | Interrupted while waiting | `interrupted`, with every level held again | Is cleared |
  /// | Interrupted, but the predicate holds at a last look | `notified` | Stays pending |
  /// | Interrupted, and also chosen by a notification | `notified` | Stays pending |
  ///
  /// So a notification is never lost to an interrupt. A stop token follows the same rules, but is
  /// never cleared.
  wait_status wait(const Source& source, Ready... ready) {
    return wait_interruptibly(source, never(), ready...);
  }

  template <interrupt_source Source, duration_like Duration, wait_predicate... Ready>
    requires(sizeof...(Ready) <= 1)
  /// A wait that can be cancelled, and that returns `timeout` after that long.
  wait_status wait_for(const Source& source, const Duration& length, Ready... ready) {
    return wait_interruptibly(source, after(length), ready...);
  }

  template <interrupt_source Source, time_point_like TimePoint, wait_predicate... Ready>
    requires(sizeof...(Ready) <= 1)
  /// A wait that can be cancelled, and that returns `timeout` once that time has come.
  wait_status wait_until(const Source& source, const TimePoint& when, Ready... ready) {
    return wait_interruptibly(source, at(when), ready...);
  }

 private:
  friend Self;
  friend await_forms<Self>;
  wait_forms() = default;

  Self& self() noexcept { return static_cast<Self&>(*this); }

  // A wait whose predicate already holds reads no clock, and watches for no interrupt.

  static auto never() noexcept {
    return [] { return deadline::never(); };
  }
  static auto after(const duration_like auto& length) noexcept {
    return [&length] { return deadline::after_first_check(length); };
  }
  static auto at(const time_point_like auto& when) noexcept {
    return [&when] { return deadline::at(when); };
  }

  template <class MakeDeadline>
  wait_status wait_once(MakeDeadline make_deadline) noexcept {
    wait_request request{make_deadline, nullptr};
    return self().may_wait() ? self().wait_once(request) : wait_status::timeout;
  }

  template <class Ready, class MakeDeadline>
  wait_status wait_while_not(Ready& ready, MakeDeadline make_deadline) {
    if (!self().may_wait()) {
      return wait_status::timeout;
    }
    const waiter_pointer<Self> waiter{&self()};
    if (ready()) {
      return wait_status::notified;
    }
    wait_request request{make_deadline, nullptr};
    return repeat(waiter, request, ready);
  }

  template <class Source, class MakeDeadline, class... Ready>
  wait_status wait_interruptibly(const Source& source, MakeDeadline make_deadline,
                                 Ready&... ready) {
    if (!self().may_wait()) {
      return wait_status::timeout;
    }
    const waiter_pointer<Self> waiter{&self()};
    if ((static_cast<bool>(ready()) || ...)) {
      return wait_status::notified;
    }
    interrupt_watch<Source> watch{source};
    wait_request request{make_deadline, watch.flag()};
    return repeat(waiter, request, ready...);
  }

  static wait_status repeat(const auto& waiter, wait_request& request) noexcept {
    return waiter->wait_once(request);
  }

  /// A predicate that holds beats the interrupt, which then stays pending. So it does if the
  /// predicate throws.
  template <class Ready>
  static wait_status look_once_more(wait_request& request, Ready& ready) {
    restore_interrupt(*request.interrupt);
    if (ready()) {
      return wait_status::notified;
    }
    (void)consume_interrupt(request.interrupt);
    return wait_status::interrupted;
  }

  /// For a predicate that has just been found false.
  template <class Ready>
  static wait_status repeat(const auto& waiter, wait_request& request, Ready& ready) {
    for (;;) {
      const wait_status status = waiter->wait_once(request);
      if (request.interrupt != nullptr && status == wait_status::interrupted) {
        return look_once_more(request, ready);
      }
      if (ready()) {
        return wait_status::notified;
      }
      // A stream of notifications must not stretch the wait past its deadline.
      if (status == wait_status::timeout || request.limit.expired()) {
        return wait_status::timeout;
      }
      // Before it touches the wait set again, which whoever interrupted may have destroyed.
      if (consume_interrupt(request.interrupt)) {
        return look_once_more(request, ready);
      }
    }
  }
};

}  // namespace detail
}  // namespace objmon
