// Scoped lockers.
#pragma once

#include <objmon/arch/compiler.hpp>
#include <objmon/monitor.hpp>
#include <objmon/monitor/wait_forms.hpp>

namespace objmon {

/// Holds a monitor for a scope.
template <monitor_type Monitor>
class mutex_locker {
 public:
  [[nodiscard]] OBJMON_INLINE explicit mutex_locker(Monitor& monitor) noexcept : monitor_{monitor} {
    monitor_.lock();
  }
  mutex_locker(const mutex_locker&) = delete;
  mutex_locker& operator=(const mutex_locker&) = delete;
  OBJMON_INLINE ~mutex_locker() { monitor_.unlock(); }

  [[nodiscard]] Monitor* mutex() const noexcept { return &monitor_; }

 private:
  Monitor& monitor_;
};

/// A mutex_locker that can also wait and notify.
template <monitor_type Monitor>
class monitor_locker : public mutex_locker<Monitor>,
                       public detail::wait_forms<monitor_locker<Monitor>> {
 public:
  [[nodiscard]] OBJMON_INLINE explicit monitor_locker(Monitor& monitor) noexcept
      : mutex_locker<Monitor>{monitor} {}

  void notify_one() noexcept { this->mutex()->notify_one(); }
  void notify_all() noexcept { this->mutex()->notify_all(); }

 private:
  friend detail::wait_forms<monitor_locker>;

  [[nodiscard]] bool may_wait() const noexcept {
    return detail::monitor_access::may_wait(*this->mutex());
  }

  wait_status wait_once(detail::wait_request& request) noexcept {
    return detail::monitor_access::wait_once(*this->mutex(), request);
  }
};

}  // namespace objmon
