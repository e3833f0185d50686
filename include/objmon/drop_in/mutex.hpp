// The standard's mutex types.
#pragma once

#include <chrono>
#include <mutex>

#include <objmon/arch/compiler.hpp>
#include <objmon/monitor.hpp>

namespace objmon::detail {

/// Shows those members of a monitor that one of the standard's mutex types has.
template <monitor_type Monitor, bool Timed>
class OBJMON_TSA(capability("mutex")) standard_mutex {
 public:
  using native_handle_type = Monitor*;

  standard_mutex() = default;
  standard_mutex(const standard_mutex&) = delete;
  standard_mutex& operator=(const standard_mutex&) = delete;
  ~standard_mutex() = default;

  OBJMON_INLINE void lock() OBJMON_TSA(acquire_capability()) OBJMON_NO_THREAD_SAFETY_ANALYSIS {
    monitor_.lock();
  }

  OBJMON_INLINE bool try_lock() OBJMON_TSA(try_acquire_capability(true)) {
    return monitor_.try_lock();
  }

  template <class Rep, class Period>
    requires Timed
  bool try_lock_for(const std::chrono::duration<Rep, Period>& length)
      OBJMON_TSA(try_acquire_capability(true)) {
    return monitor_.try_lock_for(length);
  }

  template <class Clock, class Duration>
    requires Timed
  bool try_lock_until(const std::chrono::time_point<Clock, Duration>& when)
      OBJMON_TSA(try_acquire_capability(true)) {
    return monitor_.try_lock_until(when);
  }

  OBJMON_INLINE void unlock() OBJMON_TSA(release_capability()) OBJMON_NO_THREAD_SAFETY_ANALYSIS {
    monitor_.unlock();
  }

  native_handle_type native_handle() { return &monitor_; }

 private:
  Monitor monitor_{};
};

}  // namespace objmon::detail

/// Forwards to the monitor's own guard, which is always inlined.
template <class Monitor, bool Timed>
// NOLINTNEXTLINE(cert-dcl58-cpp): a program may specialize it for a type of its own
class OBJMON_TSA(scoped_lockable) std::lock_guard<objmon::detail::standard_mutex<Monitor, Timed>> {
 public:
  using mutex_type = objmon::detail::standard_mutex<Monitor, Timed>;

  OBJMON_INLINE explicit lock_guard(mutex_type& adapter) OBJMON_TSA(acquire_capability(adapter))
      : guard_{*adapter.native_handle()} {}
  lock_guard(mutex_type& adapter, std::adopt_lock_t held) OBJMON_TSA(requires_capability(adapter))
      : guard_{*adapter.native_handle(), held} {}
  lock_guard(const lock_guard&) = delete;
  lock_guard& operator=(const lock_guard&) = delete;
  OBJMON_INLINE ~lock_guard() OBJMON_TSA(release_capability()) = default;

 private:
  std::lock_guard<Monitor> guard_;
};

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

}  // namespace objmon::drop_in
