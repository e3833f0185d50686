// Lockers for a language runtime's collector and its self-checks.
#pragma once

#include <type_traits>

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

template <class Handle>
using monitor_behind = std::remove_reference_t<std::invoke_result_t<const Handle&>>;

/// An exclusive hold of a monitor that may move.
template <class Handle>
struct handle_hold : exclusive_hold {
  [[nodiscard]] OBJMON_INLINE auto* locate() const noexcept { return &handle(); }

  Handle handle;
};

}  // namespace detail

/// A function of no arguments that returns a reference to a monitor, wherever a garbage collector
/// has last put it. It must not throw or reach a safepoint.
template <class Handle>
concept monitor_handle = std::is_lvalue_reference_v<std::invoke_result_t<const Handle&>> &&
                         monitor_type<detail::monitor_behind<Handle>>;

/// A `monitor_locker` for a monitor that `move_to` may move while it is held. It keeps a copy of
/// the handle, and asks that for the monitor at every use, as do an unlocker and a `condition` that
/// are given this locker. `no_safepoint_check` and then a `lock_proof` may follow the handle.
template <monitor_handle Handle, class... Options>
class handle_locker
    : public detail::waiting_locker<detail::monitor_behind<Handle>, detail::options<Options...>,
                                    detail::handle_hold<Handle>> {
 public:
  /// Blocks until it has the monitor.
  [[nodiscard]] OBJMON_INLINE explicit handle_locker(
      const Handle& handle, const Options&... /*options*/,
      detail::call_site site = detail::call_site::here()) noexcept
      : handle_locker::base{&handle(), site, {{}, handle}} {}
  /// Unlocks the monitor where it is now.
  OBJMON_INLINE ~handle_locker() = default;
};

/// Deduces the template arguments.
template <monitor_handle Handle, class... Arguments>
handle_locker(Handle, const Arguments&...) -> handle_locker<Handle, detail::option_t<Arguments>...>;

/// A locker for code that a garbage collector shares with other threads. It takes nothing when the
/// caller is inside its own `stop_the_world` or a `gc_worker_scope`, so pass the lock to that stop.
/// `no_safepoint_check` and then a `lock_proof` may follow the lock.
template <lockable Lock, class... Options>
class OBJMON_TSA(scoped_lockable) gc_mutex_locker
    : public detail::basic_locker<Lock, detail::options<Options...>> {
 public:
  /// Blocks until it has the lock, unless the caller acts for a stopped world.
  OBJMON_LOCKER_CONSTRUCTOR(gc_mutex_locker, Lock&,
                            detail::current_context().runtime.acts_for_stopped_world ? nullptr
                                                                                     : &lock)
  /// Unlocks, if it locked.
  OBJMON_INLINE ~gc_mutex_locker() OBJMON_TSA(release_capability()) = default;
};
OBJMON_LOCKER_GUIDE(gc_mutex_locker, lockable, Lock&);

/// A locker for debugging code, which may run under any locks. It ignores the order of ranks and so
/// can deadlock, and it does not compile with `NDEBUG`. `no_safepoint_check` and then a
/// `lock_proof` may follow the lock.
template <lockable Lock, class... Options>
class OBJMON_TSA(scoped_lockable) verify_mutex_locker
    : public detail::basic_locker<Lock, detail::options<Options...>, detail::exclusive_hold,
                                  detail::order::any> {
  static_assert(detail::may_verify<Lock>,
                "objmon: verify_mutex_locker can deadlock, so it does not compile with NDEBUG. Put "
                "it under #ifndef NDEBUG");

 public:
  /// Blocks until it has the lock, unless the caller holds it already.
  OBJMON_LOCKER_CONSTRUCTOR(verify_mutex_locker, Lock&, lock.held_by_caller() ? nullptr : &lock)
  /// Unlocks, if it locked.
  OBJMON_INLINE ~verify_mutex_locker() OBJMON_TSA(release_capability()) = default;
};
OBJMON_LOCKER_GUIDE(verify_mutex_locker, lockable, Lock&);

}  // namespace objmon
