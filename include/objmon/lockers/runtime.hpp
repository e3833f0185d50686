// Lockers for a language runtime's collector and its self-checks.
#pragma once

#include <objmon/arch/compiler.hpp>
#include <objmon/lockers/basic_locker.hpp>

namespace objmon {

namespace detail {

#ifdef NDEBUG
template <class Lock>
concept may_verify = false;
#else
template <class Lock>
concept may_verify = true;
#endif

}  // namespace detail

/// Takes nothing when the caller has stopped the world, or works for the thread that has.
template <lockable Lock, class... Options>
class OBJMON_TSA(scoped_lockable) gc_mutex_locker
    : public detail::basic_locker<Lock, detail::options<Options...>> {
  using base = detail::basic_locker<Lock, detail::options<Options...>>;

 public:
  [[nodiscard]] OBJMON_INLINE explicit gc_mutex_locker(
      Lock& lock, const Options&... /*options*/,
      detail::call_site site = detail::call_site::here()) noexcept(monitor_type<Lock>)
      OBJMON_TSA(acquire_capability(lock))
      : base{detail::current_context().acts_for_stopped_world ? nullptr : &lock, site} {}
  OBJMON_INLINE ~gc_mutex_locker() OBJMON_TSA(release_capability()) = default;
};

template <lockable Lock, class... Arguments>
gc_mutex_locker(Lock&, const Arguments&...)
    -> gc_mutex_locker<Lock, detail::option_t<Arguments>...>;

/// For debugging code: takes the lock in any order, and not at all if the caller holds it.
template <lockable Lock, class... Options>
class OBJMON_TSA(scoped_lockable) verify_mutex_locker
    : public detail::basic_locker<Lock, detail::options<Options...>, detail::order::any> {
  using base = detail::basic_locker<Lock, detail::options<Options...>, detail::order::any>;
  static_assert(detail::may_verify<Lock>,
                "objmon: verify_mutex_locker can deadlock, so it does not compile with NDEBUG. Put "
                "it under #ifndef NDEBUG");

 public:
  [[nodiscard]] OBJMON_INLINE explicit verify_mutex_locker(
      Lock& lock, const Options&... /*options*/,
      detail::call_site site = detail::call_site::here()) noexcept(monitor_type<Lock>)
      OBJMON_TSA(acquire_capability(lock))
      : base{lock.held_by_caller() ? nullptr : &lock, site} {}
  OBJMON_INLINE ~verify_mutex_locker() OBJMON_TSA(release_capability()) = default;
};

template <lockable Lock, class... Arguments>
verify_mutex_locker(Lock&, const Arguments&...)
    -> verify_mutex_locker<Lock, detail::option_t<Arguments>...>;

}  // namespace objmon
