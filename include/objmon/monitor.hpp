// The monitor: a recursive lock with wait and notify, put together from policies.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/inspect.hpp>
#include <objmon/core/lock.hpp>
#include <objmon/core/notify.hpp>
#include <objmon/core/unlock.hpp>
#include <objmon/core/wait.hpp>
#include <objmon/monitor/wait_forms.hpp>
#include <objmon/policy/select.hpp>

namespace objmon {

namespace detail {
struct monitor_access;
}

/// All-zero bytes are an unlocked monitor, and it needs no destruction.
template <class... Policies>
class basic_object_monitor : public detail::wait_forms<basic_object_monitor<Policies...>> {
 public:
  /// The policy in force for each family.
  using policies = detail::select<Policies...>;

  basic_object_monitor() = default;
  basic_object_monitor(const basic_object_monitor&) = delete;
  basic_object_monitor& operator=(const basic_object_monitor&) = delete;
  ~basic_object_monitor() = default;

  OBJMON_INLINE void lock() noexcept {
    if (!try_fast()) [[unlikely]] {
      lock_slow();
    }
  }

  [[nodiscard]] OBJMON_INLINE bool try_lock() noexcept {
    return try_fast() || try_slow(detail::insistence::may_fail) == detail::attempt::acquired;
  }

  template <duration_like Duration>
  [[nodiscard]] OBJMON_INLINE bool try_lock_for(const Duration& length) noexcept {
    return try_fast() || lock_timed([&length] { return detail::deadline::after(length); });
  }

  template <time_point_like TimePoint>
  [[nodiscard]] OBJMON_INLINE bool try_lock_until(const TimePoint& when) noexcept {
    return try_fast() || lock_timed([&when] { return detail::deadline::at(when); });
  }

  OBJMON_INLINE void unlock() noexcept {
    if (!detail::try_unlock_fast<algorithm>(word_)) [[unlikely]] {
      unlock_slow();
    }
  }

  /// Unlocks one level, or returns false if the caller is not the owner.
  [[nodiscard]] OBJMON_INLINE bool try_unlock() noexcept {
    return detail::try_unlock_fast<algorithm>(word_) || detail::try_unlock_slow<algorithm>(word_);
  }

  [[nodiscard]] bool held_by_caller() const noexcept {
    return detail::holds(detail::current_context(), word_);
  }

  void notify_one() noexcept { notify(notify_kind::one); }
  void notify_all() noexcept { notify(notify_kind::all); }

  [[nodiscard]] lock_state state() const noexcept {
    return inflated_by() != inflation_cause::none ? lock_state::inflated
                                                  : detail::state_of_word(word_);
  }

  /// Why the monitor is inflated.
  [[nodiscard]] inflation_cause inflated_by() const noexcept {
    return policies::embeds_record ? inflation_cause::policy : detail::cause_of_inflation(word_);
  }

  [[nodiscard]] queue_lengths queued() const noexcept { return detail::count_visitors(word_); }

  /// With the world stopped: a monitor that is not in use may be moved by memcpy.
  [[nodiscard]] bool in_use() const noexcept {
    if constexpr (has_header) {
      if (header_.is_forwarded()) {
        return false;
      }
    }
    return detail::is_in_use(word_);
  }

  /// 26 bits, never zero, and the same for the monitor's life.
  [[nodiscard]] std::uint32_t identity_hash() const noexcept { return header().identity_hash(); }

  [[nodiscard]] std::uint32_t age() const noexcept { return header().age(); }
  /// Stops at 15.
  void increment_age() noexcept { header().increment_age(); }

  /// True for the one caller that found it unmarked. A forwarded monitor counts as marked.
  bool mark() noexcept { return !header().exchange_mark(true); }
  void unmark() noexcept { header().exchange_mark(false); }
  [[nodiscard]] bool is_marked() const noexcept { return header().is_marked(); }

  /// Overwrites a monitor that is not in use, after it has been copied, with the copy's address.
  void forward_to(const void* copy) noexcept { header().forward(word_, copy); }
  /// Null unless forwarded.
  [[nodiscard]] void* forwardee() const noexcept { return header().forwardee(word_); }

 private:
  friend detail::monitor_access;
  friend detail::wait_forms<basic_object_monitor>;

  using algorithm = typename policies::algorithm;
  using header_storage = typename policies::header::storage;

  static constexpr bool recursive = policies::recursion::is_allowed;
  static constexpr bool has_header = std::same_as<header_storage, detail::header_word>;

  OBJMON_INLINE bool try_fast() noexcept {
    return detail::try_lock_fast<algorithm, recursive>(word_);
  }

  detail::attempt try_slow(detail::insistence need) noexcept {
    return detail::try_lock_slow<algorithm>(word_, recursive, need);
  }

  OBJMON_OUT_OF_LINE void lock_slow() noexcept {
    if (try_slow(detail::insistence::must_succeed) == detail::attempt::contended) {
      detail::lock_contended<algorithm>(ref(), detail::deadline::never());
    }
  }

  /// Reads the clock only if it has to wait.
  template <class MakeDeadline>
  OBJMON_OUT_OF_LINE bool lock_timed(MakeDeadline make_deadline) noexcept {
    const detail::attempt first = try_slow(detail::insistence::may_fail);
    if (first != detail::attempt::contended) {
      return first == detail::attempt::acquired;
    }
    return detail::lock_contended<algorithm>(ref(), make_deadline());
  }

  OBJMON_OUT_OF_LINE void unlock_slow() noexcept {
    if (!detail::try_unlock_slow<algorithm>(word_)) {
      detail::report(failure_cause::unlock_by_non_owner, this);
    }
  }

  static constexpr void require_waiting() noexcept {
    static_assert(policies::waiting::is_allowed,
                  "objmon: this monitor cannot wait or notify (waiting::forbidden, inflate::never "
                  "or objmon::mutex). Use object_monitor, or an objmon::condition");
  }

  bool check_owner(failure_cause otherwise) const noexcept {
    if (held_by_caller()) [[likely]] {
      return true;
    }
    detail::report(otherwise, this);
    return false;
  }

  void notify(notify_kind kind) noexcept {
    require_waiting();
    if (check_owner(failure_cause::notify_by_non_owner) && detail::may_have_visitors(word_)) {
      detail::notify_monitor(detail::current_context(), word_, kind);
    }
  }

  [[nodiscard]] bool may_wait() const noexcept {
    require_waiting();
    return check_owner(failure_cause::wait_by_non_owner);
  }

  wait_status wait_once(detail::wait_request& request) noexcept {
    return detail::wait<algorithm>(ref(), request);
  }

  detail::monitor_ref ref() noexcept {
    detail::record* embedded = nullptr;
    if constexpr (policies::embeds_record) {
      embedded = &storage_.record;
    }
    return {word_, embedded, detail::safepoint_mode::checked};
  }

  detail::header_word& header() const noexcept {
    static_assert(has_header, "objmon: this member needs the policy header::hash_and_age");
    return header_;
  }

  detail::lock_word word_;
  OBJMON_NO_UNIQUE_ADDRESS mutable header_storage header_;
  OBJMON_NO_UNIQUE_ADDRESS
      std::conditional_t<policies::embeds_record, embedded_storage, lent_storage>
          storage_;
};

using object_monitor = basic_object_monitor<>;

/// A plain lock, in the place of std::mutex.
using mutex = basic_object_monitor<recursion::forbidden, waiting::forbidden>;

namespace detail {

template <class T>
inline constexpr bool is_monitor = false;
template <class... Policies>
inline constexpr bool is_monitor<basic_object_monitor<Policies...>> = true;

}  // namespace detail

template <class T>
concept monitor_type = detail::is_monitor<T>;

namespace detail {

/// The library's other parts reach into a monitor through this.
struct monitor_access {
  template <monitor_type Monitor>
  static bool check_owner(const Monitor& monitor, failure_cause otherwise) noexcept {
    return monitor.check_owner(otherwise);
  }

  template <monitor_type Monitor>
  static bool may_wait(const Monitor& monitor) noexcept {
    return monitor.may_wait();
  }

  template <monitor_type Monitor>
  static wait_status wait_once(Monitor& monitor, wait_request& request) noexcept {
    return monitor.wait_once(request);
  }
};

}  // namespace detail
}  // namespace objmon
