// pthread_cond_t.
//
// A condition belongs to whichever of objmon and the C library has the mutex of its first wait. It
// never changes sides, since a thread may be signalling it without the mutex at any time.
#pragma once

#include <pthread.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <new>

#include <objmon/core/queue/wait.hpp>
#include <objmon/core/queue/wait_set.hpp>

#include "cancellation.hpp"
#include "libc.hpp"
#include "monitors.hpp"
#include "mutex.hpp"
#include "time_limit.hpp"

namespace objmon::run::condition {

/// The bits of glibc's `__wrefs` that its init sets. They stay as they are.
inline constexpr unsigned process_shared_bit = 1;
inline constexpr unsigned monotonic_bit = 2;

/// In `__g1_orig_size`. glibc keeps a lock with three states in the low two bits.
inline constexpr unsigned our_mark = 3;

static_assert(offsetof(pthread_cond_t, __data.__g1_orig_size) >= sizeof(detail::condition_queue));

[[nodiscard]] OBJMON_INLINE bool is_ours(const pthread_cond_t* condition) noexcept {
  return __atomic_load_n(&condition->__data.__g1_orig_size, __ATOMIC_RELAXED) == our_mark;
}

[[nodiscard]] OBJMON_INLINE unsigned flags_of(const pthread_cond_t* condition) noexcept {
  return __atomic_load_n(&condition->__data.__wrefs, __ATOMIC_RELAXED);
}

[[nodiscard]] OBJMON_INLINE detail::condition_queue& queue_of(pthread_cond_t* condition) noexcept {
  return *reinterpret_cast<detail::condition_queue*>(condition);
}

[[nodiscard]] inline clockid_t clock_of(const pthread_cond_t* condition) noexcept {
  return (flags_of(condition) & monotonic_bit) != 0 ? CLOCK_MONOTONIC : CLOCK_REALTIME;
}

inline void adopt_if_unused(pthread_cond_t* condition) noexcept {
  // glibc counts every wait here.
  if (__atomic_load_n(&condition->__data.__wseq.__value64, __ATOMIC_RELAXED) == 0 &&
      (flags_of(condition) & process_shared_bit) == 0) {
    __atomic_store_n(&condition->__data.__g1_orig_size, our_mark, __ATOMIC_RELAXED);
  }
}

/// A mutex that a waiter uses in the place of its own, if the condition cannot release that. The
/// waiter takes it before it gives up its own, and signallers pass through it, so no signal falls
/// between the two.
struct bridge {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  arch::atomic<std::uint32_t> waiters{0};  ///< The waiter's own mutex orders it for signallers.
};

constinit inline bridge our_bridge;
constinit inline bridge libc_bridge;

/// For the child of a fork, which lacks the threads that were using them.
inline void remake_bridges() noexcept {
  ::new (&our_bridge) bridge;
  ::new (&libc_bridge) bridge;
}

/// For a waiter that holds one level of one of our mutexes.
inline int wait_in_objmon(pthread_cond_t* condition, pthread_mutex_t* mutex,
                          const time_limit& limit) {
  const deferred_cancellation deferred;
  mutex_monitor& monitor = mutex::monitor_of(mutex);
  cancellable_wait& own = cancellable_wait::begin(word_of(monitor));
  pthread_testcancel();
  const wait_status status = limit.as_deadline([&](detail::deadline end) {
    detail::wait_request request{[&] { return end.unless(own.reason_to_end()); }, nullptr};
    request.condition = &queue_of(condition);
    return detail::monitor_access::wait_once(monitor, request);
  });
  own.end();
  // A thread that is cancelled must not use up a signal, so this one goes on for now.
  if (status == wait_status::notified) {
    return 0;
  }
  pthread_testcancel();
  if (limit.left() == 0) {
    return ETIMEDOUT;
  }
  if (!own.is_cancelled()) {
    // Others are waiting with another mutex, which POSIX forbids and glibc allows. So it polls.
    monitor.unlock();
    detail::sleep_until(detail::current_context(), platform::now() + millisecond);
    monitor.lock();
  }
  return 0;
}

inline int wait_in_libc(pthread_cond_t* condition, pthread_mutex_t* mutex,
                        const time_limit& limit) {
  return limit.is_never() ? libc::cond_wait(condition, mutex)
                          : libc::cond_clockwait(condition, mutex, limit.clock(), limit.when());
}

class bridged_wait {
 public:
  bridged_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) noexcept
      : condition_{condition}, mutex_{mutex}, is_ours_{is_ours(condition)} {}

  OBJMON_COLD int run(const time_limit& limit) {
    const deferred_cancellation deferred;
    step_on();
    if (const int error = mutex::unlock(mutex_); error != 0) {
      step_off();
      return error;
    }
    pthread_cleanup_push([](void* wait) { static_cast<bridged_wait*>(wait)->come_back(); }, this);
    result_ = is_ours_ ? wait_in_objmon(condition_, &our_bridge.mutex, limit)
                       : wait_in_libc(condition_, &libc_bridge.mutex, limit);
    pthread_cleanup_pop(1);
    return result_;
  }

  static void let_waiters_arrive(bool is_ours) {
    if (bridge_of(is_ours).waiters.load(arch::relaxed) != 0) [[unlikely]] {
      lock_bridge(is_ours);
      unlock_bridge(is_ours);
    }
  }

 private:
  static bridge& bridge_of(bool is_ours) noexcept { return is_ours ? our_bridge : libc_bridge; }

  OBJMON_COLD static void lock_bridge(bool is_ours) {
    (void)(is_ours ? mutex::lock(&our_bridge.mutex) : libc::mutex_lock(&libc_bridge.mutex));
  }

  OBJMON_COLD static void unlock_bridge(bool is_ours) {
    (void)(is_ours ? mutex::unlock(&our_bridge.mutex) : libc::mutex_unlock(&libc_bridge.mutex));
  }

  void step_on() const {
    bridge_of(is_ours_).waiters.fetch_add(1, arch::relaxed);
    lock_bridge(is_ours_);
  }

  void step_off() const {
    unlock_bridge(is_ours_);
    bridge_of(is_ours_).waiters.fetch_sub(1, arch::relaxed);
  }

  /// A robust mutex may say that its owner has died.
  void come_back() {
    step_off();
    const int error = mutex::lock(mutex_);
    result_ = error != 0 ? error : result_;
  }

  pthread_cond_t* condition_;
  pthread_mutex_t* mutex_;
  bool is_ours_;
  int result_ = 0;
};

OBJMON_OUT_OF_LINE inline int wait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                   time_limit limit = {}) {
  if (!limit.is_valid()) {
    return EINVAL;
  }
  if (!mutex::is_ours(mutex)) {
    return is_ours(condition) ? bridged_wait{condition, mutex}.run(limit)
                              : wait_in_libc(condition, mutex, limit);
  }
  if (!is_ours(condition)) {
    adopt_if_unused(condition);
  }
  // glibc releases just one level, and does not ask who holds a plain mutex.
  if (is_ours(condition) && mutex::monitor_of(mutex).held_by_caller() &&
      mutex::extra_levels(mutex) == 0) {
    return wait_in_objmon(condition, mutex, limit);
  }
  return bridged_wait{condition, mutex}.run(limit);
}

OBJMON_INLINE int notify(pthread_cond_t* condition, notify_kind kind) {
  const bool ours = is_ours(condition);
  bridged_wait::let_waiters_arrive(ours);
  if (!ours) {
    return kind == notify_kind::one ? libc::cond_signal(condition)
                                    : libc::cond_broadcast(condition);
  }
  if (queue_of(condition).home() != nullptr) {
    detail::notify_condition(queue_of(condition), kind);
  }
  return 0;
}

/// Like glibc's, it waits for any thread that is still blocked.
inline int destroy(pthread_cond_t* condition) {
  if (!is_ours(condition)) {
    return libc::cond_destroy(condition);
  }
  const detail::condition_queue& queue = queue_of(condition);
  while (queue.home() != nullptr && !queue.predates_fork()) {
    ports::system_calls::nap();
  }
  return 0;
}

}  // namespace objmon::run::condition
