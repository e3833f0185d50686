// The standard's condition variable for any lock.
#pragma once

#include <chrono>
#include <condition_variable>
#include <utility>

#include <objmon/drop_in/any_lock_wait.hpp>
#include <objmon/drop_in/cv_status.hpp>
#include <objmon/lockers/ranked.hpp>
#include <objmon/monitor/interruption.hpp>

namespace objmon::drop_in {

/// `std::condition_variable_any`, in 8 bytes and with no allocation. A wait calls the lock's
/// `unlock` once, so unlike a `condition` it releases only one level of a recursive lock.
class condition_variable_any {
 public:
  condition_variable_any() = default;
  condition_variable_any(const condition_variable_any&) = delete;
  condition_variable_any& operator=(const condition_variable_any&) = delete;
  /// Every waiter must have been notified. It blocks until they have woken, but not until they have
  /// their locks.
  ~condition_variable_any() = default;

  /// Wakes the thread that has waited longest, if there is one.
  void notify_one() noexcept { waiters_.notify_one(); }
  /// Wakes every thread that is waiting.
  void notify_all() noexcept { waiters_.notify_all(); }

  /// Unlocks, blocks until it is notified, and locks again.
  template <basic_lockable Lock>
  void wait(Lock& lock) {
    with(lock).wait();
  }

  /// Waits until the predicate holds.
  template <basic_lockable Lock, wait_predicate Ready>
  void wait(Lock& lock, Ready ready) {
    with(lock).wait(std::move(ready));
  }

  /// Waits for at most that long.
  template <basic_lockable Lock, class Rep, class Period>
  std::cv_status wait_for(Lock& lock, const std::chrono::duration<Rep, Period>& length) {
    return detail::to_cv_status(with(lock).wait_for(length));
  }

  /// Waits until the predicate holds, for at most that long. Returns the predicate's last value.
  template <basic_lockable Lock, class Rep, class Period, wait_predicate Ready>
  bool wait_for(Lock& lock, const std::chrono::duration<Rep, Period>& length, Ready ready) {
    return with(lock).wait_for(length, std::move(ready));
  }

  /// Waits until that time at the latest.
  template <basic_lockable Lock, class Clock, class Duration>
  std::cv_status wait_until(Lock& lock, const std::chrono::time_point<Clock, Duration>& when) {
    return detail::to_cv_status(with(lock).wait_until(when));
  }

  /// Waits until the predicate holds or the time has come. Returns the predicate's last value.
  template <basic_lockable Lock, class Clock, class Duration, wait_predicate Ready>
  bool wait_until(Lock& lock, const std::chrono::time_point<Clock, Duration>& when, Ready ready) {
    return with(lock).wait_until(when, std::move(ready));
  }

#ifdef __cpp_lib_jthread
  // NOLINTBEGIN(performance-unnecessary-value-param): the standard takes the token by value

  /// Waits until the predicate holds or a stop is requested. Returns the predicate's last value.
  template <basic_lockable Lock, wait_predicate Ready>
  bool wait(Lock& lock, std::stop_token stop, Ready ready) {
    return stop.stop_requested() ? static_cast<bool>(ready())
                                 : with(lock).wait(stop, std::move(ready)) == wait_status::notified;
  }

  /// The same, for at most that long.
  template <basic_lockable Lock, class Rep, class Period, wait_predicate Ready>
  bool wait_for(Lock& lock, std::stop_token stop, const std::chrono::duration<Rep, Period>& length,
                Ready ready) {
    return stop.stop_requested()
               ? static_cast<bool>(ready())
               : with(lock).wait_for(stop, length, std::move(ready)) == wait_status::notified;
  }

  /// The same, until that time at the latest.
  template <basic_lockable Lock, class Clock, class Duration, wait_predicate Ready>
  bool wait_until(Lock& lock, std::stop_token stop,
                  const std::chrono::time_point<Clock, Duration>& when, Ready ready) {
    return stop.stop_requested()
               ? static_cast<bool>(ready())
               : with(lock).wait_until(stop, when, std::move(ready)) == wait_status::notified;
  }

  // NOLINTEND(performance-unnecessary-value-param)
#endif

 private:
  template <class Lock>
  detail::any_lock_wait<Lock> with(Lock& lock) noexcept {
    return {waiters_, lock};
  }

  detail::any_lock_wait_set waiters_;
};

}  // namespace objmon::drop_in
