// The standard's mutex types.
#pragma once

#include <chrono>
#include <mutex>

#include <objmon/arch/compiler.hpp>
#include <objmon/monitor.hpp>

namespace objmon::detail {

/// Shows those members of a monitor that one of the standard's mutex types has.
template <monitor_type Monitor, bool Timed>
class OBJMON_STD_TSA(capability("mutex")) standard_mutex {
 public:
  using native_handle_type = Monitor*;

  standard_mutex() = default;
  standard_mutex(const standard_mutex&) = delete;
  standard_mutex& operator=(const standard_mutex&) = delete;
  ~standard_mutex() = default;

  OBJMON_INLINE void lock() OBJMON_STD_TSA(acquire_capability()) OBJMON_NO_THREAD_SAFETY_ANALYSIS {
    monitor_.lock();
  }

  OBJMON_INLINE bool try_lock() OBJMON_STD_TSA(try_acquire_capability(true)) {
    return monitor_.try_lock();
  }

  template <class Rep, class Period>
    requires Timed
  bool try_lock_for(const std::chrono::duration<Rep, Period>& length)
      OBJMON_STD_TSA(try_acquire_capability(true)) {
    return monitor_.try_lock_for(length);
  }

  template <class Clock, class Duration>
    requires Timed
  bool try_lock_until(const std::chrono::time_point<Clock, Duration>& when)
      OBJMON_STD_TSA(try_acquire_capability(true)) {
    return monitor_.try_lock_until(when);
  }

  OBJMON_INLINE void unlock()
      OBJMON_STD_TSA(release_capability()) OBJMON_NO_THREAD_SAFETY_ANALYSIS {
    monitor_.unlock();
  }

  OBJMON_INLINE OBJMON_STD_TSA(acquire_shared_capability()) OBJMON_NO_THREAD_SAFETY_ANALYSIS
      void lock_shared()
    requires Monitor::policies::shares
  {
    monitor_.lock_shared();
  }

  OBJMON_INLINE OBJMON_STD_TSA(try_acquire_shared_capability(true)) bool try_lock_shared()
    requires Monitor::policies::shares
  {
    return monitor_.try_lock_shared();
  }

  template <class Rep, class Period>
    requires Timed && Monitor::policies::shares
  bool try_lock_shared_for(const std::chrono::duration<Rep, Period>& length)
      OBJMON_STD_TSA(try_acquire_shared_capability(true)) {
    return monitor_.try_lock_shared_for(length);
  }

  template <class Clock, class Duration>
    requires Timed && Monitor::policies::shares
  bool try_lock_shared_until(const std::chrono::time_point<Clock, Duration>& when)
      OBJMON_STD_TSA(try_acquire_shared_capability(true)) {
    return monitor_.try_lock_shared_until(when);
  }

  OBJMON_INLINE OBJMON_STD_TSA(release_shared_capability()) OBJMON_NO_THREAD_SAFETY_ANALYSIS
      void unlock_shared()
    requires Monitor::policies::shares
  {
    monitor_.unlock_shared();
  }

  native_handle_type native_handle() { return &monitor_; }

 private:
  Monitor monitor_{};
};

}  // namespace objmon::detail

// NOLINTBEGIN(cert-dcl58-cpp): a program may specialize it for a type of its own
/// Forwards to the monitor's own guard, which is always inlined.
template <class Monitor, bool Timed>
class OBJMON_STD_TSA(
    scoped_lockable) std::lock_guard<objmon::detail::standard_mutex<Monitor, Timed>> {
 public:
  using mutex_type = objmon::detail::standard_mutex<Monitor, Timed>;

  [[nodiscard]] OBJMON_INLINE explicit lock_guard(
      mutex_type& adapter, objmon::detail::call_site site = objmon::detail::call_site::here())
      OBJMON_STD_TSA(acquire_capability(adapter))
      : guard_{*adapter.native_handle(), site} {}
  lock_guard(mutex_type& adapter, std::adopt_lock_t held)
      OBJMON_STD_TSA(requires_capability(adapter))
      : guard_{*adapter.native_handle(), held} {}
  lock_guard(const lock_guard&) = delete;
  lock_guard& operator=(const lock_guard&) = delete;
  OBJMON_INLINE ~lock_guard() OBJMON_STD_TSA(release_capability()) = default;

 private:
  std::lock_guard<Monitor> guard_;
};
// NOLINTEND(cert-dcl58-cpp)

namespace objmon::drop_in {

/// `std::mutex`, in 4 bytes. Here and in the other mutex types, `native_handle()` points to the
/// monitor inside, which lockers and `monitor_name` accept.
using mutex = detail::standard_mutex<objmon::mutex, false>;

/// `std::timed_mutex`, in 4 bytes.
using timed_mutex = detail::standard_mutex<objmon::mutex, true>;

/// `std::recursive_mutex`, in 4 bytes.
using recursive_mutex = detail::standard_mutex<object_monitor, false>;

/// `std::recursive_timed_mutex`, in 4 bytes.
using recursive_timed_mutex = detail::standard_mutex<object_monitor, true>;

/// `std::shared_mutex`, in 8 bytes.
using shared_mutex = detail::standard_mutex<objmon::shared_mutex, false>;

/// `std::shared_timed_mutex`, in 8 bytes.
using shared_timed_mutex = detail::standard_mutex<objmon::shared_mutex, true>;

}  // namespace objmon::drop_in
