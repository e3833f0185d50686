// The library's other parts reach into a monitor, or a ranked foreign lock, through this.
#pragma once

#include <cstdint>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/queue/safepoint_gate.hpp>
#include <objmon/core/queue/wait.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/monitor/call_site.hpp>

namespace objmon::detail {

/// Defined by <objmon/safepoint.hpp>, which `move_to` needs.
template <class Monitor>
struct monitor_mover;

struct monitor_access {
  template <class Lock>
  static constexpr safepoint_mode plain_mode = Lock::hooks::plain_mode;

  template <class Lock>
  static const lock_word& word(const Lock& lock) noexcept {
    return lock.word_;
  }

  template <class Monitor>
  static bool is_forwarded(const Monitor& monitor) noexcept {
    return monitor.header_.is_forwarded();
  }

  template <class Lock>
  static void check_order(const Lock& lock, call_site site) noexcept {
    Lock::hooks::check_order(lock.word_, site);
  }

  template <class Lock>
  OBJMON_INLINE static void acquire(Lock& lock, safepoint_mode mode, call_site site) {
    lock.acquire(mode, site);
  }

  template <class Lock>
  OBJMON_INLINE static void acquire_shared(Lock& lock, safepoint_mode mode, call_site site) {
    lock.acquire_shared(mode, site);
  }

  template <class Monitor>
  static void acquire_upgrade(Monitor& monitor, safepoint_mode mode, call_site site) noexcept {
    monitor.acquire_upgrade(mode, site);
  }

  template <class Monitor>
  static void upgrade(Monitor& monitor, safepoint_mode mode) noexcept {
    monitor.upgrade(mode);
  }

  /// For the holder: gives up all levels but one, and returns how many that was.
  template <class Lock>
  OBJMON_INLINE static std::uint32_t drop_extra_levels(Lock& lock) {
    if constexpr (requires { typename Lock::tracker; }) {
      if (Lock::tracker::is_plainly_last_level(current_context(), lock.word_)) [[likely]] {
        return 0;
      }
    }
    return lock.drop_extra_levels();
  }

  template <class Lock>
  static void add_levels(Lock& lock, std::uint32_t levels) {
    lock.add_levels(levels);
  }

  /// Reports misuse, and is false if the caller cannot wait. It serves conditions too.
  template <class Monitor>
  static bool prepare_wait(const Monitor& monitor, safepoint_mode mode) noexcept {
    return monitor.prepare_wait(mode);
  }

  /// The same, for the monitor's own wait set.
  template <class Monitor>
  static bool may_wait(const Monitor& monitor, safepoint_mode mode = plain_mode<Monitor>) noexcept {
    return monitor.may_wait(mode);
  }

  template <class Monitor>
  static wait_status wait_once(Monitor& monitor, wait_request& request,
                               safepoint_mode mode = plain_mode<Monitor>) noexcept {
    return monitor.wait_once(request, mode);
  }
};

}  // namespace objmon::detail
