// The ways in which a locker can hold its lock.
#pragma once

#include <objmon/arch/compiler.hpp>
#include <objmon/monitor/access.hpp>
#include <objmon/monitor/annotations.hpp>

// Each has `acquire`, and a `release` for the end of the scope. Clang's analysis learns of the hold
// from the locker's constructor and destructor instead.

namespace objmon::detail {

struct exclusive_hold {
  static constexpr bool is_exclusive = true;

  template <class Lock>
  OBJMON_INLINE static void acquire(Lock& lock, safepoint_mode mode, call_site site) {
    monitor_access::acquire(lock, mode, site);
  }

  template <class Lock>
  OBJMON_INLINE static void release(Lock& lock) OBJMON_NO_THREAD_SAFETY_ANALYSIS {
    lock.unlock();
  }
};

/// An exclusive hold that may end before its scope does.
struct releasable_hold : exclusive_hold {
  template <class Lock>
  OBJMON_INLINE void release(Lock& lock) {
    if (!released) {
      released = true;
      exclusive_hold::release(lock);
    }
  }

  bool released = false;
};

struct shared_hold {
  static constexpr bool is_exclusive = false;

  template <class Lock>
  OBJMON_INLINE static void acquire(Lock& lock, safepoint_mode mode, call_site site) {
    monitor_access::acquire_shared(lock, mode, site);
  }

  template <class Lock>
  OBJMON_INLINE static void release(Lock& lock) OBJMON_NO_THREAD_SAFETY_ANALYSIS {
    lock.unlock_shared();
  }
};

/// The monitor knows whether its upgrader has upgraded.
struct upgrade_hold {
  static constexpr bool is_exclusive = false;

  template <class Monitor>
  static void acquire(Monitor& monitor, safepoint_mode mode, call_site site) noexcept {
    monitor_access::acquire_upgrade(monitor, mode, site);
  }

  template <class Monitor>
  static void upgrade(Monitor& monitor, safepoint_mode mode) noexcept {
    monitor_access::upgrade(monitor, mode);
  }

  template <class Monitor>
  static void release(Monitor& monitor) noexcept OBJMON_NO_THREAD_SAFETY_ANALYSIS {
    if (monitor.held_by_caller()) {
      monitor.unlock();
    } else {
      monitor.unlock_upgrade();
    }
  }
};

}  // namespace objmon::detail
