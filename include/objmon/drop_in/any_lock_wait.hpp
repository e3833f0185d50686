// Waiting with a lock of any type.
#pragma once

#include <cstdint>

#include <objmon/lockers/scoped.hpp>
#include <objmon/monitor.hpp>
#include <objmon/monitor/wait_forms.hpp>

namespace objmon::detail {

/// A wait set with a monitor of its own. A waiter takes that before it gives up its lock, so that
/// no notification can fall between the two.
class any_lock_wait_set {
 public:
  any_lock_wait_set() = default;
  any_lock_wait_set(const any_lock_wait_set&) = delete;
  any_lock_wait_set& operator=(const any_lock_wait_set&) = delete;

  /// The standard allows this once every waiter is notified, when they still need the monitor. They
  /// leave it before they ask for their own locks, so the caller may be holding those.
  ~any_lock_wait_set() {
    monitor_locker inside{monitor_};
    inside.wait([this] { return waiters_ == 0; });
  }

  void notify_one() noexcept { monitor_locker{monitor_}.notify_one(); }
  void notify_all() noexcept { monitor_locker{monitor_}.notify_all(); }

  /// Returns with `lock` unlocked.
  template <class Lock>
  wait_status unlock_and_wait(Lock& lock,
                              wait_request& request) noexcept OBJMON_NO_THREAD_SAFETY_ANALYSIS {
    const monitor_locker inside{monitor_};
    ++waiters_;
    lock.unlock();
    const wait_status status = monitor_access::wait_once(monitor_, request);
    if (--waiters_ == 0) {
      inside.notify_one();  // Only the destructor can be waiting.
    }
    return status;
  }

 private:
  /// Recursive, because a lock's `unlock` may notify.
  object_monitor monitor_{};
  std::uint32_t waiters_ = 0;
};

template <class Lock>
class any_lock_wait : public wait_forms<any_lock_wait<Lock>> {
 public:
  any_lock_wait(any_lock_wait_set& waiters, Lock& lock) noexcept : waiters_{waiters}, lock_{lock} {}

  /// There is no way to ask an unknown lock who holds it.
  [[nodiscard]] static bool may_wait() noexcept { return true; }

  /// A `lock` that throws ends the program, as the standard says.
  wait_status wait_once(wait_request& request) noexcept OBJMON_NO_THREAD_SAFETY_ANALYSIS {
    const wait_status status = waiters_.unlock_and_wait(lock_, request);
    lock_.lock();
    return status;
  }

 private:
  any_lock_wait_set& waiters_;
  Lock& lock_;
};

}  // namespace objmon::detail
