// Every overload of wait, written once for monitors, lockers and conditions.
#pragma once

#include <concepts>

#include <objmon/core/deadline.hpp>
#include <objmon/core/wait.hpp>
#include <objmon/monitor/interruption.hpp>

namespace objmon {

template <class P>
concept wait_predicate = requires(P ready) { static_cast<bool>(ready()); };

namespace detail {

/// `Self` provides `may_wait()`, which reports misuse and returns false for it, and
/// `wait_once(wait_request&)`.
///
/// A predicate runs with the monitor held at its full depth, so it is free to throw.
template <class Self>
class wait_forms {
 public:
  void wait() noexcept { (void)wait_once(deadline::never()); }

  template <wait_predicate Ready>
  void wait(Ready ready) {
    (void)wait_while_not(ready, deadline::never());
  }

  template <duration_like Duration>
  wait_status wait_for(const Duration& length) noexcept {
    return wait_once(deadline::after(length));
  }

  template <duration_like Duration, wait_predicate Ready>
  bool wait_for(const Duration& length, Ready ready) {
    return wait_while_not(ready, deadline::after(length)) == wait_status::notified;
  }

  template <time_point_like TimePoint>
  wait_status wait_until(const TimePoint& when) noexcept {
    return wait_once(deadline::at(when));
  }

  template <time_point_like TimePoint, wait_predicate Ready>
  bool wait_until(const TimePoint& when, Ready ready) {
    return wait_while_not(ready, deadline::at(when)) == wait_status::notified;
  }

  // The interruptible forms take a predicate or none. With one, `notified` means that it holds.

  template <interrupt_source Source, wait_predicate... Ready>
    requires(sizeof...(Ready) <= 1)
  wait_status wait(const Source& source, Ready... ready) {
    return wait_interruptibly(source, deadline::never(), ready...);
  }

  template <interrupt_source Source, duration_like Duration, wait_predicate... Ready>
    requires(sizeof...(Ready) <= 1)
  wait_status wait_for(const Source& source, const Duration& length, Ready... ready) {
    return wait_interruptibly(source, deadline::after(length), ready...);
  }

  template <interrupt_source Source, time_point_like TimePoint, wait_predicate... Ready>
    requires(sizeof...(Ready) <= 1)
  wait_status wait_until(const Source& source, const TimePoint& when, Ready... ready) {
    return wait_interruptibly(source, deadline::at(when), ready...);
  }

 private:
  friend Self;
  wait_forms() = default;

  Self& self() noexcept { return static_cast<Self&>(*this); }

  wait_status wait_once(deadline limit) noexcept {
    wait_request request{limit};
    return self().may_wait() ? self().wait_once(request) : wait_status::timeout;
  }

  template <class Ready>
  wait_status wait_while_not(Ready& ready, deadline limit) {
    wait_request request{limit};
    return self().may_wait() ? repeat(request, ready) : wait_status::timeout;
  }

  template <class Source, class... Ready>
  wait_status wait_interruptibly(const Source& source, deadline limit, Ready&... ready) {
    if (!self().may_wait()) {
      return wait_status::timeout;
    }
    interrupt_watch<Source> watch{source};
    wait_request request{limit, nullptr, watch.flag()};
    return repeat(request, ready...);
  }

  wait_status repeat(wait_request& request) noexcept { return self().wait_once(request); }

  template <class Ready>
  wait_status repeat(wait_request& request, Ready& ready) {
    while (!ready()) {
      const wait_status status = self().wait_once(request);
      if (status == wait_status::interrupted) {
        return status;
      }
      // A stream of notifications must not stretch the wait past its deadline.
      if (status == wait_status::timeout || request.limit.expired()) {
        return ready() ? wait_status::notified : wait_status::timeout;
      }
    }
    return wait_status::notified;
  }
};

}  // namespace detail
}  // namespace objmon
