// A further wait set for a monitor, in the place of std::condition_variable.
#pragma once

#include <type_traits>

#include <objmon/core/queue/followed.hpp>
#include <objmon/core/queue/record.hpp>
#include <objmon/core/queue/wait.hpp>
#include <objmon/core/queue/wait_set.hpp>
#include <objmon/monitor.hpp>
#include <objmon/monitor/wait_forms.hpp>

namespace objmon {

/// What a `condition` can wait with: a monitor, or a locker, `std::unique_lock` or
/// `std::shared_lock` that holds one.
template <class Lock>
concept monitor_lock = monitor_type<Lock> || requires(Lock& lock) {
  requires monitor_type<std::remove_pointer_t<decltype(lock.mutex())>>;
};

namespace detail {

template <monitor_lock Lock>
auto* monitor_of(Lock& lock) noexcept {
  if constexpr (monitor_type<Lock>) {
    return &lock;
  } else {
    return lock.mutex();
  }
}

template <monitor_type Monitor>
class condition_wait : public wait_forms<condition_wait<Monitor>> {
  static_assert(Monitor::policies::inflates,
                "objmon: inflate::never has no queue, so no condition can wait with it");

 public:
  condition_wait(Monitor* monitor, condition_queue& condition, safepoint_mode mode) noexcept
      : monitor_{monitor}, condition_{condition}, mode_{mode} {}

  [[nodiscard]] bool may_wait() const noexcept {
    if (monitor_.get() == nullptr) {
      report(failure_cause::wait_by_non_owner, nullptr);
      return false;
    }
    return monitor_access::prepare_wait(*monitor_, mode_);
  }

  wait_status wait_once(wait_request& request) noexcept {
    request.condition = &condition_;
    return monitor_access::wait_once(*monitor_, request, mode_);
  }

 private:
  followed<Monitor> monitor_;
  condition_queue& condition_;
  safepoint_mode mode_;
};

/// A locker waits as it locked, and anything else as the monitor's own members do.
template <monitor_lock Lock>
constexpr safepoint_mode wait_mode_of() noexcept {
  if constexpr (requires { safepoint_mode{Lock::mode}; }) {
    return Lock::mode;
  } else {
    return monitor_access::plain_mode<
        std::remove_pointer_t<decltype(monitor_of(std::declval<Lock&>()))>>;
  }
}

}  // namespace detail

/// A further wait set for a monitor or a `mutex`, in the place of `std::condition_variable`.
///
/// Threads that wait on it at the same time must use the same monitor. It cannot be copied or
/// moved, and may be destroyed as soon as all its waiters have been notified.
class condition {
 public:
  condition() = default;
  condition(const condition&) = delete;
  condition& operator=(const condition&) = delete;
  ~condition() = default;

  /// Chooses the thread that has waited longest, if there is one. The caller need not hold the
  /// lock.
  void notify_one() noexcept { notify(notify_kind::one); }
  /// Chooses every thread that is waiting. The caller need not hold the lock.
  void notify_all() noexcept { notify(notify_kind::all); }

  /// Waits on this condition. `lock` is a monitor that the caller holds, or its locker. After that
  /// it takes the arguments of any `basic_object_monitor::wait`, and has the same rules and result.
  template <monitor_lock Lock, class... Args>
  auto wait(Lock& lock, Args&&... args) {
    return with(lock).wait(static_cast<Args&&>(args)...);
  }

  /// The same for `basic_object_monitor::wait_for`.
  template <monitor_lock Lock, class... Args>
  auto wait_for(Lock& lock, Args&&... args) {
    return with(lock).wait_for(static_cast<Args&&>(args)...);
  }

  /// The same for `basic_object_monitor::wait_until`.
  template <monitor_lock Lock, class... Args>
  auto wait_until(Lock& lock, Args&&... args) {
    return with(lock).wait_until(static_cast<Args&&>(args)...);
  }

 private:
  template <class Lock>
  auto with(Lock& lock) noexcept {
    return detail::condition_wait{detail::monitor_of(lock), queue_, detail::wait_mode_of<Lock>()};
  }

  void notify(notify_kind kind) noexcept {
    if (detail::has_waiter_roll || queue_.home() != nullptr) {
      detail::notify_condition(queue_, kind);
    }
  }

  detail::condition_queue queue_;
};

}  // namespace objmon
