// pthread_rwlock_t. glibc's `__shared` and `__flags` stay as they are.
#pragma once

#include <pthread.h>

#include <cerrno>
#include <chrono>
#include <cstddef>

#include "cancellation.hpp"
#include "libc.hpp"
#include "monitors.hpp"
#include "time_limit.hpp"

namespace objmon::run::rwlock {

static_assert(offsetof(pthread_rwlock_t, __data.__shared) >= sizeof(rwlock_monitor));

[[nodiscard]] OBJMON_INLINE bool is_ours(const pthread_rwlock_t* lock) noexcept {
  return lock->__data.__shared == 0;
}

[[nodiscard]] OBJMON_INLINE rwlock_monitor& monitor_of(pthread_rwlock_t* lock) noexcept {
  return *reinterpret_cast<rwlock_monitor*>(lock);
}

/// By default glibc lets readers pass a waiting writer, and a reader may depend on another's
/// getting in. objmon queues them behind the writer, so that stands back for them this often.
[[nodiscard]] inline nanoseconds writers_patience(const pthread_rwlock_t* lock) noexcept {
  const bool prefers_writers = lock->__data.__flags == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP;
  return prefers_writers ? forever : 20 * millisecond;
}

[[noreturn]] OBJMON_COLD inline void refuse(const pthread_rwlock_t* lock,
                                            const char* why) noexcept {
  abort_on_failure({failure_cause::runtime_misuse, lock, why});
}

OBJMON_OUT_OF_LINE inline int read_slow(pthread_rwlock_t* lock, time_limit limit) {
  if (!is_ours(lock)) {
    return limit.is_never() ? libc::rwlock_rdlock(lock)
                            : libc::rwlock_clockrdlock(lock, limit.clock(), limit.when());
  }
  rwlock_monitor& monitor = monitor_of(lock);
  if (!limit.is_valid()) {
    return EINVAL;
  }
  if (monitor.held_by_caller()) {
    return EDEADLK;
  }
  return block(
      limit, forever, [&] { monitor.lock_shared(); },
      [&](std::chrono::nanoseconds length) { return monitor.try_lock_shared_for(length); });
}

OBJMON_INLINE int read(pthread_rwlock_t* lock) {
  if (calls_fast_paths && is_ours(lock) && detail::try_enter_armed(word_of(monitor_of(lock))))
      [[likely]] {
    return 0;
  }
  return read_slow(lock, {});
}

inline int try_read(pthread_rwlock_t* lock) {
  if (!is_ours(lock)) {
    return libc::rwlock_tryrdlock(lock);
  }
  return !monitor_of(lock).held_by_caller() && monitor_of(lock).try_lock_shared() ? 0 : EBUSY;
}

/// A reader that locks to write waits for itself.
OBJMON_COLD inline int await_self(const pthread_rwlock_t* lock, const time_limit& limit) {
  if (limit.is_never()) {
    refuse(lock, "pthread_rwlock_wrlock by a thread that is reading the lock would never return");
  }
  return keep_trying(limit, forever, [](std::chrono::nanoseconds length) {
    detail::sleep_until(detail::current_context(), platform::now() + length.count());
    return false;
  });
}

OBJMON_OUT_OF_LINE inline int write_slow(pthread_rwlock_t* lock, time_limit limit) {
  if (!is_ours(lock)) {
    return limit.is_never() ? libc::rwlock_wrlock(lock)
                            : libc::rwlock_clockwrlock(lock, limit.clock(), limit.when());
  }
  rwlock_monitor& monitor = monitor_of(lock);
  if (!limit.is_valid()) {
    return EINVAL;
  }
  if (monitor.held_by_caller()) {
    return EDEADLK;
  }
  if (monitor.is_read_by_caller()) {
    return await_self(lock, limit);
  }
  return block(
      limit, writers_patience(lock), [&] { monitor.lock(); },
      [&](std::chrono::nanoseconds length) { return monitor.try_lock_for(length); });
}

OBJMON_INLINE int write(pthread_rwlock_t* lock) {
  if (is_ours(lock) && try_lock_fast(monitor_of(lock))) [[likely]] {
    return 0;
  }
  return write_slow(lock, {});
}

inline int try_write(pthread_rwlock_t* lock) {
  if (!is_ours(lock)) {
    return libc::rwlock_trywrlock(lock);
  }
  return !monitor_of(lock).held_by_caller() && monitor_of(lock).try_lock() ? 0 : EBUSY;
}

OBJMON_INLINE int unlock(pthread_rwlock_t* lock) {
  if (!is_ours(lock)) [[unlikely]] {
    return libc::rwlock_unlock(lock);
  }
  if (rwlock_monitor& monitor = monitor_of(lock); monitor.held_by_caller()) {
    monitor.unlock();
  } else {
    monitor.unlock_shared();  // The failure handler hears of a caller that is no reader either.
  }
  return 0;
}

}  // namespace objmon::run::rwlock
