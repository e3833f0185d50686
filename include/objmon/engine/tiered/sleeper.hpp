// An entrant's sleep, and the checks for which it wakes meanwhile.
//
// A mutator counts as stopped during all of that, so its monitor may move at any moment. It reaches
// the monitor only under `lock_record_of`, which keeps it still.
#pragma once

#include <objmon/arch/cpu.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/lazy_time.hpp>
#include <objmon/core/process/fence.hpp>
#include <objmon/core/queue/locked_record.hpp>
#include <objmon/core/queue/park.hpp>
#include <objmon/core/queue/safepoint_gate.hpp>
#include <objmon/core/queue/wait.hpp>
#include <objmon/core/queue/wait_node.hpp>
#include <objmon/core/spin/run.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/engine/policy_concepts.hpp>
#include <objmon/engine/tiered/deadlock_check.hpp>
#include <objmon/engine/tiered/holds.hpp>
#include <objmon/engine/tiered/lease.hpp>
#include <objmon/engine/tiered/succession.hpp>
#include <objmon/engine/visitors.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

template <class Algorithm>
class sleeper {
 public:
  [[nodiscard]] auto& node() noexcept { return me_; }
  [[nodiscard]] const safepoint_gate& gate() const noexcept { return gate_; }

 protected:
  using spin = typename Algorithm::spin;
  using queue = typename Algorithm::queue;

  sleeper(context& self, const monitor_ref& monitor, deadline& limit) noexcept
      : me_{self, monitor.word, discipline_for<Algorithm>, monitor.embedded},
        gate_{self, monitor.mode},
        limit_{limit} {
    if constexpr (hook::ticket<queue>) {
      me_.ticket = queue::ticket();
    }
    me_.may_give_up = !limit.is_never();
    me_.may_stop = gate_.can_stop();
  }

  /// Since it first found the lock taken, or near enough.
  [[nodiscard]] nanoseconds waited(lazy_time now = {}) noexcept {
    const nanoseconds start = since_.get();
    return now.get() - start;
  }

  /// Reserves the lock once the queue policy's patience has run out, unless an earlier arrival has.
  void reserve_if_starving(record& inflated) noexcept {
    if (Algorithm::has_lease && waited() >= queue::patience) {
      if (inflated.starving == nullptr || me_.arrived_before(*inflated.starving)) {
        inflated.starving = &me_;
      }
      publish_reservation(inflated);
    }
  }

  [[nodiscard]] bool is_visitor() const noexcept {
    return favours_visitors<Algorithm> && early_wakes_left_ != 0;
  }

  /// An entrant that leaves the queue with no successor asks the holder to wake one, and has to
  /// confirm that request. So does a visitor that wants to be woken early.
  void arrange_waking(locked_record& inflated) noexcept {
    const bool wakes_early = is_visitor() && try_wake_early(*inflated, me_);
    if (wakes_early) {
      --early_wakes_left_;
    }
    if (needs_successor(*inflated) || (wakes_early && inflated->waker == nullptr)) {
      if (context* holder = holder_of(*me_.word)) {
        request_wake(*inflated, *holder);
        // A strict queue's holder cannot miss the reserved bit.
        if constexpr (!Algorithm::strict) {
          become_confirmer(*inflated);
        }
      } else {
        wake_successor(inflated);
      }
    }
  }

  void prepare_to_sleep(locked_record& inflated) noexcept {
    me_.lower_signal();
    publish_reservation(*inflated);
    unconfirmed_ = nullptr;
    arrange_waking(inflated);
    if constexpr (Algorithm::has_lease) {
      plan_check(*inflated);
      // A spin may yield, and lose far more than the lease.
      has_spun_ = has_spun_ || successor_check_ < sleepers_lease;
      const bool is_late = inflated->starving == &me_ && me_.times_passed_over != 0;
      late_spin_ = is_late ? late_waker::spin_of(me_) : 0;
    }
  }

  void plan_check(record& inflated, bool wants_lock_now = true) noexcept {
    successor_check_ = plan_successor_check(inflated, me_, since_.get(), wants_lock_now);
  }

  /// Returns when the thread may try for the lock, or its deadline has passed. False if it first
  /// has to stop for a safepoint.
  [[nodiscard]] bool sleep() noexcept {
    const auto is_woken = [this] { return me_.is_woken(); };
    gate_.enter();
    if (!has_spun_) {
      has_spun_ = true;
      wake_successor_if_holder_has_left();
      local_spin<spin>(me_, spin_phase::queued, 0, limit_, is_woken);
    }
    // It counts as stopped throughout, but for a report, which runs the user's handler.
    for (;;) {
      wake_successor_if_holder_has_left();
      spin_if_late_waker();
      park(me_, limit_, next_check(), is_woken);
      if (me_.signal_now() >= wake_signal::woken_early || limit_.expired()) {
        return gate_.try_exit();
      }
      if (is_unconfirmed() && !is_woken()) {
        confirm_wake_request();
      }
      if constexpr (Algorithm::has_lease) {
        check_on_successor();
      }
      if (is_deadlock_check_due()) {
        if (gate_.try_exit()) {
          check_for_deadlock();
          return true;
        }
        deadlock_check_.put_off(waited());
      }
    }
  }

  /// See `late_waker`.
  void spin_if_late_waker() noexcept {
    if (!Algorithm::has_lease || never_spins<spin> || late_spin_ == 0) {
      return;
    }
    const nanoseconds end = platform::now() + earlier(late_spin_, waited());
    late_spin_ = 0;
    while (spin_state::multiprocessor() && !me_.is_woken() && !limit_.expired() &&
           platform::now() < end) {
      arch::cpu::pause();
      // Any other fiber might keep the thread for longer than a lease.
      if (const context* holder = me_.self.parker.scheduler() != nullptr ? find_holder() : nullptr;
          holder != nullptr && me_.self.shares_thread_with(*holder)) {
        me_.self.parker.offer_thread();
      }
    }
  }

  [[nodiscard]] bool is_deadlock_check_due() noexcept {
    return notices_exits && waited() >= deadlock_check_.due();
  }

  void check_for_deadlock() noexcept {
    if (deadlock_check_.run(me_, waited())) {
      unconfirmed_ = nullptr;
      if (me_.may_move()) {
        // If the monitor moved while the handler was blocked on another, this is out of date.
        me_.self.pending_monitor.set(me_.word);
      }
    }
  }

  node_for<queue> me_;
  safepoint_gate gate_;
  deadline& limit_;
  lazy_time since_;
  bool has_spun_ = false;  ///< The policy has had its spin, so the next sleep starts by parking.
  std::uint8_t early_wakes_left_ = 0;  ///< A visitor that has none left is one no longer.

 private:
  /// How long a sleeper trusts an unfenced unlock to have seen its request.
  static constexpr nanoseconds unconfirmed_sleep = millisecond;

  [[nodiscard]] nanoseconds next_check() noexcept {
    if (Algorithm::strict && !notices_exits) {
      return forever;
    }
    const nanoseconds now = platform::now();
    nanoseconds length = notices_exits ? deadlock_check_.due() - waited(lazy_time{now}) : forever;
    length = earlier(length, is_unconfirmed() ? unconfirmed_sleep : forever);
    return now + earlier(length, Algorithm::has_lease ? successor_check_ : forever);
  }

  // Spelled so that the code goes where the queue has no use for it.
  [[nodiscard]] bool is_unconfirmed() const noexcept {
    return !Algorithm::strict && unconfirmed_ != nullptr;
  }

  [[nodiscard]] const context* find_holder() const noexcept {
    if (me_.may_move()) {
      const locked_record keeps_it_still{me_.self};
      return holder_of(*me_.word);
    }
    return holder_of(*me_.word);
  }

  void wake_successor_if_holder_has_left() noexcept {
    if (is_unconfirmed() && !me_.is_successor() && find_holder() != unconfirmed_) {
      unconfirmed_ = nullptr;
      locked_record inflated = lock_record_of(me_);
      wake_successor(inflated);
    }
  }

  void become_confirmer(record& inflated) noexcept {
    inflated.confirmer = &me_;
    unconfirmed_ = inflated.waker;
  }

  /// After the fence, either the holder's release shows, or its unlock is bound to see the request.
  /// Where the fence is refused, the entrant goes on checking once a millisecond.
  void confirm_wake_request() noexcept {
    {
      const locked_record inflated = lock_record_of(me_);
      reserve_if_starving(*inflated);
      // A successor that has been passed over will not check, so it must not take the duty.
      if (inflated->confirmer == nullptr || me_.is_successor()) {
        unconfirmed_ = nullptr;
        return;
      }
      become_confirmer(*inflated);
    }
    const bool fenced = fence_all_threads();  // Partner of the fence in check_wake_requests.
    wake_successor_if_holder_has_left();
    if (fenced) {
      unconfirmed_ = nullptr;
      if (const locked_record inflated = lock_record_of(me_); inflated->confirmer == &me_) {
        inflated->confirmer = nullptr;
      }
    }
  }

  /// Takes over the duties of entrants that have not run. It wakes nobody unless another thread was
  /// woken in vain, so that it cannot hide a lost wake-up.
  void check_on_successor() noexcept {
    locked_record inflated = lock_record_of(me_);
    if (me_.signal_now() >= wake_signal::woken_early) {
      return;
    }
    me_.lower_signal();
    replace_idle_successor(inflated, me_, successor_check_);
    if (inflated->confirmer != nullptr) {
      become_confirmer(*inflated);
    }
    plan_check(*inflated, successor_check_ < sleepers_lease);
  }

  deadlock_check deadlock_check_;
  nanoseconds successor_check_ = sleepers_lease;  ///< The length of its next sleep, at most.
  nanoseconds late_spin_ = 0;                     ///< How long it spins before that.
  context* unconfirmed_ = nullptr;  ///< A holder that may have missed the wake request.
};

}  // namespace objmon::detail
