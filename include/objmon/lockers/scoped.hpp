// The lockers for everyday use.
#pragma once

#include <objmon/arch/compiler.hpp>
#include <objmon/lockers/basic_locker.hpp>
#include <objmon/lockers/when.hpp>

namespace objmon {

/// Holds a lock for a scope, as `std::lock_guard` does: `mutex_locker hold{lock}`.
///
/// A `lock_proof` may follow the lock, and the compiler then checks the lock's rank against it. The
/// locker is itself a proof for what is locked under it. Like every locker, it cannot be copied or
/// moved, its template arguments are deduced, and `mutex()` points to its lock.
template <lockable Lock, class... Options>
class OBJMON_TSA(scoped_lockable) mutex_locker
    : public detail::basic_locker<Lock, detail::options<Options...>> {
  static_assert(detail::options<Options...>::mode == detail::safepoint_mode::checked,
                "objmon: mutex_locker always checks for safepoints. Use mutex_locker_ex");

 public:
  /// Blocks until it has the lock.
  OBJMON_LOCKER_CONSTRUCTOR(mutex_locker, Lock&, &lock)
  /// Unlocks.
  OBJMON_INLINE ~mutex_locker() OBJMON_TSA(release_capability()) = default;
};
OBJMON_LOCKER_GUIDE(mutex_locker, lockable, Lock&);

/// A `mutex_locker` that also takes a pointer to the lock, and `no_safepoint_check` before the
/// proof. `mutex()` is null if the pointer was.
template <lockable Lock, class... Options>
class OBJMON_TSA(scoped_lockable) mutex_locker_ex
    : public detail::basic_locker<Lock, detail::options<Options...>> {
 public:
  /// Blocks until it has the lock.
  OBJMON_LOCKER_CONSTRUCTOR(mutex_locker_ex, Lock&, &lock)
  /// The same, but does nothing with null.
  OBJMON_LOCKER_CONSTRUCTOR(mutex_locker_ex, Lock*, lock)
  /// Unlocks, if it locked.
  OBJMON_INLINE ~mutex_locker_ex() OBJMON_TSA(release_capability()) = default;
};
OBJMON_LOCKER_GUIDE(mutex_locker_ex, lockable, Lock&);
OBJMON_LOCKER_GUIDE(mutex_locker_ex, lockable, Lock*);

/// Holds a monitor for a scope, and has its `wait`, `wait_for`, `wait_until`, `notify_one`,
/// `notify_all`, `await`, `await_for` and `await_until`. It does the work of a `std::unique_lock`
/// and a `std::condition_variable`.
///
/// `when(ready)`, `no_safepoint_check` and a `lock_proof` may follow the monitor, in that order.
/// The second applies to the waits too. The locker is itself a proof for what is locked under it.
template <monitor_type Lock, class... Options>
class OBJMON_TSA(scoped_lockable) monitor_locker
    : public detail::waiting_locker<Lock, detail::options<Options...>> {
 public:
  /// Blocks until it has the monitor.
  OBJMON_LOCKER_CONSTRUCTOR(monitor_locker, Lock&, &lock)
  /// The same, but with null it locks and notifies nothing, and a wait times out at once.
  OBJMON_LOCKER_CONSTRUCTOR(monitor_locker, Lock*, lock)
  /// Blocks until it has the monitor and the predicate holds. If that throws, it unlocks again.
  template <wait_predicate Ready>
  [[nodiscard]] monitor_locker(Lock& lock, when_t<Ready> guard, const Options&... /*options*/,
                               detail::call_site site = detail::call_site::here())
      OBJMON_TSA(acquire_capability(lock))
      : monitor_locker{
            lock.held_by_caller() ? detail::section::changed : detail::section::unchanged, lock,
            guard.ready, site} {}
  /// Unlocks, if it locked.
  OBJMON_INLINE ~monitor_locker() OBJMON_TSA(release_capability()) = default;

 private:
  /// `progress` has to be found out before the base locks.
  template <class Ready>
  monitor_locker(detail::section progress, Lock& lock, Ready& ready, detail::call_site site)
      : monitor_locker::base{&lock, site} {
    this->awaiting(ready, progress).await();
  }
};
OBJMON_LOCKER_GUIDE(monitor_locker, monitor_type, Lock&);
OBJMON_LOCKER_GUIDE(monitor_locker, monitor_type, Lock*);

/// Deduces the template arguments.
template <monitor_type Lock, wait_predicate Ready, class... Arguments>
monitor_locker(Lock&, const when_t<Ready>&, const Arguments&...)
    -> monitor_locker<Lock, detail::option_t<Arguments>...>;

}  // namespace objmon
