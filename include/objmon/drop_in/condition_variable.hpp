// The standard's condition variable.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <utility>

#include <objmon/condition.hpp>
#include <objmon/drop_in/cv_status.hpp>
#include <objmon/drop_in/mutex.hpp>

namespace objmon::drop_in {

/// `std::condition_variable`, for a `drop_in::mutex`.
class condition_variable {
 public:
  /// What `native_handle` returns.
  using native_handle_type = condition*;

  condition_variable() = default;
  condition_variable(const condition_variable&) = delete;
  condition_variable& operator=(const condition_variable&) = delete;
  ~condition_variable() = default;

  /// Wakes the thread that has waited longest, if there is one.
  void notify_one() noexcept { condition_.notify_one(); }
  /// Wakes every thread that is waiting.
  void notify_all() noexcept { condition_.notify_all(); }

  /// Unlocks, blocks until it is notified, and locks again.
  void wait(std::unique_lock<mutex>& lock) {
    const held_monitor held{lock};
    condition_.wait(held);
  }

  /// Waits until the predicate holds.
  template <wait_predicate Ready>
  void wait(std::unique_lock<mutex>& lock, Ready ready) {
    const held_monitor held{lock};
    condition_.wait(held, std::move(ready));
  }

  /// Waits for at most that long.
  template <class Rep, class Period>
  std::cv_status wait_for(std::unique_lock<mutex>& lock,
                          const std::chrono::duration<Rep, Period>& length) {
    const held_monitor held{lock};
    return detail::to_cv_status(condition_.wait_for(held, length));
  }

  /// Waits until the predicate holds, for at most that long. Returns the predicate's last value.
  template <class Rep, class Period, wait_predicate Ready>
  bool wait_for(std::unique_lock<mutex>& lock, const std::chrono::duration<Rep, Period>& length,
                Ready ready) {
    const held_monitor held{lock};
    return condition_.wait_for(held, length, std::move(ready));
  }

  /// Waits until that time at the latest.
  template <class Clock, class Duration>
  std::cv_status wait_until(std::unique_lock<mutex>& lock,
                            const std::chrono::time_point<Clock, Duration>& when) {
    const held_monitor held{lock};
    return detail::to_cv_status(condition_.wait_until(held, when));
  }

  /// Waits until the predicate holds or the time has come. Returns the predicate's last value.
  template <class Clock, class Duration, wait_predicate Ready>
  bool wait_until(std::unique_lock<mutex>& lock,
                  const std::chrono::time_point<Clock, Duration>& when, Ready ready) {
    const held_monitor held{lock};
    return condition_.wait_until(held, when, std::move(ready));
  }

  /// The `condition` inside.
  native_handle_type native_handle() { return &condition_; }

 private:
  /// Shows a lock to `condition`, which reports one that has no mutex.
  struct held_monitor {
    [[nodiscard]] objmon::mutex* mutex() const noexcept {
      return lock.mutex() != nullptr ? lock.mutex()->native_handle() : nullptr;
    }

    const std::unique_lock<drop_in::mutex>& lock;
  };

  condition condition_;
};

}  // namespace objmon::drop_in
