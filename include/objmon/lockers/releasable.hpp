// The locker that can unlock before its scope ends.
#pragma once

#include <objmon/arch/compiler.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/lockers/basic_locker.hpp>

namespace objmon {

/// A locker with `unlock`. If its lock is a monitor, it can wait and notify as a `monitor_locker`
/// does. `no_safepoint_check` and then a `lock_proof` may follow the lock.
///
/// It stays a proof after `unlock`, and allows no more than it did before. It cannot lock again,
/// since lockers that were given that proof might then be holding lower ranks.
template <lockable Lock, class... Options>
class OBJMON_TSA(scoped_lockable) releasable_locker
    : public detail::waiting_locker<Lock, detail::options<Options...>, detail::releasable_hold> {
 public:
  /// Blocks until it has the lock.
  OBJMON_LOCKER_CONSTRUCTOR(releasable_locker, Lock&, &lock)
  /// Unlocks, unless `unlock` has.
  OBJMON_INLINE ~releasable_locker() OBJMON_TSA(release_capability()) = default;

  /// Unlocks now. A second call is reported as `unlock_by_non_owner`, even if an outer locker holds
  /// the same lock. Waits and notifications still go to the monitor, which reports them unless the
  /// caller holds it in some other way.
  OBJMON_INLINE void unlock() OBJMON_TSA(release_capability()) {
    if (!owns_lock()) [[unlikely]] {
      detail::report(failure_cause::unlock_by_non_owner, this->mutex());
    }
    this->hold().release(*this->mutex());
  }

  /// True until `unlock` is called.
  [[nodiscard]] bool owns_lock() const noexcept { return !this->hold().released; }
};
OBJMON_LOCKER_GUIDE(releasable_locker, lockable, Lock&);

}  // namespace objmon
