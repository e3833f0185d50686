// A thread's way from finding a monitor taken to owning it: spin, queue, sleep, succeed.
#pragma once

#include <concepts>
#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/core/block.hpp>
#include <objmon/core/context.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/fence.hpp>
#include <objmon/core/holds.hpp>
#include <objmon/core/locked_record.hpp>
#include <objmon/core/policy_concepts.hpp>
#include <objmon/core/record.hpp>
#include <objmon/core/report.hpp>
#include <objmon/core/run_spin.hpp>
#include <objmon/core/spin_loop.hpp>
#include <objmon/core/succession.hpp>
#include <objmon/core/take.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

/// A monitor as the slow paths see it.
struct monitor_ref {
  lock_word& word;
  record* embedded;  ///< Null unless the inflate policy embeds the record.
  safepoint_mode mode;
};

template <class Queue>
concept lets_wake_ahead = std::same_as<typename Queue::wakes_ahead, Queue>;

template <class Algorithm>
class entrant {
 public:
  entrant(context& self, const monitor_ref& monitor, deadline& limit) noexcept
      : me_{self, monitor.word, Algorithm::discipline, monitor.embedded},
        gate_{self, monitor.mode},
        limit_{limit} {
    if constexpr (hook::ticket<queue>) {
      me_.ticket = queue::ticket();
    }
    me_.may_give_up = platform::limits.observable && !limit.is_never();
  }

  [[nodiscard]] visitor& as_visitor() noexcept { return me_; }
  [[nodiscard]] const safepoint_gate& gate() const noexcept { return gate_; }

  /// Others may have been notified with this thread, so it will help to wake them.
  void come_from_wait() noexcept { is_from_wait_ = wakes_ahead; }

  /// For a thread that is not in the record. False if the deadline passes first.
  /// A caller that has only just read the clock passes that on.
  [[nodiscard]] bool enter(nanoseconds now = unread) noexcept {
    since_ = now != unread ? now : spin_start<spin>(me_.self);
    for (contention so_far{0, 0};
         !Algorithm::inflates || !Algorithm::inflate::should_inflate(so_far);
         so_far = {so_far.spins + 1, waited(platform::now())}) {
      if (so_far.spins != 0) {
        nap();
        if (take(standing::spinner) == take_result::taken) {
          return leave_unqueued(true);
        }
        if (so_far.elapsed >= long_sleep_) {
          check_for_abandonment();
        }
      }
      const nanoseconds start = so_far.spins == 0 ? since_ : unread;
      const spin_outcome outcome = spin_for_lock(spin_phase::entering, standing::spinner, start);
      if (outcome == spin_outcome::succeeded || limit_.expired()) {
        return leave_unqueued(outcome == spin_outcome::succeeded);
      }
      if (outcome == spin_outcome::cut_short) {
        break;
      }
    }
    if constexpr (Algorithm::inflates) {
      if (platform::limits.fibers && since_ == unread) {
        since_ = platform::now();
      }
      arrive();
      return await_turn();
    }
    return leave_unqueued(false);
  }

  /// For a thread in the entry queue. False if the deadline passes first.
  [[nodiscard]] bool await_turn() noexcept {
    for (;;) {
      if (!me_.is_roused() && !rest()) {
        sit_out_safepoint();
        continue;
      }
      const bool has_lock = answer_nudge() || (me_.is_called() && compete(standing::successor));
      if (has_lock || limit_.expired()) {
        locked_record inflated{&me_.word};
        withdraw(inflated, me_, has_lock);
        inflated.see_out(me_);
        return has_lock;
      }
      if (me_.is_called()) {
        resign();
      }
    }
  }

  /// For a thread in the entry queue whose gate would not let it out. Others go ahead meanwhile.
  void sit_out_safepoint() noexcept {
    {
      locked_record inflated{&me_.word};
      withdraw(inflated, me_, false);
    }
    gate_.await_exit();
    arrive();
  }

 private:
  using spin = typename Algorithm::spin;
  using queue = typename Algorithm::queue;

  /// Entrants that are woken ahead of their turn count on a spin to get them the lock.
  static constexpr bool wakes_ahead = lets_wake_ahead<queue> && !never_spins<spin>;

  /// How long a sleeper trusts an unfenced unlock to have seen its request.
  static constexpr nanoseconds unconfirmed_sleep = millisecond;

  take_result take(standing who) noexcept {
    return try_take<Algorithm>(me_.self, me_.word, who, limit_);
  }

  /// Counts from the first reading of the clock since the lock was found taken.
  nanoseconds waited(nanoseconds now) noexcept {
    if (since_ == unread) {
      since_ = now;
    }
    return now - since_;
  }

  spin_outcome spin_for_lock(spin_phase phase, standing who, nanoseconds start) noexcept {
    const auto look = [&](nanoseconds now) {
      if (who == standing::successor) {
        claim_if_starving(platform::limits.fibers && now == unread ? platform::now() : now);
      }
      const take_result result = take(who);
      if (result == take_result::held) {
        return look_result::not_yet;
      }
      return result == take_result::taken ? look_result::done : look_result::give_up;
    };
    const spin_outcome outcome = run_spin<spin>(me_.self, me_.word, {phase, start}, limit_, look);
    has_spun_ = outcome == spin_outcome::exhausted;
    return outcome;
  }

  /// Sleeps without queueing, so that even a monitor that never inflates lets its owner run.
  /// From then on it is a visitor, which pins the monitor for collectors and deadlock reports.
  void nap() noexcept {
    if (me_.where == visitor::place::outside) {
      locked_record{&me_.word}.admit(me_, inflation_cause::none);
    }
    gate_.enter();
    sleep_until(me_.self, earlier(platform::now() + 50 * microsecond, limit_.next_check()));
    gate_.await_exit();
  }

  bool leave_unqueued(bool has_lock) noexcept {
    if (me_.where != visitor::place::outside) {
      locked_record{&me_.word}.see_out(me_);
    }
    return has_lock;
  }

  void arrive() noexcept {
    locked_record inflated{&me_.word};
    inflated.admit(me_, inflation_cause::contention);
    queue::arrive(inflated->entrants, me_);
    me_.where = visitor::place::entry_queue;
    prepare_to_rest(inflated);
  }

  void resign() noexcept {
    note(tallied::futile_wakeup);
    claim_if_starving(platform::now());
    locked_record inflated{&me_.word};
    inflated->successor = nullptr;
    prepare_to_rest(inflated);
  }

  /// The entrant that leaves the queue unattended charges the holder, and answers for that request.
  void prepare_to_rest(locked_record& inflated) noexcept {
    me_.signal.store(visitor::watching, arch::relaxed);
    publish_reservation(*inflated);
    unconfirmed_ = nullptr;
    if (!is_unattended(*inflated)) {
      return;
    }
    context* holder = holder_of(me_.word);
    if (holder == nullptr) {
      elect(inflated);
      return;
    }
    charge(*inflated, *holder);
    // A strict queue's holder cannot miss the reserved bit.
    unconfirmed_ = Algorithm::strict ? nullptr : holder;
  }

  /// Blocks until roused, or for a while. False if the thread now has to stop for a safepoint.
  [[nodiscard]] bool rest() noexcept {
    const auto roused = [this] { return me_.is_roused(); };
    gate_.enter();
    if (!has_spun_) {
      has_spun_ = true;
      elect_if_holder_has_left();
      watch<spin>(me_, {spin_phase::queued}, limit_, roused);
    }
    elect_if_holder_has_left();
    const nanoseconds length = is_unconfirmed() ? unconfirmed_sleep : long_sleep();
    sleep_as(me_, limit_, length < forever ? platform::now() + length : forever, roused);
    if (!gate_.try_exit()) {
      return false;
    }
    if (length < forever && !roused() && !limit_.expired()) {
      is_unconfirmed() ? confirm_charge() : check_for_abandonment();
    }
    return true;
  }

  // Spelled so that the code goes where the queue or the port has no use for it.
  [[nodiscard]] bool is_unconfirmed() const noexcept {
    return !Algorithm::strict && unconfirmed_ != nullptr;
  }
  [[nodiscard]] nanoseconds long_sleep() const noexcept {
    return notices_exits ? long_sleep_ : forever;
  }

  void elect_if_holder_has_left() noexcept {
    if (is_unconfirmed() && !me_.is_called() && holder_of(me_.word) != unconfirmed_) {
      unconfirmed_ = nullptr;
      elect(&me_.word);
    }
  }

  /// After the fence, either the holder's release shows, or its unlock is bound to see the request.
  /// Where the fence is refused, the entrant keeps looking once a millisecond.
  void confirm_charge() noexcept {
    claim_if_starving(platform::now());
    const bool fenced = fence_all_threads();  // Partner of the fence in check_wake_requests.
    elect_if_holder_has_left();
    if (fenced) {
      unconfirmed_ = nullptr;
    } else {
      check_for_abandonment();
    }
  }

  /// Never retries the lock, so that it cannot hide a lost wake-up.
  void check_for_abandonment() noexcept {
    if (long_sleep_ < 60 * second) {
      long_sleep_ *= 2;
    }
    if (limit_.is_never() && is_abandoned(me_.word)) {
      long_sleep_ = forever;
      unconfirmed_ = nullptr;
      report(failure_cause::abandoned, &me_.word);
    }
  }

  /// Passes a wake-up on. True if a nudge has won this thread the lock, as any spinner might.
  [[nodiscard]] bool answer_nudge() noexcept {
    if constexpr (wakes_ahead) {
      std::uint32_t signal = me_.signal.load(arch::relaxed);
      const bool was_nudged = signal == visitor::nudged;
      if (was_nudged || (is_from_wait_ && signal == visitor::elected)) {
        wake_ahead(me_.word);
      }
      if (was_nudged) {
        if (compete(standing::spinner)) {
          return true;
        }
        // An election since the nudge stands.
        me_.signal.compare_exchange_strong(signal, visitor::watching, arch::relaxed, arch::relaxed);
      }
    }
    return false;
  }

  [[nodiscard]] bool compete(standing who) noexcept {
    if (const take_result result = take(who); result != take_result::held) {
      return result == take_result::taken;
    }
    const nanoseconds start = spin_start<spin>(me_.self);
    (void)waited(start);
    return spin_for_lock(spin_phase::succeeding, who, start) == spin_outcome::succeeded;
  }

  /// Reserves the lock once the queue policy's patience has run out.
  void claim_if_starving(nanoseconds now) noexcept {
    if constexpr (!Algorithm::strict && queue::patience < forever) {
      if (waited(now) >= queue::patience && !me_.word.load().reserved()) {
        const locked_record inflated{&me_.word};
        if (inflated->claimant == nullptr) {
          inflated->claimant = &me_;
        }
        publish_reservation(*inflated);
      }
    }
  }

  visitor me_;
  safepoint_gate gate_;
  deadline& limit_;
  nanoseconds since_ = unread;  ///< When it first found the lock taken.
  nanoseconds long_sleep_ = platform::limits.abandonment_check;
  context* unconfirmed_ = nullptr;  ///< A holder that may have missed this entrant's request.
  bool is_from_wait_ = false;
  bool has_spun_ = false;  ///< The policy has had its spin: the next rest is a sleep.
};

}  // namespace objmon::detail
