// A thread's way from finding a monitor taken to owning it: spin, queue, sleep, succeed.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/cpu.hpp>
#include <objmon/core/block.hpp>
#include <objmon/core/context.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/fence.hpp>
#include <objmon/core/holds.hpp>
#include <objmon/core/lease.hpp>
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
    me_.may_stop = gate_.can_stop();
  }

  [[nodiscard]] visitor& as_visitor() noexcept { return me_; }
  [[nodiscard]] const safepoint_gate& gate() const noexcept { return gate_; }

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
        check_for_abandonment(so_far.elapsed);
      }
      if (Algorithm::inflates && me_.word.load().reserved()) {
        break;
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
      // Even if it has been elected: the claimant may have stopped already.
      if (!gate_.try_pass()) {
        sit_out_safepoint();
      }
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
        drop_claim(*inflated, me_);
        withdraw(inflated, me_, has_lock);
        inflated.see_out(me_);
        return has_lock;
      }
      if (me_.is_called()) {
        resign();
      }
    }
  }

  /// For a queued thread whose gate would not let it out. Those that can run go ahead meanwhile,
  /// but it keeps its claim and gets its place back.
  void sit_out_safepoint() noexcept {
    {
      locked_record inflated{&me_.word};
      claim_if_starving(inflated);
      withdraw(inflated, me_, false);
    }
    gate_.await_exit();
    {
      locked_record inflated{&me_.word};
      rejoin(inflated);
      if (inflated->successor != &me_) {
        prepare_to_rest(inflated);
      }
    }
    // Before the next stop can begin, since the holder may be a thread that never stops.
    keep_vigil();
  }

 private:
  using spin = typename Algorithm::spin;
  using queue = typename Algorithm::queue;

  /// How long a sleeper trusts an unfenced unlock to have seen its request.
  static constexpr nanoseconds unconfirmed_sleep = millisecond;
  /// How long a deputy leaves the successor to it.
  static constexpr nanoseconds sleepers_lease = millisecond;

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
      if (Algorithm::has_lease && who == standing::successor) {
        renew_lease(platform::limits.fibers && now == unread ? platform::now() : now);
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
    note_arrival(*inflated, me_);
    if constexpr (Algorithm::has_lease) {
      (void)pass_over_if_idle(inflated);
    }
    prepare_to_rest(inflated);
  }

  /// For a thread that may have been passed over, or have stopped for a safepoint.
  void rejoin(locked_record& inflated) noexcept {
    if ((Algorithm::has_lease || platform::limits.runtimes) && me_.where == visitor::place::aside) {
      queue::arrive(inflated->entrants, me_);
      restore_place(*inflated, me_);
    }
    claim_if_starving(inflated);
  }

  void resign() noexcept {
    note(tallied::futile_wakeup);
    locked_record inflated{&me_.word};
    rejoin(inflated);
    if (inflated->successor == &me_) {
      inflated->successor = nullptr;
    }
    prepare_to_rest(inflated);
  }

  /// The entrant that leaves the queue unattended charges the holder, and answers for that request.
  void prepare_to_rest(locked_record& inflated) noexcept {
    me_.signal.store(visitor::watching, arch::relaxed);
    publish_reservation(*inflated);
    unconfirmed_ = nullptr;
    if (is_unattended(*inflated)) {
      if (context* holder = holder_of(me_.word)) {
        charge(*inflated, *holder);
        // A strict queue's holder cannot miss the reserved bit.
        if constexpr (!Algorithm::strict) {
          answer_for_charge(*inflated);
        }
      } else {
        elect(inflated);
      }
    }
    if constexpr (Algorithm::has_lease) {
      plan_successor_check(*inflated);
      // A spin may yield, and lose far more than the lease.
      has_spun_ = has_spun_ || successor_check_ < sleepers_lease;
      vigil_ = inflated->claimant == &me_ ? vigil_length() : 0;
    }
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
    // The checks need no safepoint to end, so it goes on counting as stopped.
    for (;;) {
      elect_if_holder_has_left();
      keep_vigil();
      sleep_as(me_, limit_, next_check(), roused);
      if (me_.signal.load(arch::relaxed) >= visitor::nudged || limit_.expired()) {
        return gate_.try_exit();
      }
      make_checks();
      if (const nanoseconds elapsed = waited(platform::now());
          notices_exits && elapsed >= abandonment_check_) {
        if (!gate_.try_exit()) {
          abandonment_check_ = elapsed + platform::limits.abandonment_check;
          continue;
        }
        check_for_abandonment(elapsed);
        return true;
      }
    }
  }

  /// When a sleeper has to look around.
  [[nodiscard]] nanoseconds next_check() noexcept {
    if (Algorithm::strict && !notices_exits) {
      return forever;
    }
    const nanoseconds now = platform::now();
    nanoseconds length = notices_exits ? abandonment_check_ - waited(now) : forever;
    length = earlier(length, is_unconfirmed() ? unconfirmed_sleep : forever);
    return now + earlier(length, Algorithm::has_lease ? successor_check_ : forever);
  }

  /// None of them tries the lock unless another thread was woken for it, so that none can hide a
  /// lost wake-up.
  void make_checks() noexcept {
    if (is_unconfirmed() && !me_.is_roused()) {
      confirm_charge();
    }
    if constexpr (Algorithm::has_lease) {
      check_on_successor();
    }
  }

  // Spelled so that the code goes where the queue has no use for it.
  [[nodiscard]] bool is_unconfirmed() const noexcept {
    return !Algorithm::strict && unconfirmed_ != nullptr;
  }

  void elect_if_holder_has_left() noexcept {
    if (is_unconfirmed() && !me_.is_called() && holder_of(me_.word) != unconfirmed_) {
      unconfirmed_ = nullptr;
      elect(&me_.word);
    }
  }

  void answer_for_charge(record& inflated) noexcept {
    inflated.confirmer = &me_;
    unconfirmed_ = inflated.charged;
  }

  /// After the fence, either the holder's release shows, or its unlock is bound to see the request.
  /// Where the fence is refused, the entrant keeps looking once a millisecond.
  void confirm_charge() noexcept {
    {
      locked_record inflated{&me_.word};
      claim_if_starving(inflated);
      if (inflated->confirmer == nullptr) {
        unconfirmed_ = nullptr;
        return;
      }
      answer_for_charge(*inflated);
    }
    const bool fenced = fence_all_threads();  // Partner of the fence in check_wake_requests.
    elect_if_holder_has_left();
    if (fenced) {
      unconfirmed_ = nullptr;
      if (const locked_record inflated{&me_.word}; inflated->confirmer == &me_) {
        inflated->confirmer = nullptr;
      }
    }
  }

  void check_for_abandonment(nanoseconds elapsed) noexcept {
    if (!notices_exits || elapsed < abandonment_check_) {
      return;
    }
    abandonment_check_ = elapsed + earlier(elapsed, longest_sleep);
    if (limit_.is_never() && is_abandoned(me_.word)) {
      abandonment_check_ = forever;
      unconfirmed_ = nullptr;
      report(failure_cause::abandoned, &me_.word);
    } else if (limit_.is_never() && me_.self.fiber.is_scheduler && awaits_own_fiber()) {
      abandonment_check_ = forever;
      report({failure_cause::runtime_misuse, &me_.word,
              "a fiber scheduler needs a monitor, perhaps its allocator's, that is held by or kept "
              "for a fiber which it has suspended"});
    }
  }

  /// Without a lease, nobody passes over a successor that cannot run.
  [[nodiscard]] bool awaits_own_fiber() const noexcept {
    const locked_record inflated{&me_.word};
    const context* ahead = holder_of(me_.word);
    if (!Algorithm::has_lease && ahead == nullptr && inflated->successor != nullptr) {
      ahead = &inflated->successor->self;
    }
    return ahead != nullptr && blocks_fiber(me_.self, *ahead);
  }

  /// True if a nudge has won this thread the lock, as any spinner might.
  [[nodiscard]] bool answer_nudge() noexcept {
    if constexpr (Algorithm::has_lease) {
      const std::uint32_t signal = me_.signal.load(arch::relaxed);
      if (signal == visitor::nudged && compete(standing::spinner)) {
        return true;
      }
      if (signal < visitor::elected) {
        const locked_record inflated{&me_.word};
        // An election since the nudge stands.
        if (!me_.is_called()) {
          me_.signal.store(visitor::watching, arch::relaxed);
          plan_successor_check(*inflated);
        }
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

  /// Reserves the lock once the queue policy's patience has run out, unless an earlier arrival has.
  void claim_if_starving(locked_record& inflated) noexcept {
    if (Algorithm::has_lease && waited(platform::now()) >= queue::patience) {
      if (inflated->claimant == nullptr || me_.arrived_before(*inflated->claimant)) {
        inflated->claimant = &me_;
      }
      publish_reservation(*inflated);
    }
  }

  void renew_lease(nanoseconds now) noexcept {
    me_.mark_active(now);
    if (waited(now) >= queue::patience && !me_.word.load().reserved()) {
      locked_record inflated{&me_.word};
      claim_if_starving(inflated);
    }
  }

  /// The deputy checks soon. The others check only in case it does not run either, and later than
  /// their turn is likely to come.
  void plan_successor_check(record& inflated) noexcept {
    constexpr nanoseconds backstop = 16 * millisecond;
    const nanoseconds now = platform::now();
    me_.wakes_soon = false;
    if (choose_deputy(inflated) != nullptr && inflated.successor != &me_) {
      inflated.deputy = &me_;
    }
    // While elections come thick and fast, a timer costs less than being woken for each.
    const bool is_busy = inflated.turn < sleepers_lease &&
                         static_cast<std::uint32_t>(now) - inflated.last_election < sleepers_lease;
    if (inflated.deputy == &me_ && inflated.successor == nullptr && !is_busy) {
      inflated.deputy = nullptr;
    }
    if (inflated.claimant != nullptr && inflated.successor != nullptr &&
        holder_of(me_.word) == nullptr) {
      successor_check_ = late_waker::lease_of(*inflated.successor);
      return;
    }
    if (inflated.deputy == &me_) {
      successor_check_ = sleepers_lease;
      return;
    }
    const auto* first = static_cast<const visitor*>(inflated.entrants.entries.front());
    const std::uint32_t ahead = first != nullptr ? me_.arrival - first->arrival : 0;
    const nanoseconds expected = earlier(ahead, inflated.head_count) * inflated.turn;
    successor_check_ = earlier(backstop + 2 * expected + 3 * waited(now), longest_sleep);
  }

  /// Takes over the duties of an entrant that has not run, and plans the next check.
  void check_on_successor() noexcept {
    locked_record inflated{&me_.word};
    if (me_.signal.load(arch::relaxed) >= visitor::nudged) {
      return;
    }
    me_.signal.store(visitor::watching, arch::relaxed);
    if (pass_over_if_idle(inflated, earlier(successor_check_, sleepers_lease))) {
      inflated->deputy = &me_;  // The last may not be running either.
      // It was running when it found the lock free, so it does not wait for another wake-up.
      if (inflated->claimant == nullptr && successor_check_ < sleepers_lease) {
        make_successor(inflated, me_);
      }
      elect(inflated);
    }
    if (inflated->confirmer != nullptr) {
      answer_for_charge(*inflated);  // That entrant may not be running either.
    }
    plan_successor_check(*inflated);
  }

  [[nodiscard]] nanoseconds vigil_length() noexcept {
    if (never_spins<spin> || me_.times_passed_over == 0 || !spin_state::multiprocessor()) {
      return 0;
    }
    return earlier(late_waker::vigil_of(me_), waited(platform::now()));
  }

  void keep_vigil() noexcept {
    if (!Algorithm::has_lease || vigil_ == 0) {
      return;
    }
    const nanoseconds end = platform::now() + vigil_;
    vigil_ = 0;
    while (!me_.is_roused() && !limit_.expired() && platform::now() < end) {
      arch::cpu::pause();
      (void)me_.self.semaphore.try_yield();
    }
  }

  visitor me_;
  safepoint_gate gate_;
  deadline& limit_;
  nanoseconds since_ = unread;  ///< When it first found the lock taken.
  nanoseconds abandonment_check_ = platform::limits.abandonment_check;  ///< Counted from `since_`.
  nanoseconds successor_check_ = sleepers_lease;  ///< The length of its next sleep, at most.
  nanoseconds vigil_ = 0;                         ///< How long it stays awake before that.
  context* unconfirmed_ = nullptr;  ///< A holder that may have missed this entrant's request.
  bool has_spun_ = false;           ///< The policy has had its spin: the next rest is a sleep.
};

}  // namespace objmon::detail
