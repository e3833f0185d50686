// The lockers for everyday use. Each takes a lock, then optionally `no_safepoint_check`, then
// optionally a proof; and each is itself a proof.
#pragma once

#include <objmon/arch/compiler.hpp>
#include <objmon/lockers/basic_locker.hpp>

namespace objmon {

/// Holds a lock for a scope, and always checks for safepoints.
template <lockable Lock, class... Options>
class OBJMON_TSA(scoped_lockable) mutex_locker
    : public detail::basic_locker<Lock, detail::options<Options...>> {
  using base = detail::basic_locker<Lock, detail::options<Options...>>;
  static_assert(base::mode == detail::safepoint_mode::checked,
                "objmon: mutex_locker always checks for safepoints. Use mutex_locker_ex");

 public:
  [[nodiscard]] OBJMON_INLINE explicit mutex_locker(
      Lock& lock, const Options&... /*options*/,
      detail::call_site site = detail::call_site::here()) noexcept(monitor_type<Lock>)
      OBJMON_TSA(acquire_capability(lock))
      : base{&lock, site} {}
  OBJMON_INLINE ~mutex_locker() OBJMON_TSA(release_capability()) = default;
};

template <lockable Lock, class... Arguments>
mutex_locker(Lock&, const Arguments&...) -> mutex_locker<Lock, detail::option_t<Arguments>...>;

/// Also takes `no_safepoint_check`, and a pointer. With null it does nothing.
template <lockable Lock, class... Options>
class OBJMON_TSA(scoped_lockable) mutex_locker_ex
    : public detail::basic_locker<Lock, detail::options<Options...>> {
  using base = detail::basic_locker<Lock, detail::options<Options...>>;

 public:
  [[nodiscard]] OBJMON_INLINE explicit mutex_locker_ex(
      Lock& lock, const Options&... /*options*/,
      detail::call_site site = detail::call_site::here()) noexcept(monitor_type<Lock>)
      OBJMON_TSA(acquire_capability(lock))
      : base{&lock, site} {}
  [[nodiscard]] OBJMON_INLINE explicit mutex_locker_ex(
      Lock* lock, const Options&... /*options*/,
      detail::call_site site = detail::call_site::here()) noexcept(monitor_type<Lock>)
      OBJMON_TSA(acquire_capability(lock))
      : base{lock, site} {}
  OBJMON_INLINE ~mutex_locker_ex() OBJMON_TSA(release_capability()) = default;
};

template <lockable Lock, class... Arguments>
mutex_locker_ex(Lock&, const Arguments&...)
    -> mutex_locker_ex<Lock, detail::option_t<Arguments>...>;
template <lockable Lock, class... Arguments>
mutex_locker_ex(Lock*, const Arguments&...)
    -> mutex_locker_ex<Lock, detail::option_t<Arguments>...>;

/// A mutex_locker_ex that can also wait and notify.
template <monitor_type Lock, class... Options>
class OBJMON_TSA(scoped_lockable) monitor_locker
    : public detail::waiting_locker<Lock, detail::options<Options...>> {
  using base = detail::waiting_locker<Lock, detail::options<Options...>>;

 public:
  [[nodiscard]] OBJMON_INLINE explicit monitor_locker(
      Lock& lock, const Options&... /*options*/,
      detail::call_site site = detail::call_site::here()) noexcept
      OBJMON_TSA(acquire_capability(lock))
      : base{&lock, site} {}
  [[nodiscard]] OBJMON_INLINE explicit monitor_locker(
      Lock* lock, const Options&... /*options*/,
      detail::call_site site = detail::call_site::here()) noexcept
      OBJMON_TSA(acquire_capability(lock))
      : base{lock, site} {}
  OBJMON_INLINE ~monitor_locker() OBJMON_TSA(release_capability()) = default;
};

template <monitor_type Lock, class... Arguments>
monitor_locker(Lock&, const Arguments&...) -> monitor_locker<Lock, detail::option_t<Arguments>...>;
template <monitor_type Lock, class... Arguments>
monitor_locker(Lock*, const Arguments&...) -> monitor_locker<Lock, detail::option_t<Arguments>...>;

}  // namespace objmon
