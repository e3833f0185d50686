// The functions that the preloaded library puts in front of the C library's.
//
// They have no symbol version, so they stand in for every version. The library is built without
// exceptions, so a cancellation unwinds through its frames and runs nothing in them.
#include <pthread.h>

#include <cerrno>

#include "cancellation.hpp"
#include "condition.hpp"
#include "libc.hpp"
#include "mutex.hpp"
#include "rwlock.hpp"
#include "watch.hpp"

namespace objmon::run {
namespace {

void on_failure(const failure& what) {
  switch (what.cause) {
    case failure_cause::abandoned:           // Another thread may yet unlock it.
    case failure_cause::condition_mismatch:  // The waiter polls instead.
      return;
    case failure_cause::unlock_by_non_owner:
      abort_on_failure({what.cause, what.monitor,
                        "pthread_rwlock_unlock by a thread that does not hold the lock"});
    default:
      abort_on_failure(what);
  }
}

[[gnu::constructor]] void start() {
  libc::find_all();
  set_failure_handler(on_failure);
  pthread_atfork(nullptr, nullptr, condition::remake_bridges);
}

}  // namespace
}  // namespace objmon::run

using objmon::notify_kind;
using objmon::run::watch;
namespace run = objmon::run;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
#pragma GCC visibility push(default)
extern "C" {

int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  return watch::lock(mutex, [=] { return run::mutex::lock(mutex); });
}

int pthread_mutex_trylock(pthread_mutex_t* mutex) noexcept {
  return watch::try_lock(mutex, [=] { return run::mutex::try_lock(mutex); });
}

int pthread_mutex_timedlock(pthread_mutex_t* mutex, const timespec* when) noexcept {
  return watch::lock(mutex, [=] { return run::mutex::lock(mutex, {CLOCK_REALTIME, when}); });
}

int pthread_mutex_clocklock(pthread_mutex_t* mutex, clockid_t clock,
                            const timespec* when) noexcept {
  const run::time_limit limit{clock, when};
  if (!limit.has_valid_clock()) {
    return EINVAL;
  }
  return watch::lock(mutex, [=] { return run::mutex::lock(mutex, limit); });
}

int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
  return watch::unlock(mutex, [=] { return run::mutex::unlock(mutex); });
}

int pthread_mutex_destroy(pthread_mutex_t* mutex) noexcept {
  return run::mutex::destroy(mutex);
}

// The older version would clear only the first word.
int pthread_cond_init(pthread_cond_t* condition, const pthread_condattr_t* attributes) noexcept {
  return run::libc::cond_init(condition, attributes);
}

int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  return watch::wait(mutex, [=] { return run::condition::wait(condition, mutex); });
}

int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                           const timespec* when) {
  const run::time_limit limit{run::condition::clock_of(condition), when};
  return watch::wait(mutex, [=] { return run::condition::wait(condition, mutex, limit); });
}

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const timespec* when) {
  return watch::wait(mutex, [=] { return run::condition::wait(condition, mutex, {clock, when}); });
}

int pthread_cond_signal(pthread_cond_t* condition) noexcept {
  return run::condition::notify(condition, notify_kind::one);
}

int pthread_cond_broadcast(pthread_cond_t* condition) noexcept {
  return run::condition::notify(condition, notify_kind::all);
}

int pthread_cond_destroy(pthread_cond_t* condition) noexcept {
  return run::condition::destroy(condition);
}

int pthread_rwlock_rdlock(pthread_rwlock_t* lock) noexcept {
  return watch::lock(lock, [=] { return run::rwlock::read(lock); });
}

int pthread_rwlock_tryrdlock(pthread_rwlock_t* lock) noexcept {
  return watch::try_lock(lock, [=] { return run::rwlock::try_read(lock); });
}

int pthread_rwlock_timedrdlock(pthread_rwlock_t* lock, const timespec* when) noexcept {
  return watch::lock(lock, [=] { return run::rwlock::read_slow(lock, {CLOCK_REALTIME, when}); });
}

int pthread_rwlock_clockrdlock(pthread_rwlock_t* lock, clockid_t clock,
                               const timespec* when) noexcept {
  return watch::lock(lock, [=] { return run::rwlock::read_slow(lock, {clock, when}); });
}

int pthread_rwlock_wrlock(pthread_rwlock_t* lock) noexcept {
  return watch::lock(lock, [=] { return run::rwlock::write(lock); });
}

int pthread_rwlock_trywrlock(pthread_rwlock_t* lock) noexcept {
  return watch::try_lock(lock, [=] { return run::rwlock::try_write(lock); });
}

int pthread_rwlock_timedwrlock(pthread_rwlock_t* lock, const timespec* when) noexcept {
  return watch::lock(lock, [=] { return run::rwlock::write_slow(lock, {CLOCK_REALTIME, when}); });
}

int pthread_rwlock_clockwrlock(pthread_rwlock_t* lock, clockid_t clock,
                               const timespec* when) noexcept {
  return watch::lock(lock, [=] { return run::rwlock::write_slow(lock, {clock, when}); });
}

int pthread_rwlock_unlock(pthread_rwlock_t* lock) noexcept {
  return watch::unlock(lock, [=] { return run::rwlock::unlock(lock); });
}

int pthread_cancel(pthread_t thread) {
  return run::cancel(thread);
}

// Programs that were linked with glibc before 2.34 may use these names too.
#define OBJMON_RUN_ALIAS(name) [[gnu::alias(#name)]] decltype(name) old_##name asm("__" #name)

OBJMON_RUN_ALIAS(pthread_mutex_lock);
OBJMON_RUN_ALIAS(pthread_mutex_trylock);
OBJMON_RUN_ALIAS(pthread_mutex_unlock);
OBJMON_RUN_ALIAS(pthread_mutex_destroy);
OBJMON_RUN_ALIAS(pthread_rwlock_rdlock);
OBJMON_RUN_ALIAS(pthread_rwlock_tryrdlock);
OBJMON_RUN_ALIAS(pthread_rwlock_wrlock);
OBJMON_RUN_ALIAS(pthread_rwlock_trywrlock);
OBJMON_RUN_ALIAS(pthread_rwlock_unlock);

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
