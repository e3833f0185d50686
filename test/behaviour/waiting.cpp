// Wait and notify, conditions, and the races between a notification and a timeout.
#include <atomic>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <vector>

#include "behaviour/common.hpp"

namespace behaviour {
namespace {

template <class Monitor>
void notify_under_lock(Monitor& monitor) {
  monitor_locker lock{monitor};
  lock.notify_one();
}

/// Starts a thread that locks and calls `wait`, and returns once it is in the wait set.
template <class Monitor, class Wait>
std::jthread waiting_in(Monitor& monitor, Wait wait) {
  return start_waiter(monitor, [&monitor, wait] {
    const std::scoped_lock hold{monitor};
    wait();
  });
}

TEST_CASE("a wait inflates the monitor without holding it, until the last waiter has gone") {
  object_monitor monitor;
  std::jthread first = waiting_in(monitor, [&] { monitor.wait(); });
  std::jthread second = waiting_in(monitor, [&] { monitor.wait(); });
  CHECK(monitor.inflated_by() == inflation_cause::wait);
  CHECK(monitor.in_use());

  // The first waiter's stack holds the record, which has to outlive it.
  notify_under_lock(monitor);
  first.join();
  CHECK(monitor.inflated_by() == inflation_cause::wait);
  notify_under_lock(monitor);
  second.join();
  CHECK(monitor.state() == lock_state::unlocked);
}

TEST_CASE("a notify moves waiters to the entry queue, and with none it does not inflate") {
  basic_object_monitor<queue::fifo> monitor;
  monitor.lock();
  monitor.notify_all();
  CHECK(monitor.state() == lock_state::thin);
  monitor.unlock();

  std::vector<std::jthread> waiters(3);
  for (std::jthread& each : waiters) {
    each = waiting_in(monitor, [&] { monitor.wait(); });
  }
  monitor_locker lock{monitor};
  lock.notify_one();
  CHECK(monitor.queued().entrants == 1);
  CHECK(monitor.queued().waiters == 2);
  lock.notify_all();
  CHECK(monitor.queued().entrants == 3);
  CHECK(monitor.queued().waiters == 0);
}

TEST_CASE("notified sleepers are woken ahead of their turn, and keep their place if they lose") {
  basic_object_monitor<halting_spin> monitor;
  // This is for the waiter that finds the lock taken. The other keeps it, so no unlock has helped.
  halting_spin::halt beaten{spin_phase::succeeding};
  event looked;
  const auto start_sleeper = [&] {
    std::atomic<const detail::context*> self{nullptr};
    std::jthread sleeper = start_waiter(monitor, [&] {
      monitor_locker lock{monitor};
      self = &detail::current_context();
      halting_spin::planned = &beaten;
      lock.wait();
      looked.await();
    });
    poll_until([&] { return self.load()->parker.seems_asleep(); });
    return sleeper;
  };
  const std::jthread first = start_sleeper();
  const std::jthread second = start_sleeper();
  monitor_locker{monitor}.notify_all();
  beaten.reached.await();
  await_entrants(monitor, 1);
  beaten.resume.set();
  CHECK(monitor.queued().waiters == 0);
  looked.set();
}

TEST_CASE("by default a notified waiter competes at once if it is spinning, and else sleeps on") {
  for (const bool awake : {false, true}) {
    entry_queue queue;
    waiter thread;
    thread.awake = awake;
    const notify_outcome outcome = queue::barging::notified(queue, thread, notify_kind::one);
    CHECK(outcome == (awake ? notify_outcome::wake_now : notify_outcome::queued));
    CHECK(queue.empty() == awake);
  }
}

TEST_CASE("each form of wait reports a notification") {
  object_monitor monitor;
  bool ready = false;
  const auto is_ready = [&] { return ready; };
  const auto notified_in = [&](auto wait) {
    ready = false;
    bool result = false;
    std::jthread waiter = waiting_in(monitor, [&] { result = wait(); });
    {
      monitor_locker lock{monitor};
      ready = true;
      lock.notify_one();
    }
    waiter.join();
    return result;
  };
  const auto later = steady_clock::now() + 1h;
  CHECK(notified_in([&] { return monitor.wait_for(1h) == wait_status::notified; }));
  CHECK(notified_in([&] { return monitor.wait_until(later) == wait_status::notified; }));
  CHECK(notified_in([&] { return monitor.wait_for(1h, is_ready); }));
  CHECK(notified_in([&] { return monitor.wait_until(later, is_ready); }));
  CHECK(notified_in([&] {
    monitor_locker again{monitor};
    again.wait(is_ready);
    return ready;
  }));
}

TEST_CASE("a predicate is asked first, after each notification, and once more at the timeout") {
  object_monitor monitor;
  int asked = 0;
  {
    monitor_locker lock{monitor};
    CHECK(lock.wait_for(-1s, [] { return true; }));
    CHECK_FALSE(lock.wait_for(1ms, [] { return false; }));
    CHECK(lock.wait_for(1ms, [&] { return ++asked == 2; }));
  }
  asked = 0;
  std::jthread waiter = waiting_in(monitor, [&] { monitor.wait([&] { return ++asked == 3; }); });
  notify_under_lock(monitor);
  await_waiters(monitor, 1);
  notify_under_lock(monitor);
  waiter.join();
  CHECK(asked == 3);
}

TEST_CASE("a predicate that throws leaves the monitor held at its full depth") {
  biased_monitor monitor;
  std::jthread waiter = start_waiter(monitor, [&] {
    monitor.lock();
    monitor.lock();
    monitor.lock();
    int asked = 0;
    const auto throws_later = [&] { return ++asked == 2 ? throw std::range_error{"x"} : false; };
    CHECK_THROWS_AS(monitor.wait(throws_later), std::range_error);
    CHECK(unlock_fully(monitor) == 3);
  });
  notify_under_lock(monitor);
  waiter.join();
  CHECK_FALSE(monitor.in_use());
}

TEST_CASE("a stopped wait takes a last look at its predicate") {
  object_monitor monitor;
  std::stop_source stop;
  bool ready = false;
  const std::jthread waiter = start_waiter(monitor, [&] {
    monitor_locker lock{monitor};
    CHECK(lock.wait(stop.get_token(), [&] { return ready; }) == wait_status::notified);
    ready = false;
    CHECK(lock.wait(stop.get_token(), [&] { return ready; }) == wait_status::interrupted);
  });
  const mutex_locker lock{monitor};
  ready = true;
  stop.request_stop();
}

TEST_CASE("so does an interrupted one, which then leaves the interrupt pending") {
  object_monitor monitor;
  monitor_locker lock{monitor};
  int looks = 0;
  this_context().interrupt();
  CHECK(lock.wait(interruptible, [&] { return ++looks == 2; }) == wait_status::notified);
  CHECK(lock.wait(interruptible, [] { return false; }) == wait_status::interrupted);
  CHECK_FALSE(this_context().is_interrupted());
}

TEST_CASE("a wait keeps the caller's other monitors") {
  object_monitor outer;
  object_monitor inner;
  const std::jthread waiter = start_waiter(inner, [&] {
    const std::scoped_lock both{outer, inner};
    inner.wait();
  });
  CHECK_FALSE(outer.try_lock());
  notify_under_lock(inner);
}

TEST_CASE("a thread that starts to wait after a notify cannot take it") {
  halting_monitor<> monitor;
  halting_spin::halt halt{spin_phase::waiting};
  const std::jthread early = waiting_in(monitor, [&] {
    halting_spin::planned = &halt;
    CHECK(monitor.wait_for(1h) == wait_status::notified);
  });
  halt.reached.await();
  monitor_locker lock{monitor};
  lock.notify_one();
  const std::jthread resumer{[&] {
    await_waiters(monitor, 1);
    halt.resume.set();
    manual_clock::jump(1ms);
  }};
  CHECK(lock.wait_until(manual_clock::now() + 1ms) == wait_status::timeout);
}

TEST_CASE("a notify that finds a waiter past its deadline, but still in the wait set, reaches it") {
  halting_monitor<> monitor;
  halting_spin::halt halt{spin_phase::waiting};
  const std::jthread waiter = waiting_in(monitor, [&] {
    halting_spin::planned = &halt;
    CHECK(monitor.wait_for(0s) == wait_status::notified);
  });
  halt.reached.await();
  notify_under_lock(monitor);
  halt.resume.set();
}

TEST_CASE("a notify passes over a waiter that has timed out and is queued for the lock") {
  object_monitor monitor;
  const auto deadline = manual_clock::now() + 1ms;
  const std::jthread timed =
      waiting_in(monitor, [&] { CHECK(monitor.wait_until(deadline) == wait_status::timeout); });
  const std::jthread patient =
      waiting_in(monitor, [&] { CHECK(monitor.wait_for(patience) == wait_status::notified); });
  monitor_locker lock{monitor};
  manual_clock::jump(1ms);
  await_entrants(monitor, 1);
  lock.notify_one();
  await_entrants(monitor, 2);
}

TEST_CASE("wait and notify by a non-owner are reported, and disturb no waiter") {
  failure_log log;
  object_monitor monitor;
  const std::jthread waiter = waiting_in(monitor, [&] { monitor.wait(); });
  monitor.notify_one();
  CHECK(log.take_only(failure_cause::notify_by_non_owner, &monitor));
  monitor.notify_all();
  CHECK(log.take_only(failure_cause::notify_by_non_owner, &monitor));
  CHECK(monitor.wait_for(1h) == wait_status::timeout);
  CHECK(log.take_only(failure_cause::wait_by_non_owner, &monitor));
  CHECK_FALSE(monitor.wait_for(1h, [] { return true; }));
  CHECK(log.take_only(failure_cause::wait_by_non_owner, &monitor));
  CHECK(monitor.queued().waiters == 1);
  notify_under_lock(monitor);
}

TEST_CASE("a bias is no ownership: its thread may not wait or notify from outside") {
  failure_log log;
  biased_monitor monitor;
  lock_and_unlock(monitor);
  monitor.notify_one();
  CHECK(log.take_only(failure_cause::notify_by_non_owner, &monitor));
  monitor.wait();
  CHECK(log.take_only(failure_cause::wait_by_non_owner, &monitor));
}

std::jthread waiting_on(condition& which, object_monitor& monitor) {
  return start_waiter(monitor, [&] {
    mutex_locker lock{monitor};
    CHECK(which.wait_for(lock, patience) == wait_status::notified);
  });
}

TEST_CASE("a monitor's conditions and its own wait set are separate, and notify needs no lock") {
  object_monitor monitor;
  condition first;
  condition second;
  std::jthread on_first = waiting_on(first, monitor);
  std::jthread on_second = waiting_on(second, monitor);
  std::jthread on_monitor = waiting_in(monitor, [&] { monitor.wait(); });

  second.notify_all();
  on_second.join();
  CHECK(monitor.queued().waiters == 2);
  notify_under_lock(monitor);
  on_monitor.join();
  CHECK(monitor.queued().waiters == 1);
  const held_elsewhere holder{monitor};
  first.notify_one();
  await_entrants(monitor, 1);
}

TEST_CASE("a condition takes the place of std::condition_variable with objmon::mutex") {
  mutex guard;
  condition changed;
  int value = 0;
  const std::jthread consumer = start_waiter(guard, [&] {
    std::unique_lock lock{guard};
    changed.wait(lock, [&] { return value == 1; });
    CHECK(changed.wait_until(lock, steady_clock::now()) == wait_status::timeout);
    CHECK_FALSE(changed.wait_for(lock, 1ms, [&] { return value == 2; }));
    CHECK(guard.held_by_caller());
  });
  {
    const std::scoped_lock lock{guard};
    value = 1;
  }
  changed.notify_one();
}

// Only the signal orders these two threads, which ThreadSanitizer checks.
TEST_CASE("each notify without the lock hands a spinning waiter its node back") {
  object_monitor monitor;
  condition changed;
  event is_done;
  const std::jthread waiter{[&] {
    const std::scoped_lock hold{monitor};
    for (int round = 0; round < 200; ++round) {
      changed.wait(monitor);
    }
    CHECK(monitor.depth() == 1);
    is_done.set();
  }};
  while (!is_done.is_set()) {
    changed.notify_one();
  }
}

TEST_CASE("a condition may be destroyed as soon as its waiters have been notified") {
  object_monitor monitor;
  auto doomed = std::make_unique<condition>();
  const std::jthread first = waiting_on(*doomed, monitor);
  const std::jthread second = waiting_on(*doomed, monitor);
  const mutex_locker lock{monitor};
  doomed->notify_all();
  doomed.reset();
  await_entrants(monitor, 2);
}

TEST_CASE("a condition serves one monitor at a time") {
  failure_log log;
  object_monitor monitor;
  biased_monitor other;
  condition shared;
  std::jthread waiter = waiting_on(shared, monitor);
  other.lock();
  std::unique_lock lock{other};
  CHECK(shared.wait_for(lock, 1h) == wait_status::timeout);
  CHECK(log.take_only(failure_cause::condition_mismatch, &other));
  CHECK_FALSE(is_free_for_others(other));

  shared.notify_one();
  waiter.join();
  CHECK(shared.wait_for(lock, 0s) == wait_status::timeout);
  CHECK(log.empty());
  CHECK(unlock_fully(*lock.release()) == 2);
}

TEST_CASE("a condition reports a lock that holds nothing") {
  failure_log log;
  object_monitor monitor;
  condition never_notified;
  std::unique_lock deferred{monitor, std::defer_lock};
  never_notified.wait(deferred);
  CHECK(log.take_only(failure_cause::wait_by_non_owner, &monitor));
  std::unique_lock<object_monitor> empty;
  never_notified.wait(empty);
  CHECK(log.take_only(failure_cause::wait_by_non_owner));
}

}  // namespace
}  // namespace behaviour
