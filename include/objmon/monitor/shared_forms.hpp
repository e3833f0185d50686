// The members that the policy sharing::allowed gives a monitor.
#pragma once

#include <type_traits>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/process/call_guard.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/engine/shared/engine.hpp>
#include <objmon/monitor/access.hpp>
#include <objmon/monitor/annotations.hpp>
#include <objmon/monitor/await_forms.hpp>
#include <objmon/monitor/call_site.hpp>
#include <objmon/monitor/sanitized_holds.hpp>

namespace objmon::detail {

/// `Self` is the monitor.
template <class Self>
class OBJMON_TSA(capability("mutex")) shared_forms : public await_forms<Self> {
 public:
  /// Blocks until the caller holds the monitor in shared mode, as any number of threads may at
  /// once. This member and the others of shared mode need the policy `sharing::allowed`.
  ///
  /// A thread that is reading may always read again, even past a writer that is queued, and a
  /// writer may read. A reader that locks to write would wait for itself, and is reported as
  /// `failure_cause::runtime_misuse`.
  OBJMON_INLINE void lock_shared() noexcept OBJMON_TSA(acquire_shared_capability()) {
    acquire_shared(Self::hooks::plain_mode, call_site::unknown());
  }

  /// Like `lock_shared`, but returns false if that would mean waiting for more than a moment.
  [[nodiscard]] OBJMON_INLINE bool try_lock_shared() noexcept
      OBJMON_TSA(try_acquire_shared_capability(true)) {
    [[maybe_unused]] const guard_of_call</*Locks=*/true> call{};
    Self::hooks::before_try_lock();
    return conclude_read(try_enter_armed(word()) || try_read() ||
                         retry_read_briefly<typename Self::algorithm>(word()));
  }

  /// Like `lock_shared`, but gives up and returns false once that much time has passed.
  template <duration_like Duration>
  [[nodiscard]] OBJMON_INLINE bool try_lock_shared_for(const Duration& length) noexcept
      OBJMON_TSA(try_acquire_shared_capability(true)) {
    return read_timed([&length] { return deadline::after(length); });
  }

  /// Like `lock_shared`, but gives up and returns false once that time has come.
  template <time_point_like TimePoint>
  [[nodiscard]] OBJMON_INLINE bool try_lock_shared_until(const TimePoint& when) noexcept
      OBJMON_TSA(try_acquire_shared_capability(true)) {
    return read_timed([&when] { return deadline::at(when); });
  }

  /// Releases one shared level. A caller that has none is reported as
  /// `failure_cause::unlock_by_non_owner`.
  OBJMON_INLINE void unlock_shared() noexcept OBJMON_TSA(release_shared_capability()) {
    [[maybe_unused]] const guard_of_call</*Locks=*/false> call{};
    Self::observation::losing_share(word());
    if (!sanitized_holds::enabled && !Self::hooks::acts_before_unlock() && try_leave_fast(word()))
        [[likely]] {
      Self::hooks::after_unlock(&word());
    } else {
      unlock_shared_slow();
    }
  }

  /// Blocks until the caller is the monitor's one upgrader. It then reads beside any other readers,
  /// and no writer can come in before it has upgraded or unlocked. The caller must not hold the
  /// monitor already, in any mode.
  void lock_upgrade() noexcept OBJMON_TSA(acquire_shared_capability()) {
    acquire_upgrade(Self::hooks::plain_mode, call_site::unknown());
  }

  /// Like `lock_upgrade`, but returns false if that would mean waiting, or if the caller holds the
  /// monitor already.
  [[nodiscard]] bool try_lock_upgrade() noexcept OBJMON_TSA(try_acquire_shared_capability(true)) {
    [[maybe_unused]] const guard_of_call</*Locks=*/true> call{};
    Self::hooks::before_try_lock();
    if (is_held_in_any_mode() || try_lock_plainly<typename Self::algorithm>(
                                     word(), acquire_mode::may_fail) != attempt::acquired) {
      return false;
    }
    open_to_readers(word());
    return conclude_read(true);
  }

  /// Undoes `lock_upgrade`.
  void unlock_upgrade() noexcept OBJMON_TSA(release_shared_capability()) {
    [[maybe_unused]] const guard_of_call</*Locks=*/false> call{};
    if (check_holder(is_upgrader(current_context(), word()))) {
      const lock_word* address = &word();
      Self::observation::losing_share(word());
      before_leaving();
      unlock_plainly<typename Self::algorithm>(word());
      Self::hooks::after_unlock(address);
    }
  }

  /// Makes the upgrader a writer, once every reader has left. What it has read still holds. It must
  /// not also be reading through `lock_shared`.
  void unlock_upgrade_and_lock() noexcept OBJMON_TSA(release_shared_capability())
      OBJMON_TSA(acquire_capability()) {
    upgrade(Self::hooks::plain_mode);
  }

  /// Makes a writer that has locked once the upgrader, and lets readers in.
  void unlock_and_lock_upgrade() noexcept OBJMON_TSA(release_capability())
      OBJMON_TSA(acquire_shared_capability()) {
    if (check_holder(self().held_by_caller() && extra_levels(current_context(), word()) == 0)) {
      stop_writing();
      count_nested_reads(current_context(), word());
      open_to_readers(word());
    }
  }

  /// Turns one level of a writer's hold into a shared one, with no writer in between. If that was
  /// its last level, other readers may then come in.
  void unlock_and_lock_shared() noexcept OBJMON_TSA(release_capability())
      OBJMON_TSA(acquire_shared_capability()) {
    if (!check_holder(self().held_by_caller())) {
      return;
    }
    nest_read(own_reader_table(), word());
    if (extra_levels(current_context(), word()) == 0) {
      stop_writing();
    }
    (void)Self::observation::try_unlock_slow(word());
  }

  /// Whether the calling thread or fiber holds the monitor as a reader or as the upgrader.
  [[nodiscard]] bool is_read_by_caller() const noexcept {
    const auto& monitor = static_cast<const Self&>(*this);
    context& caller = current_context();
    return own_share(caller, monitor.word_).levels != 0 || is_upgrader(caller, monitor.word_);
  }

 private:
  friend Self;
  friend monitor_access;
  shared_forms() = default;

  /// `Self` is not complete yet, so its policies are looked up only as this is used.
  template <bool Locks, class Monitor = Self>
  using guard_of_call = call_guard<typename Monitor::policies, Locks>;

  Self& self() noexcept { return static_cast<Self&>(*this); }
  lock_word& word() noexcept { return self().word_; }

  OBJMON_INLINE void acquire_shared(safepoint_mode wanted, call_site site) noexcept {
    [[maybe_unused]] const guard_of_call</*Locks=*/true> call{};
    const safepoint_mode mode = Self::hooks::before_lock(word(), wanted, site);
    if (!OBJMON_USUALLY(try_enter_armed(word())) && !try_read()) [[unlikely]] {
      block_to_read(mode);
    }
    after_read(site, entry_kind::blocking);
  }

  OBJMON_INLINE bool try_read() noexcept {
    return Self::observation::template try_read<try_read_slow<typename Self::algorithm>>(word());
  }

  OBJMON_COLD void block_to_read(safepoint_mode mode) noexcept {
    self().before_blocking();
    (void)read_until(mode, deadline::never());
  }

  bool read_until(safepoint_mode mode, deadline limit) noexcept {
    return Self::observation::contend(self().ref(mode), limit,
                                      read_contended<typename Self::algorithm>);
  }

  template <class MakeDeadline>
  OBJMON_INLINE bool read_timed(MakeDeadline make_deadline) noexcept {
    [[maybe_unused]] const guard_of_call</*Locks=*/true> call{};
    const safepoint_mode mode =
        Self::hooks::before_lock(word(), Self::hooks::plain_mode, call_site::unknown());
    return conclude_read(try_enter_armed(word()) || try_read() ||
                         read_until(mode, make_deadline()));
  }

  OBJMON_INLINE bool conclude_read(bool acquired) noexcept {
    if (acquired) {
      after_read(call_site::unknown(), entry_kind::trying);
    }
    return acquired;
  }

  OBJMON_INLINE void after_read(call_site site, entry_kind kind) noexcept {
    Self::hooks::after_lock(word(), site);
    self().forget_earlier_tenant();
    sanitized_holds::acquired_shared(word(), kind);
    Self::observation::sites::level_gained(word());
  }

  /// For a reader or an upgrader that is about to give up a level.
  void before_leaving() noexcept {
    if (sanitized_holds::enabled && any_mode_holds::extra_levels(current_context(), word()) == 0) {
      sanitized_holds::releasing_shared(word());
    }
    Self::hooks::before_unlock(word());
  }

  OBJMON_OUT_OF_LINE void unlock_shared_slow() noexcept {
    reader_table* own = current_context().reader.table();
    const share hold = own != nullptr ? own_share(*own, word()) : share{};
    if (!check_holder(hold.levels != 0)) {
      return;
    }
    const lock_word* address = &word();
    before_leaving();
    if (hold.kind == share_kind::nested) [[unlikely]] {
      set_nested_reads(*own, word(), hold.levels - 1);
    } else {
      leave(*own, word(), hold);
    }
    Self::hooks::after_unlock(address);
  }

  void acquire_upgrade(safepoint_mode wanted, call_site site) noexcept {
    [[maybe_unused]] const guard_of_call</*Locks=*/true> call{};
    using algorithm = typename Self::algorithm;
    const safepoint_mode mode = Self::hooks::before_lock(word(), wanted, site);
    if (is_held_in_any_mode()) {
      report_fatal({failure_cause::runtime_misuse, &word(),
                    "lock_upgrade by a thread that holds the monitor already"});
    }
    if (try_lock_plainly<algorithm>(word(), acquire_mode::must_succeed) != attempt::acquired) {
      self().before_blocking();
      (void)Self::observation::contend(self().ref(mode), deadline::never(),
                                       detail::lock_contended<algorithm>);
    }
    open_to_readers(word());
    after_read(site, entry_kind::blocking);
  }

  void upgrade(safepoint_mode wanted) noexcept {
    context& caller = current_context();
    if (!is_upgrader(caller, word())) {
      report_fatal({failure_cause::runtime_misuse, &word(),
                    "unlock_upgrade_and_lock by a thread that is not the upgrader"});
    }
    if (is_reader(caller, word())) {
      report_own_read(word(), deadline::never());
    }
    // Like a wait, it blocks under every other lock that the caller holds.
    Self::hooks::check_wait(word(), wanted);
    const safepoint_mode mode = Self::hooks::mode_to_block_in(wanted);
    if (!reader_scan{caller, word()}.has_drained()) {
      (void)Self::observation::contend(self().ref(mode), deadline::never(), finish_upgrade);
    }
    sanitized_holds::releasing_shared(word());
    Self::observation::after_lock(word(), entry_kind::trying);
  }

  static bool finish_upgrade(monitor_ref monitor, deadline limit) noexcept {
    return drain_readers<typename Self::algorithm>(monitor, limit, writer_origin::upgrader);
  }

  /// For a writer with one level, which goes on as a reader or an upgrader.
  void stop_writing() noexcept {
    self().test_awaiters();
    Self::observation::sites::letting_others_in(word());
    Self::observation::before_unlock(word());
    sanitized_holds::acquired_shared(word(), entry_kind::trying);
  }

  [[nodiscard]] bool is_held_in_any_mode() noexcept {
    return any_mode_holds::holds(current_context(), word());
  }

  [[nodiscard]] OBJMON_INLINE bool check_holder(bool is_holder) noexcept {
    if (!is_holder) [[unlikely]] {
      report(failure_cause::unlock_by_non_owner, &word());
    }
    return is_holder;
  }
};

/// The base of a monitor.
template <class Monitor, bool Shares>
using forms_of = std::conditional_t<Shares, shared_forms<Monitor>, await_forms<Monitor>>;

}  // namespace objmon::detail
