// The lockers for readers.
#pragma once

#include <objmon/arch/compiler.hpp>
#include <objmon/lockers/basic_locker.hpp>

namespace objmon {

/// A lock that has a shared mode: a monitor with `sharing::allowed`, or a `ranked` lock such as
/// `ranked<std::shared_mutex, N>`.
template <class T>
concept shared_lockable = lockable<T> && requires(T& lock) { lock.lock_shared(); };

/// A monitor with `sharing::allowed`.
template <class T>
concept upgrade_lockable = monitor_type<T> && shared_lockable<T>;

/// Holds a lock in shared mode for a scope, as `std::shared_lock` does. `no_safepoint_check` and
/// then a `lock_proof` may follow the lock, and the locker is itself a proof. Readers obey the
/// order of ranks too, since a queued writer makes them block.
///
/// If the lock is a monitor, the locker can wait on it or on a `condition`. It cannot notify.
template <shared_lockable Lock, class... Options>
class OBJMON_TSA(scoped_lockable) shared_locker
    : public detail::waiting_locker<Lock, detail::options<Options...>, detail::shared_hold> {
 public:
  /// Blocks until it shares the lock.
  OBJMON_READER_CONSTRUCTOR(shared_locker)
  /// Gives up its share.
  OBJMON_INLINE ~shared_locker() OBJMON_TSA(release_capability()) = default;
};
OBJMON_LOCKER_GUIDE(shared_locker, shared_lockable, Lock&);

/// Reads beside other readers, and can become the writer with no other writer in between. A monitor
/// has one upgrader at a time, which must not hold it in any other way. `no_safepoint_check` and
/// then a `lock_proof` may follow the monitor, and the locker is itself a proof.
///
/// Between `upgrade` and `downgrade` it can wait and notify as a `monitor_locker` does.
template <upgrade_lockable Lock, class... Options>
class OBJMON_TSA(scoped_lockable) upgrade_locker
    : public detail::waiting_locker<Lock, detail::options<Options...>, detail::upgrade_hold> {
 public:
  /// Blocks until it is the monitor's upgrader.
  OBJMON_READER_CONSTRUCTOR(upgrade_locker)
  /// Unlocks, whether or not it has upgraded.
  OBJMON_INLINE ~upgrade_locker() OBJMON_TSA(release_capability()) = default;

  /// Blocks until every reader has left, and is then the writer. It must not be the writer already.
  /// Readers may need locks of lower rank before they can leave, so the caller must hold none.
  void upgrade() noexcept OBJMON_TSA(release_capability()) OBJMON_TSA(acquire_capability()) {
    detail::upgrade_hold::upgrade(*this->mutex(), upgrade_locker::mode);
  }

  /// Undoes `upgrade`, and lets readers in again.
  void downgrade() noexcept OBJMON_TSA(release_capability())
      OBJMON_TSA(acquire_shared_capability()) OBJMON_NO_THREAD_SAFETY_ANALYSIS {
    this->mutex()->unlock_and_lock_upgrade();
  }
};
OBJMON_LOCKER_GUIDE(upgrade_locker, upgrade_lockable, Lock&);

}  // namespace objmon
