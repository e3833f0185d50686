// pthread_mutex_t. glibc's `__kind` stays as it is, and `__count` has the levels beyond the first.
#pragma once

#include <pthread.h>

#include <cerrno>
#include <chrono>
#include <climits>
#include <cstddef>

#include <objmon/engine/tiered/holds.hpp>
#include <objmon/engine/tiered/succession.hpp>

#include "cancellation.hpp"
#include "libc.hpp"
#include "monitors.hpp"
#include "time_limit.hpp"

namespace objmon::run::mutex {

static_assert(offsetof(pthread_mutex_t, __data.__count) >= sizeof(mutex_monitor));

/// The rest of `__kind` has flags: for robust, priority and process-shared mutexes, and two hints
/// on elision. A destroyed mutex has them all.
inline constexpr int type_bits = 3;
inline constexpr int elision_bits = 256 | 512;

[[nodiscard]] OBJMON_INLINE bool is_ours(const pthread_mutex_t* mutex) noexcept {
  return (mutex->__data.__kind & ~(type_bits | elision_bits)) == 0;
}

[[nodiscard]] OBJMON_INLINE mutex_monitor& monitor_of(pthread_mutex_t* mutex) noexcept {
  return *reinterpret_cast<mutex_monitor*>(mutex);
}

[[nodiscard]] inline bool has_type(const pthread_mutex_t* mutex, int type) noexcept {
  return (mutex->__data.__kind & type_bits) == type;
}

/// Only its holder's answer means anything.
[[nodiscard]] OBJMON_INLINE unsigned extra_levels(const pthread_mutex_t* mutex) noexcept {
  return __atomic_load_n(&mutex->__data.__count, __ATOMIC_RELAXED);
}

inline void set_extra_levels(pthread_mutex_t* mutex, unsigned levels) noexcept {
  __atomic_store_n(&mutex->__data.__count, levels, __ATOMIC_RELAXED);
}

inline int add_level(pthread_mutex_t* mutex) noexcept {
  if (extra_levels(mutex) == UINT_MAX - 1) {
    return EAGAIN;
  }
  set_extra_levels(mutex, extra_levels(mutex) + 1);
  return 0;
}

/// Where the holder of a plain mutex sleeps if it locks again. Some programs use one as a
/// semaphore.
constinit inline detail::port_group relockers;

/// glibc lets any thread unlock a plain mutex, even one that is not locked. To the holder, this is
/// as if the monitor had been zeroed.
OBJMON_COLD inline void unlock_for_holder(detail::lock_word& word) noexcept {
  {
    detail::locked_record inflated{&word};
    if (detail::holder_of(word) == nullptr) {
      return;
    }
    const bool is_reserved = inflated.exists() && detail::needs_reserved_bit(*inflated);
    word.release(mutex_monitor::policies::algorithm::at_rest.with_reserved(is_reserved));
    detail::wake_successor(inflated);
  }
  arch::full_fence();  // Partner of the fence in `await_unlock_by_other`.
  relockers.wake(UINT32_MAX);
}

OBJMON_COLD inline int await_unlock_by_other(mutex_monitor& monitor, const time_limit& limit) {
  const auto is_unlocked_within = [&](std::chrono::nanoseconds length) {
    const std::uint32_t ticket = relockers.ticket();
    arch::full_fence();  // Partner of the fence in `unlock_for_holder`.
    if (monitor.held_by_caller()) {
      relockers.sleep_until(ticket, 1, platform::now() + length.count());
    }
    return !monitor.held_by_caller();
  };
  return keep_trying(limit, detail::longest_sleep, is_unlocked_within);
}

OBJMON_OUT_OF_LINE inline int lock_slow(pthread_mutex_t* mutex, time_limit limit) {
  if (!is_ours(mutex)) {
    return limit.is_never() ? libc::mutex_lock(mutex)
                            : libc::mutex_clocklock(mutex, limit.clock(), limit.when());
  }
  mutex_monitor& monitor = monitor_of(mutex);
  const bool is_held = monitor.held_by_caller();
  if (is_held && has_type(mutex, PTHREAD_MUTEX_RECURSIVE)) {
    return add_level(mutex);
  }
  if (is_held && has_type(mutex, PTHREAD_MUTEX_ERRORCHECK)) {
    return EDEADLK;
  }
  if (!limit.is_valid()) {
    return !is_held && monitor.try_lock() ? 0 : EINVAL;
  }
  if (const int error = is_held ? await_unlock_by_other(monitor, limit) : 0; error != 0) {
    return error;
  }
  return block(
      limit, forever, [&] { monitor.lock(); },
      [&](std::chrono::nanoseconds length) { return monitor.try_lock_for(length); });
}

OBJMON_INLINE int lock(pthread_mutex_t* mutex, time_limit limit = {}) {
  if (is_ours(mutex) && try_lock_fast(monitor_of(mutex))) [[likely]] {
    return 0;
  }
  return lock_slow(mutex, limit);
}

OBJMON_INLINE int try_lock(pthread_mutex_t* mutex) {
  if (!is_ours(mutex)) [[unlikely]] {
    return libc::mutex_trylock(mutex);
  }
  if (monitor_of(mutex).held_by_caller()) [[unlikely]] {
    return has_type(mutex, PTHREAD_MUTEX_RECURSIVE) ? add_level(mutex) : EBUSY;
  }
  return monitor_of(mutex).try_lock() ? 0 : EBUSY;
}

OBJMON_OUT_OF_LINE inline int unlock_slow(pthread_mutex_t* mutex) {
  if (!is_ours(mutex)) {
    return libc::mutex_unlock(mutex);
  }
  if (monitor_of(mutex).held_by_caller()) {
    set_extra_levels(mutex, extra_levels(mutex) - 1);
    return 0;
  }
  if (has_type(mutex, PTHREAD_MUTEX_RECURSIVE) || has_type(mutex, PTHREAD_MUTEX_ERRORCHECK)) {
    return EPERM;
  }
  unlock_for_holder(word_of(monitor_of(mutex)));
  return 0;
}

OBJMON_INLINE int unlock(pthread_mutex_t* mutex) {
  if (is_ours(mutex) && extra_levels(mutex) == 0 && monitor_of(mutex).try_unlock()) [[likely]] {
    return 0;
  }
  return unlock_slow(mutex);
}

inline int destroy(pthread_mutex_t* mutex) {
  return is_ours(mutex) && monitor_of(mutex).in_use() ? EBUSY : libc::mutex_destroy(mutex);
}

}  // namespace objmon::run::mutex
