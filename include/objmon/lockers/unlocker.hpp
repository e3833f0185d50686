// Unlockers: give up a locker's lock for a scope.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/lockers/rules.hpp>

namespace objmon {

/// A locker that holds one lock exclusively: any but a `multi_locker`, a reader's or an upgrader's.
template <class Locker>
concept single_locker = lock_proof<Locker> && Locker::is_exclusive;

namespace detail {

/// Releases every level, and takes them all back at the end. Does nothing if the locker took
/// nothing.
template <class Locker, safepoint_mode Mode>
class basic_unlocker {
  using lock_type = std::remove_pointer_t<decltype(std::declval<const Locker&>().mutex())>;

 public:
  basic_unlocker(const basic_unlocker&) = delete;
  basic_unlocker& operator=(const basic_unlocker&) = delete;

 protected:
  OBJMON_INLINE basic_unlocker(const Locker& locker, call_site site) : site_{site} {
    lock_type* lock = locker.mutex();
    (void)safepoint_rule<lock_type, Mode, typename Locker::proof_type>{};
    if (lock == nullptr) {
      return;
    }
    if (!lock->held_by_caller()) [[unlikely]] {
      report(failure_cause::unlock_by_non_owner, lock);
      return;
    }
    extra_levels_ = monitor_access::drop_extra_levels(*lock);
    lock->unlock();
    if constexpr (follows_handle) {
      released_ = &locker;
    } else {
      released_ = lock;
    }
  }

  OBJMON_INLINE ~basic_unlocker() {
    if (released_ != nullptr) {
      monitor_access::acquire(released(), Mode, site_);
      if (extra_levels_ != 0) [[unlikely]] {
        monitor_access::add_levels(released(), extra_levels_);
      }
    }
  }

 private:
  static constexpr bool follows_handle = requires { requires Locker::follows_handle; };

  [[nodiscard]] OBJMON_INLINE lock_type& released() const noexcept {
    if constexpr (follows_handle) {
      return *released_->mutex();
    } else {
      return *released_;
    }
  }

  std::conditional_t<follows_handle, const Locker, lock_type>* released_ = nullptr;
  std::uint32_t extra_levels_ = 0;
  call_site site_;
};

}  // namespace detail

/// Releases a locker's lock for a scope, however many times the caller has locked it. It does
/// nothing if the locker took nothing. The locker must outlive it.
template <single_locker Locker>
class mutex_unlocker : detail::basic_unlocker<Locker, detail::safepoint_mode::checked> {
 public:
  /// Unlocks. A caller that does not hold the lock is reported as `unlock_by_non_owner`.
  [[nodiscard]] OBJMON_INLINE explicit mutex_unlocker(
      const Locker& locker, detail::call_site site = detail::call_site::here())
      : mutex_unlocker::basic_unlocker{locker, site} {}
  /// Blocks until it has the lock again, as many times as before.
  OBJMON_INLINE ~mutex_unlocker() = default;
};

/// A `mutex_unlocker` that also takes `no_safepoint_check`, which applies when it locks again.
template <single_locker Locker, std::same_as<no_safepoint_check_t>... Options>
class mutex_unlocker_ex : detail::basic_unlocker<Locker, detail::options<Options...>::mode> {
 public:
  /// Unlocks. A caller that does not hold the lock is reported as `unlock_by_non_owner`.
  [[nodiscard]] OBJMON_INLINE explicit mutex_unlocker_ex(
      const Locker& locker, const Options&... /*options*/,
      detail::call_site site = detail::call_site::here())
      : mutex_unlocker_ex::basic_unlocker{locker, site} {}
  /// Blocks until it has the lock again, as many times as before.
  OBJMON_INLINE ~mutex_unlocker_ex() = default;
};

/// Deduces the template arguments.
template <single_locker Locker>
mutex_unlocker_ex(const Locker&, no_safepoint_check_t)
    -> mutex_unlocker_ex<Locker, no_safepoint_check_t>;

}  // namespace objmon
