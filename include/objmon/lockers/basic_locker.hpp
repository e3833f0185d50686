// What the lockers of a single lock share.
#pragma once

#include <type_traits>

#include <objmon/arch/compiler.hpp>
#include <objmon/lockers/holds.hpp>
#include <objmon/lockers/rules.hpp>
#include <objmon/monitor.hpp>

// A locker cannot inherit its constructor: it would lose [[nodiscard]], and Clang would not see the
// lock taken. Nor can it be an alias, whose arguments Clang deduces only from version 19.

// A constructor from `Parameter lock` and the options, which locks `taken` unless that is null.
#define OBJMON_ANNOTATED_CONSTRUCTOR(locker, Parameter, taken, annotation)             \
  [[nodiscard]] OBJMON_INLINE explicit locker(                                         \
      Parameter lock, const Options&... /*options*/,                                   \
      detail::call_site site = detail::call_site::here()) noexcept(monitor_type<Lock>) \
      OBJMON_TSA(annotation(lock))                                                     \
      : locker::base{taken, site} {}

#define OBJMON_LOCKER_CONSTRUCTOR(locker, Parameter, taken) \
  OBJMON_ANNOTATED_CONSTRUCTOR(locker, Parameter, taken, acquire_capability)
#define OBJMON_READER_CONSTRUCTOR(locker) \
  OBJMON_ANNOTATED_CONSTRUCTOR(locker, Lock&, &lock, acquire_shared_capability)

// The deduction guide for such a constructor.
#define OBJMON_LOCKER_GUIDE(locker, Concept, Parameter) \
  template <Concept Lock, class... Arguments>           \
  locker(Parameter, const Arguments&...)->locker<Lock, detail::option_t<Arguments>...>

namespace objmon::detail {

/// Holds a lock for a scope, or nothing if it is given null.
template <class Lock, class Options, class Hold = exclusive_hold, order Order = order::by_rank>
class basic_locker {
 public:
  using proof_type = narrowed<inherited<Options>, Lock>;
  static constexpr safepoint_mode mode = Options::mode;
  static constexpr bool is_exclusive = Hold::is_exclusive;
  static constexpr bool follows_handle = requires(const Hold& hold) { hold.locate(); };

  basic_locker(const basic_locker&) = delete;
  basic_locker& operator=(const basic_locker&) = delete;

  /// The lock that this locker holds, or null if it took nothing.
  [[nodiscard]] Lock* mutex() const noexcept {
    if constexpr (follows_handle) {
      return hold_.locate();
    } else {
      return lock_;
    }
  }

 protected:
  using base = basic_locker;

  OBJMON_INLINE basic_locker(Lock* lock, call_site site, Hold hold = {})
      : lock_{lock}, hold_{static_cast<Hold&&>(hold)} {
    obeys_rules<Options, Order, Lock>();
    if (lock != nullptr) {
      Hold::acquire(*lock, mode, Order == order::any ? site.in_any_order() : site);
    }
  }

  OBJMON_INLINE ~basic_locker() {
    if (lock_ != nullptr) {
      hold_.release(*mutex());
    }
  }

  [[nodiscard]] Hold& hold() noexcept { return hold_; }
  [[nodiscard]] const Hold& hold() const noexcept { return hold_; }

 private:
  Lock* const lock_;
  OBJMON_NO_UNIQUE_ADDRESS Hold hold_;
};

/// Adds wait, notify and await, in the locker's own mode. With null, a wait times out at once.
template <class Lock, class Options, class Hold = exclusive_hold>
class waiting_locker : public basic_locker<Lock, Options, Hold>,
                       public wait_forms<waiting_locker<Lock, Options, Hold>> {
 public:
  /// Wakes the thread that has waited longest on the monitor, if there is one.
  OBJMON_INLINE void notify_one() const noexcept {
    if (auto* held = writers_monitor()) {
      held->notify_one();
    }
  }

  /// Wakes every thread that is waiting on the monitor.
  OBJMON_INLINE void notify_all() const noexcept {
    if (auto* held = writers_monitor()) {
      held->notify_all();
    }
  }

  /// Releases the monitor until the predicate holds, with no need for a notification. The predicate
  /// follows the rules of `basic_object_monitor::await`.
  template <wait_predicate Ready>
  void await(Ready ready) {
    if (monitor() != nullptr) {
      awaiting(ready).await();
    }
  }

  /// Like `await`, for at most that long. Returns the predicate's last value.
  template <duration_like Duration, wait_predicate Ready>
  bool await_for(const Duration& length, Ready ready) {
    return monitor() != nullptr ? awaiting(ready).await_for(length) : static_cast<bool>(ready());
  }

  /// Like `await`, until that time at the latest. Returns the predicate's last value.
  template <time_point_like TimePoint, wait_predicate Ready>
  bool await_until(const TimePoint& when, Ready ready) {
    return monitor() != nullptr ? awaiting(ready).await_until(when) : static_cast<bool>(ready());
  }

 protected:
  using base = waiting_locker;

  OBJMON_INLINE waiting_locker(Lock* lock, call_site site, Hold hold = {})
      : basic_locker<Lock, Options, Hold>{lock, site, static_cast<Hold&&>(hold)} {}
  OBJMON_INLINE ~waiting_locker() = default;

  template <class Ready>
  auto awaiting(Ready& ready, section progress = section::changed) noexcept {
    return conditional_wait{*writers_monitor(), ready, Options::mode, progress};
  }

 private:
  friend wait_forms<waiting_locker>;

  [[nodiscard]] auto* monitor() const noexcept {
    static_assert(monitor_type<Lock>,
                  "objmon: a ranked foreign lock cannot wait or notify. Use a monitor");
    if constexpr (monitor_type<Lock>) {
      return this->mutex();
    } else {
      return static_cast<object_monitor*>(nullptr);  // Spares the user further errors.
    }
  }

  [[nodiscard]] auto* writers_monitor() const noexcept {
    static_assert(!std::is_same_v<Hold, shared_hold>,
                  "objmon: a reader cannot notify or await. Lock to write, or use a condition");
    return monitor();
  }

  [[nodiscard]] bool may_wait() const noexcept {
    return monitor() == nullptr || monitor_access::may_wait(*monitor(), Options::mode);
  }

  wait_status wait_once(wait_request& request) noexcept {
    return monitor() == nullptr ? wait_status::timeout
                                : monitor_access::wait_once(*monitor(), request, Options::mode);
  }
};

}  // namespace objmon::detail
