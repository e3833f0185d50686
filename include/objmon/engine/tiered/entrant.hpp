// A thread's way from finding a monitor taken to owning it: spin, queue, sleep, succeed.
#pragma once

#include <objmon/core/deadline.hpp>
#include <objmon/core/lazy_time.hpp>
#include <objmon/core/queue/announce.hpp>
#include <objmon/core/queue/locked_record.hpp>
#include <objmon/core/queue/park.hpp>
#include <objmon/core/queue/wait.hpp>
#include <objmon/core/queue/wait_node.hpp>
#include <objmon/core/spin/run.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/engine/policy_concepts.hpp>
#include <objmon/engine/tiered/ask.hpp>
#include <objmon/engine/tiered/lease.hpp>
#include <objmon/engine/tiered/sleeper.hpp>
#include <objmon/engine/tiered/succession.hpp>
#include <objmon/engine/tiered/take.hpp>
#include <objmon/engine/visitors.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

template <class Algorithm>
class entrant : public sleeper<Algorithm> {
 public:
  entrant(context& self, const monitor_ref& monitor, deadline& limit) noexcept
      : base{self, monitor, limit} {}

  /// For a thread whose node is in no queue. False if the deadline passes first.
  [[nodiscard]] bool enter(lazy_time now = {}, contends habit = contends::unknown) noexcept {
    since_ = now;
    if constexpr (favours_visitors<Algorithm>) {
      me_.overtakings_left = habit == contends::often ? most_overtakings : 0;
      this->early_wakes_left_ = habit == contends::seldom ? most_early_wakes : 0;
    }
    for (contention so_far{0, 0};
         !Algorithm::inflates ||
         !call_should_inflate<typename Algorithm::inflate>(so_far, me_.word);
         so_far = {so_far.spins + 1, this->waited()}) {
      if (so_far.spins != 0 && try_after_nap()) {
        return leave_unqueued(true);
      }
      if (Algorithm::inflates && !this->is_visitor() && is_reserved(*me_.word)) {
        break;
      }
      lazy_time later;
      const spin_outcome outcome =
          spin_for_lock(spin_phase::entering, role::spinner, so_far.spins == 0 ? since_ : later);
      if (outcome == spin_outcome::succeeded || limit_.expired()) {
        return leave_unqueued(outcome == spin_outcome::succeeded);
      }
      if (outcome == spin_outcome::cut_short) {
        break;
      }
    }
    if constexpr (Algorithm::inflates) {
      announce_block(me_);
      arrive();
      // Even if it is the successor, since a starving waiter may have stopped already.
      if (!gate_.try_pass()) {
        stop_for_safepoint();
      }
      const bool has_lock = await_turn();
      remember_contention(false);
      if constexpr (favours_visitors<Algorithm>) {
        // Or its time in the queue would pass for a rest.
        (void)me_.self.histories.end_run(platform::now(), me_.self.thin_holds.locks());
      }
      return has_lock;
    }
    return leave_unqueued(false);
  }

  /// For a thread that has given the lock up because its gate would not let it out. Its node is
  /// attached. It has had its turn once, so it counts as starving. False if the deadline passes.
  [[nodiscard]] bool enter_after_safepoint() noexcept {
    since_ = lazy_time{platform::now() - (Algorithm::has_lease ? queue::patience : 0)};
    arrive();
    stop_for_safepoint();
    return await_turn();
  }

  /// For a thread in the entry queue. False if the deadline passes first.
  [[nodiscard]] bool await_turn() noexcept {
    for (;;) {
      if (!me_.is_woken() && !this->sleep()) {
        stop_for_safepoint();
        continue;
      }
      const bool has_lock = try_out_of_turn() || (me_.is_successor() && compete(role::successor));
      if (has_lock || limit_.expired()) {
        locked_record inflated{me_.word};
        drop_reservation(*inflated, me_);
        if constexpr (hook::view<queue> || hook::left<queue>) {
          stand_aside(*inflated, me_);
          call_left<queue>(*inflated, me_, has_lock);
        }
        withdraw(inflated, me_, has_lock);
        inflated.detach(me_);
        return has_lock;
      }
      if (me_.is_successor()) {
        resign();
      }
    }
  }

  /// For a queued thread whose gate would not let it out. Those that can run go ahead meanwhile,
  /// but it keeps its reservation and gets its place back.
  void stop_for_safepoint() noexcept {
    {
      locked_record inflated = lock_record_of(me_);
      this->reserve_if_starving(*inflated);
      withdraw(inflated, me_, false);
    }
    gate_.await_exit();
    {
      locked_record inflated{me_.word};
      rejoin(*inflated);
      if (inflated->successor != &me_) {
        this->prepare_to_sleep(inflated);
      }
    }
    // Before the next stop can begin, since the holder may be a thread that never stops.
    this->spin_if_late_waker();
  }

 private:
  using base = sleeper<Algorithm>;
  using base::gate_;
  using base::limit_;
  using base::me_;
  using base::since_;
  using typename base::queue;
  using typename base::spin;

  take_result take(role who) noexcept {
    if (!favours_visitors<Algorithm> || !is_overtaking_) {
      const take_result result = try_take<Algorithm>(me_.self, *me_.word, who, limit_);
      if (result != take_result::reserved || !this->is_visitor() || !try_overtake(*me_.word)) {
        return result;
      }
      is_overtaking_ = true;
    }
    return try_take<Algorithm>(me_.self, *me_.word, role::successor, limit_);
  }

  spin_outcome spin_for_lock(spin_phase phase, role who, lazy_time& start) noexcept {
    asker request;
    const auto poll = [&](lazy_time now, bool asks) {
      if (Algorithm::has_lease && who == role::successor) {
        renew_lease(now);
      }
      const bool is_asker = asks && !Algorithm::strict && request.prepare(*me_.word);
      const take_result result = take(is_asker ? role::asker : who);
      if (result == take_result::held) {
        return poll_result::not_yet;
      }
      return result == take_result::taken ? poll_result::done : poll_result::give_up;
    };
    const spin_outcome outcome = run_spin<spin>(me_.self, *me_.word, {phase, start}, limit_, poll);
    this->has_spun_ = outcome == spin_outcome::exhausted;
    return outcome;
  }

  void renew_lease(lazy_time now) noexcept {
    me_.mark_active(now.get());
    if (this->waited(now) >= queue::patience && !is_reserved(*me_.word)) {
      const locked_record inflated{me_.word};
      this->reserve_if_starving(*inflated);
    }
  }

  /// Sleeps without queueing, so that even a monitor that never inflates lets its owner run. The
  /// node is attached from then on, which shows it to collectors and deadlock reports.
  [[nodiscard]] bool try_after_nap() noexcept {
    announce_block(me_);
    if (me_.where == wait_node::place::detached) {
      locked_record{me_.word}.attach(me_, inflation_cause::none);
    }
    gate_.enter();
    sleep_until(me_.self, earlier(platform::now() + 50 * microsecond, limit_.next_check()));
    gate_.await_exit();
    if (take(role::spinner) == take_result::taken) {
      return true;
    }
    if (this->is_deadlock_check_due()) {
      this->check_for_deadlock();
    }
    return false;
  }

  OBJMON_INLINE void remember_contention(bool won_by_spinning) noexcept {
    if constexpr (keeps_history<Algorithm>) {
      history_keeper<Algorithm>::count_contention(me_.word, won_by_spinning, this->waited());
    }
  }

  bool leave_unqueued(bool has_lock) noexcept {
    remember_contention(has_lock);
    if (me_.where != wait_node::place::detached) {
      locked_record{me_.word}.detach(me_);
    }
    return has_lock;
  }

  void arrive() noexcept {
    locked_record inflated{me_.word};
    inflated.attach(me_, inflation_cause::contention);
    call_arrive<queue>(*inflated, me_);
    number_arrival(*inflated, me_);
    if constexpr (Algorithm::has_lease) {
      (void)pass_over_if_idle(*inflated);
    }
    this->prepare_to_sleep(inflated);
  }

  /// For a thread that may have been passed over, or have stopped for a safepoint.
  void rejoin(record& inflated) noexcept {
    constexpr bool may_stand_aside = Algorithm::has_lease || platform::limits.runtimes;
    if (may_stand_aside && me_.where == wait_node::place::unqueued) {
      call_arrive<queue>(inflated, me_);
      restore_place(inflated, me_);
    }
    this->reserve_if_starving(inflated);
  }

  /// For a successor that has not got the lock.
  void resign() noexcept {
    count_event(slow_event::futile_wakeup);
    locked_record inflated{me_.word};
    rejoin(*inflated);
    if (inflated->successor == &me_) {
      inflated->successor = nullptr;
    }
    this->prepare_to_sleep(inflated);
  }

  /// Answers any signal but the successor's. True if that has won this thread the lock.
  [[nodiscard]] bool try_out_of_turn() noexcept {
    if constexpr (Algorithm::has_lease) {
      const std::uint32_t signal = me_.signal_now();
      if (signal == wake_signal::woken_early && compete(role::spinner)) {
        return true;
      }
      if (signal < wake_signal::successor) {
        locked_record inflated{me_.word};
        // It may have become the successor meanwhile.
        if (!me_.is_successor()) {
          me_.lower_signal();
          if (this->is_visitor()) {
            this->arrange_waking(inflated);
          }
          this->plan_check(*inflated);
        }
      }
    }
    return false;
  }

  [[nodiscard]] bool compete(role who) noexcept {
    if (const take_result result = take(who); result != take_result::held) {
      return result == take_result::taken;
    }
    lazy_time start;
    return spin_for_lock(spin_phase::succeeding, who, start) == spin_outcome::succeeded;
  }

  bool is_overtaking_ = false;  ///< It may take a reserved lock, as the successor may.
};

}  // namespace objmon::detail
