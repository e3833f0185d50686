// Thin locking, sleeping and waking, timeouts, fairness, and freeing after unlock.
#include <array>
#include <cstddef>
#include <memory>
#include <mutex>

#include "model/harness/scenario.hpp"

namespace model {
namespace {

/// An entrant that gives up must pass on whatever duty it had to the one that stays.
template <class Monitor>
struct timeout_against_unlock : scenario {
  static constexpr int threads = 3;
  Monitor monitor;
  counter count;

  timeout_against_unlock() { lock_as(0, monitor); }

  void run(int thread) {
    if (thread == 0) {
      count.increment();
      monitor.unlock();
    } else if (thread == 1) {
      increment_under(monitor, count);
    } else {
      lock_within(choose(2) == 0 ? short_time : long_time);
    }
  }

  void lock_within(std::chrono::nanoseconds length) {
    const objmon::nanoseconds start = engine::now();
    if (monitor.try_lock_for(length)) {
      count.increment();
      monitor.unlock();
    } else {
      expect(engine::now() - start >= length.count(), "no timeout is early");
    }
  }
};

/// Two monitors share a bucket, and the holder's count of wake requests.
template <class Monitor>
struct collide : scenario {
  static constexpr int threads = 3;
  std::array<Monitor, 2> monitors;
  std::array<counter, 2> counts;

  collide() {
    lock_as(2, monitors[0]);
    lock_as(2, monitors[1]);
  }

  void run(int thread) {
    if (thread < 2) {
      const auto own = static_cast<std::size_t>(thread);
      increment_under(monitors[own], counts[own]);
      return;
    }
    for (std::size_t index = 0; index < 2; ++index) {
      counts[index].increment();
      monitors[index].unlock();
    }
  }
};

/// The second monitor's depth has no slot, so it changes the word while an entrant reserves it.
struct spilled_recursion : scenario {
  static constexpr int threads = 2;
  thin_monitor in_slot;
  thin_monitor spilled;
  counter count;

  void run(int thread) {
    if (thread == 1) {
      increment_under(spilled, count);
      return;
    }
    in_slot.lock();
    in_slot.lock();
    spilled.lock();
    increment_under(spilled, count);
    in_slot.unlock();
    in_slot.unlock();
    count.increment();
    spilled.unlock();
  }
};

/// The holder's first re-entry, and its way back out, race with an entrant that sleeps or reserves.
template <class Monitor>
struct first_reentry : scenario {
  static constexpr int threads = 2;
  Monitor monitor;
  counter count;

  first_reentry() { lock_as(0, monitor); }

  void run(int thread) {
    increment_under(monitor, count);
    if (thread == 0) {
      count.increment();
      monitor.unlock();
    }
  }

  void check() { expect(count.get() == 3, "no increment is lost"); }
};

/// The slot falls vacant under a depth that has spilled, which must stay in one piece.
struct reentry_after_spill : spilled_recursion {
  reentry_after_spill() {
    for (thin_monitor* each : {&in_slot, &in_slot, &spilled, &spilled}) {
      lock_as(0, *each);
    }
    in_slot.unlock();
    in_slot.unlock();
  }

  void run(int thread) {
    const std::lock_guard hold{spilled};
    if (thread == 0) {
      const auto& word = objmon::detail::monitor_access::word(spilled);
      expect(extra_levels(objmon::detail::current_context(), word) == 2, "every level is counted");
      spilled.unlock();
      spilled.unlock();
    }
    count.increment();
  }
};

template <class Monitor>
void await_entrants(const Monitor& monitor, unsigned count) {
  while (monitor.queued().entrants < count) {
    engine::yield();
  }
}

/// Threads 1 and 2 queue in that order, and the holder comes straight back.
struct strict_order : scenario {
  static constexpr int threads = 3;
  fifo_monitor monitor;
  counter served;
  event first_is_queued;

  strict_order() { lock_as(0, monitor); }

  void run(int thread) {
    if (thread == 0) {
      await_entrants(monitor, 1);
      first_is_queued.set();
      await_entrants(monitor, 2);
      monitor.unlock();
    } else if (thread == 2) {
      first_is_queued.await();
    }
    monitor.lock();
    served.increment();
    expect(served.get() == (thread == 0 ? 3 : thread), "nobody overtakes a queued thread");
    monitor.unlock();
  }
};

/// The owner relocks until the entrant has been served, and lets it run only while holding.
template <class Monitor>
void relock_until_served(Monitor& monitor, const plain& served) {
  // A claim can lose a race with an unlock, or be read late, but not time after time.
  for (int round = 0; served.get() == 0; ++round) {
    expect(round < 40, "an entrant out of patience is served");
    engine::advance_clock(objmon::millisecond);
    engine::yield();
    monitor.unlock();
    monitor.lock();
  }
  monitor.unlock();
}

template <class Monitor>
struct no_starvation : scenario {
  static constexpr int threads = 2;
  Monitor monitor;
  plain served;

  no_starvation() { lock_as(0, monitor); }

  void run(int thread) {
    if (thread == 1) {
      monitor.lock();
      served.set(1);
      monitor.unlock();
      return;
    }
    relock_until_served(monitor, served);
  }
};

/// Thread 0 holds the lock for long enough for thread 1 to reserve it.
struct with_starving_waiter : scenario {
  thin_monitor monitor;
  counter count;

  with_starving_waiter() { lock_as(0, monitor); }

  void await_reservation() const {
    while (!objmon::detail::monitor_access::word(monitor).load().reserved()) {
      engine::advance_clock(objmon::millisecond);
      engine::yield();
    }
  }
};

struct reservation_is_honoured : with_starving_waiter {
  static constexpr int threads = 2;

  void run(int thread) {
    if (thread == 1) {
      increment_under(monitor, count);
      return;
    }
    await_reservation();
    const objmon::nanoseconds start = engine::now();
    monitor.unlock();
    monitor.lock();
    expect(count.get() == 1 || engine::now() - start >= objmon::detail::lease,
           "nobody overtakes a starving waiter within its lease");
    monitor.unlock();
  }
};

/// The starving waiter is paused at its next sleep, until the others have been served.
template <int Threads>
struct paused_starving_waiter : with_starving_waiter {
  static constexpr int threads = Threads;
  event is_paused;
  event third_is_done;

  void run(int thread) {
    if (thread == 1) {
      increment_under(monitor, count);
    } else if (thread == 2) {
      is_paused.await();
      increment_under(monitor, count);
      third_is_done.set();
    } else {
      await_reservation();
      context_of(1).parker.semaphore.pause();
      is_paused.set();
      monitor.unlock();
      relock();
      if (Threads == 3) {
        third_is_done.await();
      }
      context_of(1).parker.semaphore.resume();
    }
  }

  void relock() {
    if (Threads == 2 && choose(2) == 0) {
      engine::advance_clock(2 * objmon::detail::lease);
      // The starving waiter may be running, if it had not yet gone to sleep.
      while (!monitor.try_lock()) {
        engine::advance_clock(objmon::detail::lease);
        engine::yield();
      }
    } else {
      monitor.lock();
    }
    count.increment();
    monitor.unlock();
  }

  void check() { expect(count.get() == Threads, "everyone is served"); }
};

/// Thread 2 is asleep behind thread 1 when that is woken in vain, and no newcomer notices.
struct paused_successor : scenario {
  static constexpr int threads = 3;
  thin_monitor monitor;
  counter count;
  event first_is_queued;

  paused_successor() { lock_as(0, monitor); }

  void run(int thread) {
    if (thread == 0) {
      await_entrants(monitor, 1);
      context_of(1).parker.semaphore.pause();
      first_is_queued.set();
      await_entrants(monitor, 2);
      monitor.unlock();
    } else if (thread == 1) {
      increment_under(monitor, count);
    } else {
      first_is_queued.await();
      increment_under(monitor, count);
      context_of(1).parker.semaphore.resume();
    }
  }
};

/// Nothing orders the unlock after the first entrant's wake request, so it may miss that. The first
/// entrant never runs to confirm it, so the second has to.
struct paused_confirmer : paused_successor {
  void run(int thread) {
    if (thread != 0) {
      paused_successor::run(thread);
      return;
    }
    await_parked(1);
    context_of(1).parker.semaphore.pause();
    first_is_queued.set();
    await_parked(2);
    monitor.unlock();
  }

  static void await_parked(int thread) {
    while (!context_of(thread).parker.seems_asleep()) {
      engine::yield();
    }
  }
};

/// Thread 0 zeroes a monitor that it holds twice, and then competes for the new one.
template <class Monitor>
struct remade_while_held : scenario {
  static constexpr int threads = 2;
  static constexpr bool releases_all = false;
  Monitor monitor;
  counter count;

  remade_while_held() {
    lock_as(0, monitor);
    lock_as(0, monitor);
    std::destroy_at(&monitor);
    std::construct_at(&monitor);
  }

  void run(int thread) {
    expect(thread != 0 || choose(2) == 0 || !monitor.try_unlock(), "the old hold is gone");
    increment_under(monitor, count);
  }
};

/// Asks for the lock twice, and then queues. If the first request is lost, the second insists.
struct asking_spin : objmon::spin::none {
  static objmon::spin_step next(objmon::spin_state& state) noexcept {
    const bool asks = state.steps < 2 && !state.watches_own_line();
    return asks ? objmon::spin_step::look().asking() : objmon::spin_step::stop();
  }
};
using asking_monitor = objmon::basic_object_monitor<asking_spin, objmon::bias::none>;

/// The request shares its bit with the levels that spill to the word.
struct request_against_spill : scenario {
  static constexpr int threads = 2;
  asking_monitor slot_user;
  asking_monitor monitor;
  counter count;

  request_against_spill() {
    lock_as(0, slot_user);
    lock_as(0, slot_user);
    lock_as(0, monitor);
  }

  void run(int thread) {
    if (thread == 1) {
      increment_under(monitor, count);
      return;
    }
    monitor.lock();
    monitor.unlock();
    count.increment();
    expect(monitor.try_unlock(), "each level is counted");
    expect(!monitor.try_unlock(), "no level is made up");
    slot_user.unlock();
    slot_user.unlock();
  }
};

/// Threads from 2 on are visitors, and the others are the crowd.
struct judging_spin : objmon::spin::none {
  using asks_at_once = judging_spin;
  static bool is_occasional(objmon::detail::lock_run /*run*/) noexcept { return false; }
  static bool is_visitor(objmon::detail::lock_run /*run*/, objmon::nanoseconds& /*rest*/) noexcept {
    return engine::this_thread() >= 2;
  }
};
using visited_monitor = objmon::basic_object_monitor<judging_spin, objmon::bias::none>;

/// The visitor comes back until the starving waiter has been served, and lets that run only while
/// it holds the lock.
struct visits_are_rationed : scenario {
  static constexpr int threads = 3;
  visited_monitor monitor;
  plain served;

  visits_are_rationed() { lock_as(2, monitor); }

  void run(int thread) {
    if (thread == 2) {
      relock_until_served(monitor, served);
    } else if (thread == 1) {
      const std::lock_guard hold{monitor};
      served.set(1);
    }
  }
};

using embedded_monitor = sleeper<objmon::inflate::always, objmon::queue::lifo>;
using napping_monitor = objmon::basic_object_monitor<objmon::spin::fixed<1>, objmon::bias::none,
                                                     objmon::inflate::never>;

const std::array added{
    add<contend<thin_monitor, 2, 1>>("lock/two threads", every_platform),
    add<contend<thin_monitor, 2, 2>>("lock/two threads, twice", every_platform),
    add<contend<thin_monitor, 3, 1>>("lock/three threads", every_platform),
    add<contend<thin_monitor, 4, 1>>("lock/four threads"),
    add<contend<spinning_monitor, 3, 1>>("lock/spinning"),
    add<contend<asking_monitor, 2, 2>>("lock/asking, twice", heavy_or_absent),
    add<contend<asking_monitor, 3, 1>>("lock/asking"),
    add<request_against_spill>("lock/asking against a spill"),
    add<contend<objmon::object_monitor, 3, 1>>("lock/default policies"),
    add<contend<embedded_monitor, 3, 1>>("lock/embedded record, lifo"),
    add<contend<napping_monitor, 2, 2>>("lock/never inflating"),
    add<contend<fifo_monitor, 3, 1>>("lock/fifo"),
    add<timeout_against_unlock<thin_monitor>>("lock/timeout", heavy_or_absent),
    add<timeout_against_unlock<fifo_monitor>>("lock/timeout, fifo"),
    add<collide<thin_monitor>>("lock/table collision", heavy_or_absent),
    add<spilled_recursion>("lock/spilled recursion"),
    add<first_reentry<thin_monitor>>("lock/first re-entry", every_platform),
    add<first_reentry<fifo_monitor>>("lock/first re-entry, fifo"),
    add<reentry_after_spill>("lock/re-entry after a spill"),
    add<free_after_unlock<thin_monitor, 3>>("lock/free after unlock", heavy_or_absent),
    add<free_after_unlock<fifo_monitor, 2>>("lock/free after unlock, fifo"),
    add<free_after_unlock<embedded_monitor, 2>>("lock/free after unlock, embedded"),
    add<strict_order>("lock/strict order"),
    add<no_starvation<thin_monitor>>("lock/no starvation"),
    add<contend<visited_monitor, 3, 1>>("lock/a visitor", every_platform),
    add<contend<visited_monitor, 4, 1>>("lock/two visitors"),
    add<timeout_against_unlock<visited_monitor>>("lock/a visitor times out", heavy_or_absent),
    add<visits_are_rationed>("lock/visits are rationed"),
    add<reservation_is_honoured>("lock/reservation"),
    add<paused_starving_waiter<2>>("lock/paused starving waiter", heavy_or_absent),
    add<paused_starving_waiter<3>>("lock/paused starving waiter, and a third"),
    add<paused_successor>("lock/paused successor"),
    add<paused_confirmer>("lock/paused confirmer"),
    add<remade_while_held<thin_monitor>>("lock/remade while held"),
    add<remade_while_held<biased_monitor>>("lock/remade while biased"),
};

}  // namespace
}  // namespace model
