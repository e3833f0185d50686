// Defines the functions of objmon.h. Exactly one C++ file of a program includes this.
#pragma once

#include <objmon/objmon.h>

#include <cstdint>
#include <type_traits>

#include <objmon/condition.hpp>
#include <objmon/monitor.hpp>

namespace objmon::detail::c_calls {

/// A `duration_like`, which spares the inclusion of <chrono>.
struct length {
  struct period {
    static constexpr std::intmax_t num = 1;
    static constexpr std::intmax_t den = second;
  };

  nanoseconds whole;

  [[nodiscard]] constexpr nanoseconds count() const noexcept { return whole; }
};

template <class Handle>
inline constexpr bool is_shared = std::is_same_v<Handle, objmon_shared_mutex>;

template <class Handle>
using object_of = std::conditional_t<
    is_shared<Handle>, shared_mutex,
    std::conditional_t<std::is_same_v<Handle, objmon_condition>, condition, object_monitor>>;

/// Calls `use` with the object whose bytes the handle has.
template <class Handle, class Use>
objmon_status with(Handle* handle, Use use) noexcept {
  if constexpr (is_shared<Handle> && platform::limits.reader_seats == 0) {
    return OBJMON_UNSUPPORTED;
  } else {
    using object = object_of<Handle>;
    static_assert(sizeof(object) <= sizeof(Handle) && alignof(object) <= alignof(Handle));
    return handle != nullptr ? use(*reinterpret_cast<object*>(handle)) : OBJMON_INVALID;
  }
}

template <class Lock>
bool is_held_in_any_mode(const Lock& held) noexcept {
  if constexpr (Lock::policies::shares) {
    return held.held_by_caller() || held.is_read_by_caller();
  } else {
    return held.held_by_caller();
  }
}

/// The same, for a caller that is about to write.
template <class Handle, class Use>
objmon_status unless_deadlocked(Handle* handle, Use use) noexcept {
  return with(handle, [use](auto& wanted) {
    return is_shared<Handle> && is_held_in_any_mode(wanted) ? OBJMON_DEADLOCK : use(wanted);
  });
}

/// The same, for a caller that must hold the lock.
template <class Handle, class Use>
objmon_status if_held(Handle* handle, Use use) noexcept {
  return with(handle, [use](auto& held) {
    return is_held_in_any_mode(held) ? use(held) : OBJMON_NOT_OWNER;
  });
}

inline objmon_status status_of(wait_status ending) noexcept {
  return ending == wait_status::notified ? OBJMON_OK : OBJMON_TIMED_OUT;
}

objmon_status lock(auto* handle) noexcept {
  return unless_deadlocked(handle, [](auto& wanted) {
    wanted.lock();
    return OBJMON_OK;
  });
}

objmon_status try_lock(auto* handle) noexcept {
  return unless_deadlocked(
      handle, [](auto& wanted) { return wanted.try_lock() ? OBJMON_OK : OBJMON_BUSY; });
}

objmon_status try_lock_for(auto* handle, length limit) noexcept {
  return unless_deadlocked(handle, [limit](auto& wanted) {
    return wanted.try_lock_for(limit) ? OBJMON_OK : OBJMON_TIMED_OUT;
  });
}

objmon_status unlock(auto* handle) noexcept {
  return with(handle, [](auto& held) { return held.try_unlock() ? OBJMON_OK : OBJMON_NOT_OWNER; });
}

inline objmon_status check_held(const objmon_monitor* handle) noexcept {
  return if_held(const_cast<objmon_monitor*>(handle), [](auto&) { return OBJMON_OK; });
}

inline objmon_status lock_shared(objmon_shared_mutex* handle) noexcept {
  return with(handle, [](auto& wanted) {
    wanted.lock_shared();
    return OBJMON_OK;
  });
}

inline objmon_status try_lock_shared(objmon_shared_mutex* handle) noexcept {
  return with(handle,
              [](auto& wanted) { return wanted.try_lock_shared() ? OBJMON_OK : OBJMON_BUSY; });
}

inline objmon_status try_lock_shared_for(objmon_shared_mutex* handle, length limit) noexcept {
  return with(handle, [limit](auto& wanted) {
    return wanted.try_lock_shared_for(limit) ? OBJMON_OK : OBJMON_TIMED_OUT;
  });
}

inline objmon_status unlock_shared(objmon_shared_mutex* handle) noexcept {
  return with(handle, [](auto& held) {
    if (!held.is_read_by_caller()) {
      return OBJMON_NOT_OWNER;
    }
    held.unlock_shared();
    return OBJMON_OK;
  });
}

inline objmon_status wait_for(objmon_monitor* handle, length limit) noexcept {
  return if_held(handle, [limit](auto& held) { return status_of(held.wait_for(limit)); });
}

objmon_status wait_for(objmon_condition* handle, auto* lock_handle, length limit) noexcept {
  return with(handle, [=](condition& awaited) {
    return if_held(lock_handle,
                   [&](auto& held) { return status_of(awaited.wait_for(held, limit)); });
  });
}

objmon_status notify_waiters_of(auto& source, notify_kind kind) noexcept {
  kind == notify_kind::one ? source.notify_one() : source.notify_all();
  return OBJMON_OK;
}

inline objmon_status notify(objmon_monitor* handle, notify_kind kind) noexcept {
  return if_held(handle, [kind](auto& held) { return notify_waiters_of(held, kind); });
}

inline objmon_status notify(objmon_condition* handle, notify_kind kind) noexcept {
  return with(handle, [kind](condition& awaited) { return notify_waiters_of(awaited, kind); });
}

}  // namespace objmon::detail::c_calls

// NOLINTBEGIN(misc-definitions-in-headers): one file includes them

objmon_status objmon_monitor_lock(objmon_monitor* monitor) noexcept {
  return objmon::detail::c_calls::lock(monitor);
}

objmon_status objmon_monitor_try_lock(objmon_monitor* monitor) noexcept {
  return objmon::detail::c_calls::try_lock(monitor);
}

objmon_status objmon_monitor_try_lock_for(objmon_monitor* monitor, int64_t nanoseconds) noexcept {
  return objmon::detail::c_calls::try_lock_for(monitor, {nanoseconds});
}

objmon_status objmon_monitor_unlock(objmon_monitor* monitor) noexcept {
  return objmon::detail::c_calls::unlock(monitor);
}

objmon_status objmon_monitor_check_held(const objmon_monitor* monitor) noexcept {
  return objmon::detail::c_calls::check_held(monitor);
}

objmon_status objmon_monitor_wait(objmon_monitor* monitor) noexcept {
  return objmon::detail::c_calls::wait_for(monitor, {INT64_MAX});
}

objmon_status objmon_monitor_wait_for(objmon_monitor* monitor, int64_t nanoseconds) noexcept {
  return objmon::detail::c_calls::wait_for(monitor, {nanoseconds});
}

objmon_status objmon_monitor_notify_one(objmon_monitor* monitor) noexcept {
  return objmon::detail::c_calls::notify(monitor, objmon::notify_kind::one);
}

objmon_status objmon_monitor_notify_all(objmon_monitor* monitor) noexcept {
  return objmon::detail::c_calls::notify(monitor, objmon::notify_kind::all);
}

objmon_status objmon_shared_mutex_lock(objmon_shared_mutex* mutex) noexcept {
  return objmon::detail::c_calls::lock(mutex);
}

objmon_status objmon_shared_mutex_try_lock(objmon_shared_mutex* mutex) noexcept {
  return objmon::detail::c_calls::try_lock(mutex);
}

objmon_status objmon_shared_mutex_try_lock_for(objmon_shared_mutex* mutex,
                                               int64_t nanoseconds) noexcept {
  return objmon::detail::c_calls::try_lock_for(mutex, {nanoseconds});
}

objmon_status objmon_shared_mutex_unlock(objmon_shared_mutex* mutex) noexcept {
  return objmon::detail::c_calls::unlock(mutex);
}

objmon_status objmon_shared_mutex_lock_shared(objmon_shared_mutex* mutex) noexcept {
  return objmon::detail::c_calls::lock_shared(mutex);
}

objmon_status objmon_shared_mutex_try_lock_shared(objmon_shared_mutex* mutex) noexcept {
  return objmon::detail::c_calls::try_lock_shared(mutex);
}

objmon_status objmon_shared_mutex_try_lock_shared_for(objmon_shared_mutex* mutex,
                                                      int64_t nanoseconds) noexcept {
  return objmon::detail::c_calls::try_lock_shared_for(mutex, {nanoseconds});
}

objmon_status objmon_shared_mutex_unlock_shared(objmon_shared_mutex* mutex) noexcept {
  return objmon::detail::c_calls::unlock_shared(mutex);
}

objmon_status objmon_condition_wait(objmon_condition* condition, objmon_monitor* monitor) noexcept {
  return objmon::detail::c_calls::wait_for(condition, monitor, {INT64_MAX});
}

objmon_status objmon_condition_wait_for(objmon_condition* condition, objmon_monitor* monitor,
                                        int64_t nanoseconds) noexcept {
  return objmon::detail::c_calls::wait_for(condition, monitor, {nanoseconds});
}

objmon_status objmon_condition_wait_shared_mutex(objmon_condition* condition,
                                                 objmon_shared_mutex* mutex) noexcept {
  return objmon::detail::c_calls::wait_for(condition, mutex, {INT64_MAX});
}

objmon_status objmon_condition_wait_shared_mutex_for(objmon_condition* condition,
                                                     objmon_shared_mutex* mutex,
                                                     int64_t nanoseconds) noexcept {
  return objmon::detail::c_calls::wait_for(condition, mutex, {nanoseconds});
}

objmon_status objmon_condition_notify_one(objmon_condition* condition) noexcept {
  return objmon::detail::c_calls::notify(condition, objmon::notify_kind::one);
}

objmon_status objmon_condition_notify_all(objmon_condition* condition) noexcept {
  return objmon::detail::c_calls::notify(condition, objmon::notify_kind::all);
}

// NOLINTEND(misc-definitions-in-headers)
