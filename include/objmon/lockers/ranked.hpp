// Gives a lock from another library a place in the order.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include <objmon/core/process/attach.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/engine/tiered/holds.hpp>
#include <objmon/monitor.hpp>

namespace objmon {

/// A type with `lock()` and `unlock()`, as the standard's BasicLockable has.
template <class L>
concept basic_lockable = requires(L& lock) {
  lock.lock();
  lock.unlock();
};

namespace detail {

/// Names a foreign lock's exclusive holder, in the format of a monitor.
struct foreign_word : lock_word {
  OBJMON_INLINE constexpr foreign_word() noexcept {
    if (!std::is_constant_evaluated()) {
      order_learner::forget(*this);
    }
  }
};

}  // namespace detail

/// A lock from another library, such as `std::mutex`, with the rank `N`. Lockers accept it, and it
/// takes part in the checks of lock order. It has each standard member that `Lockable` has.
/// `by_address` may follow the rank, as in a monitor's.
///
/// The thread that locks it must unlock it. `stop_the_world` waits for a mutator that is blocked on
/// it.
template <basic_lockable Lockable, auto N, std::same_as<by_address>... Nesting>
class OBJMON_TSA(capability("mutex")) ranked {
  static_assert(!monitor_type<Lockable>,
                "objmon: ranked<> is for foreign locks. Give a monitor the policy rank<N>");

 public:
  /// What lockers read, as they do of a monitor.
  struct policies {
    /// Its place in the order.
    using rank = objmon::rank<N, Nesting...>;
    /// Lockers may take it with or without `no_safepoint_check`.
    using safepoint_check = objmon::safepoint_check::per_call;
  };

  /// Value-initializes the `Lockable`.
  ranked() = default;

  /// Constructs the `Lockable` from the arguments.
  template <class First, class... Rest>
    requires std::constructible_from<Lockable, First, Rest...>
  constexpr explicit ranked(First&& first, Rest&&... rest)
      : lock_(static_cast<First&&>(first), static_cast<Rest&&>(rest)...) {}

  ranked(const ranked&) = delete;
  ranked& operator=(const ranked&) = delete;
  ~ranked() = default;

  /// Blocks until it has the lock. With `OBJMON_CHECK_RANKS` on, it first reports a wrong order as
  /// `failure_cause::rank_violation`, and a re-entry that `try_lock` refuses as
  /// `forbidden_recursion`.
  OBJMON_INLINE void lock() OBJMON_TSA(acquire_capability()) {
    acquire(detail::safepoint_mode::unchecked, call_site::unknown());
  }

  /// Takes the lock if it can without blocking, and says whether it did. Any order is allowed.
  [[nodiscard]] OBJMON_INLINE OBJMON_TSA(try_acquire_capability(true)) bool try_lock()
    requires requires(Lockable& foreign) { foreign.try_lock(); }
  {
    return own_if(lock_.try_lock());
  }

  /// Blocks for at most `length`, and says whether it has the lock. The order is checked.
  template <duration_like Duration>
    requires requires(Lockable& foreign, Duration length) { foreign.try_lock_for(length); }
  [[nodiscard]] OBJMON_INLINE bool try_lock_for(const Duration& length)
      OBJMON_TSA(try_acquire_capability(true)) {
    hooks::check_order(word_, call_site::unknown());
    return own_if(lock_.try_lock_for(length));
  }

  /// Blocks until `when` at the latest, and says whether it has the lock. The order is checked.
  template <time_point_like TimePoint>
    requires requires(Lockable& foreign, TimePoint when) { foreign.try_lock_until(when); }
  [[nodiscard]] OBJMON_INLINE bool try_lock_until(const TimePoint& when)
      OBJMON_TSA(try_acquire_capability(true)) {
    hooks::check_order(word_, call_site::unknown());
    return own_if(lock_.try_lock_until(when));
  }

  /// Undoes one lock. A caller that does not hold it is reported as `unlock_by_non_owner`.
  OBJMON_INLINE void unlock() OBJMON_TSA(release_capability()) {
    if (!held_by_caller()) [[unlikely]] {
      detail::report(failure_cause::unlock_by_non_owner, this);
      return;
    }
    if (--depth_ == 0) {
      detail::current_context().foreign_locks.remove_hold(foreign_use::exclusive(word_));
      hooks::before_unlock(word_);
      word_.release(detail::word_value{0});
    }
    lock_.unlock();
  }

  /// Blocks until it shares the lock. The order is checked.
  OBJMON_INLINE OBJMON_TSA(acquire_shared_capability()) void lock_shared()
    requires requires(Lockable& foreign) { foreign.lock_shared(); }
  {
    acquire_shared(detail::safepoint_mode::unchecked, call_site::unknown());
  }

  /// As `try_lock`, in shared mode.
  [[nodiscard]] OBJMON_INLINE OBJMON_TSA(try_acquire_shared_capability(true)) bool try_lock_shared()
    requires requires(Lockable& foreign) { foreign.try_lock_shared(); }
  {
    return share_if(lock_.try_lock_shared());
  }

  /// As `try_lock_for`, in shared mode.
  template <duration_like Duration>
    requires requires(Lockable& foreign, Duration length) { foreign.try_lock_shared_for(length); }
  [[nodiscard]] OBJMON_INLINE bool try_lock_shared_for(const Duration& length)
      OBJMON_TSA(try_acquire_shared_capability(true)) {
    hooks::check_order(word_, call_site::unknown());
    return share_if(lock_.try_lock_shared_for(length));
  }

  /// As `try_lock_until`, in shared mode.
  template <time_point_like TimePoint>
    requires requires(Lockable& foreign, TimePoint when) { foreign.try_lock_shared_until(when); }
  [[nodiscard]] OBJMON_INLINE bool try_lock_shared_until(const TimePoint& when)
      OBJMON_TSA(try_acquire_shared_capability(true)) {
    hooks::check_order(word_, call_site::unknown());
    return share_if(lock_.try_lock_shared_until(when));
  }

  /// Gives up a share, which the caller must have.
  OBJMON_TSA(release_shared_capability())
  void unlock_shared()
    requires requires(Lockable& foreign) { foreign.unlock_shared(); }
  {
    detail::current_context().foreign_locks.remove_hold(foreign_use::shared(word_));
    hooks::before_unlock(word_);
    lock_.unlock_shared();
  }

  /// Whether the caller holds the lock exclusively.
  [[nodiscard]] bool held_by_caller() const noexcept {
    return detail::holds(detail::current_context(), word_);
  }

  /// Reports a failure, in every build, unless the caller holds the lock exclusively. Clang's
  /// thread-safety analysis takes it as held from here on.
  void assert_held() const noexcept OBJMON_TSA(assert_capability()) { hooks::require_held(word_); }

  /// Makes the run-time checks of lock order that `lock` would make, and locks nothing.
  OBJMON_INLINE void check_order(
      detail::call_site site = detail::call_site::here()) const noexcept {
    hooks::check_order(word_, site);
  }

 private:
  friend detail::monitor_access;

  using call_site = detail::call_site;
  using foreign_use = detail::foreign_use;
  using hooks = detail::monitor_hooks<rank<N, Nesting...>, safepoint_check::per_call,
                                      ordering::acquire_release>;

  OBJMON_INLINE void acquire(detail::safepoint_mode /*mode*/,
                             call_site site) OBJMON_NO_THREAD_SAFETY_ANALYSIS {
    hooks::check_order(word_, site);
    if (site.checks == detail::checking::off || !held_by_caller() || !try_reenter()) {
      const detail::foreign_attempt shown{own_part(), foreign_use::exclusive(word_)};
      lock_.lock();
    }
    own_if(true, site);
  }

  void acquire_shared(detail::safepoint_mode /*mode*/,
                      call_site site) OBJMON_NO_THREAD_SAFETY_ANALYSIS {
    hooks::check_order(word_, site);
    {
      const detail::foreign_attempt shown{own_part(), foreign_use::shared(word_)};
      lock_.lock_shared();
    }
    share_if(true, site);
  }

  OBJMON_INLINE static detail::foreign_lock_part& own_part() noexcept {
    return detail::attached_context().foreign_locks;
  }

  /// A lock that refuses its own holder is about to deadlock, so say why first.
  bool try_reenter() OBJMON_NO_THREAD_SAFETY_ANALYSIS {
    if constexpr (requires { lock_.try_lock(); }) {
      if (lock_.try_lock()) {
        return true;
      }
      detail::report(failure_cause::forbidden_recursion, this);
    }
    return false;
  }

  OBJMON_INLINE bool list_if(bool acquired, call_site site = call_site::unknown()) noexcept {
    if (acquired) {
      hooks::after_lock(word_, site);
    }
    return acquired;
  }

  /// The mark shows the order check that this is still the lock that the caller took.
  OBJMON_INLINE bool share_if(bool acquired, call_site site = call_site::unknown()) noexcept {
    if (detail::word_value unused{0}; acquired && word_.load() == unused) {
      word_.try_amend(unused, detail::word_value::shared());
    }
    if (acquired) {
      own_part().add_hold(foreign_use::shared(word_));
    }
    return list_if(acquired, site);
  }

  OBJMON_INLINE bool own_if(bool acquired, call_site site = call_site::unknown()) noexcept {
    if (acquired) {
      detail::context& self = detail::attached_context();
      word_.release(detail::word_value{self.thin_word});
      if (list_if(++depth_ == 1, site)) {
        self.foreign_locks.add_hold(foreign_use::exclusive(word_));
      }
    }
    return acquired;
  }

  std::uint32_t drop_extra_levels() OBJMON_NO_THREAD_SAFETY_ANALYSIS {
    const std::uint32_t levels = depth_ - 1;
    for (; depth_ > 1; --depth_) {
      lock_.unlock();
    }
    return levels;
  }

  void add_levels(std::uint32_t levels) OBJMON_NO_THREAD_SAFETY_ANALYSIS {
    for (; levels != 0; --levels, ++depth_) {
      lock_.lock();
    }
  }

  /// Kept in every build, so that any file can tell a re-entry. The foreign
  /// lock orders the writes to it, and guards `depth_`.
  detail::foreign_word word_;
  std::uint32_t depth_ = 0;
  Lockable lock_{};
};

namespace detail {

template <class T>
inline constexpr bool is_foreign = false;
template <class Lockable, auto N, class... Nesting>
inline constexpr bool is_foreign<ranked<Lockable, N, Nesting...>> = true;

}  // namespace detail

/// What a locker can hold: a monitor, or a `ranked` lock.
template <class T>
concept lockable = monitor_type<T> || detail::is_foreign<T>;

}  // namespace objmon
