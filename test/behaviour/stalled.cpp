// A thread that cannot run keeps nobody from a free lock, and is served once it runs again.
#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <ctime>
#include <deque>
#include <thread>

#include <objmon/fiber.hpp>

#include "behaviour/common.hpp"

namespace behaviour {
namespace {

/// Keeps a sleeping thread in a signal handler, as collectors and samplers do.
class paused_thread {
 public:
  explicit paused_thread(std::jthread& thread) {
    std::signal(SIGUSR1, &stay);
    const int before = paused;
    pthread_kill(thread.native_handle(), SIGUSR1);
    poll_until([before] { return paused == before + 1; });
  }
  paused_thread(const paused_thread&) = delete;
  paused_thread& operator=(const paused_thread&) = delete;

  /// Resumes them all.
  ~paused_thread() {
    may_resume = true;
    poll_until([] { return paused == 0; });
    may_resume = false;
  }

 private:
  static void stay(int /*signal*/) {
    ++paused;
    while (!may_resume) {
      const timespec nap{0, 100'000};
      nanosleep(&nap, nullptr);
    }
    --paused;
  }

  static inline std::atomic<int> paused{0};
  static inline std::atomic<bool> may_resume{false};
};

/// A thread that is queued for the lock, and goes no further until it is destroyed.
class stalled_entrant {
 public:
  /// With `reserves`, it has also waited long enough to reserve the lock, which the caller holds.
  stalled_entrant(halting_monitor<>& monitor, bool reserves)
      : thread_{[this, &monitor, reserves] {
          halting_spin::planned = &queued_;
          halting_spin::then = reserves ? &beaten_ : nullptr;
          lock_and_unlock(monitor);
        }} {
    queued_.reached.await();
    if (reserves) {
      std::this_thread::sleep_for(2ms);
      lock_again(monitor);
      queued_.resume.set();
      beaten_.reached.await();
      expect(detail::monitor_access::word(monitor).load().reserved());
    }
  }
  stalled_entrant(const stalled_entrant&) = delete;
  stalled_entrant& operator=(const stalled_entrant&) = delete;

  ~stalled_entrant() {
    queued_.resume.set();
    beaten_.resume.set();
  }

  static void lock_again(halting_monitor<>& monitor) {
    monitor.unlock();
    monitor.lock();
  }

 private:
  halting_spin::halt queued_{spin_phase::queued};
  halting_spin::halt beaten_{spin_phase::succeeding};
  std::jthread thread_;
};

TEST_CASE("a reservation lapses, for every way of locking") {
  halting_monitor<> monitor;
  monitor.lock();
  const stalled_entrant starving{monitor, true};
  monitor.unlock();
  SUBCASE("lock") {
    monitor.lock();
  }
  SUBCASE("try_lock_for") {
    CHECK(monitor.try_lock_for(patience));
  }
  SUBCASE("try_lock") {
    std::this_thread::sleep_for(1ms);
    CHECK(monitor.try_lock());
  }
  CHECK(monitor.try_unlock());
}

TEST_CASE("a sleeper takes over from those ahead of it that do not run") {
  halting_monitor<> monitor;
  monitor.lock();
  const stalled_entrant first{monitor, false};
  const stalled_entrant next{monitor, false};
  event served;
  const std::jthread last = start_entrant(monitor, [&] {
    lock_and_unlock(monitor);
    served.set();
  });
  monitor.unlock();
  served.await();
}

TEST_CASE("the unlock that wakes a successor sees to it that a deputy checks on it") {
  halting_monitor<> monitor;
  monitor.lock();
  const stalled_entrant first{monitor, false};
  const stalled_entrant next{monitor, false};
  monitor.unlock();
  const detail::locked_record inflated{&detail::monitor_access::word(monitor)};
  REQUIRE(inflated->deputy != nullptr);
  CHECK(inflated->deputy->is_woken());
}

TEST_CASE("a thread that queues behind a successor that does not run is woken by the next unlock") {
  halting_monitor<> monitor;
  monitor.lock();
  const stalled_entrant successor{monitor, false};
  stalled_entrant::lock_again(monitor);
  std::this_thread::sleep_for(1ms);
  halting_spin::halt queued{spin_phase::queued};
  const std::jthread later{[&] {
    halting_spin::planned = &queued;
    lock_and_unlock(monitor);
  }};
  queued.reached.await();
  {
    const detail::locked_record inflated{&detail::monitor_access::word(monitor)};
    CHECK(inflated->successor == nullptr);
    CHECK(inflated->waker != nullptr);
  }
  monitor.unlock();
  queued.resume.set();
}

// ThreadSanitizer holds a signal back until the sleeper wakes.
TEST_CASE("notified sleepers do not wait for those that are paused" *
          doctest::skip(thread_sanitizer)) {
  object_monitor monitor;
  std::atomic<int> returned{0};
  std::deque<std::jthread> waiters;
  for (int count = 0; count < 3; ++count) {
    std::atomic<const detail::context*> sleeper{nullptr};
    waiters.push_back(start_waiter(monitor, [&] {
      monitor_locker lock{monitor};
      sleeper = &detail::current_context();
      lock.wait();
      ++returned;
    }));
    poll_until([&] { return sleeper.load()->parker.seems_asleep(); });
  }
  const paused_thread first{waiters[0]};
  const paused_thread next{waiters[1]};
  monitor_locker{monitor}.notify_all();
  {
    const detail::locked_record inflated{&detail::monitor_access::word(monitor)};
    CHECK(inflated->untimed.empty());
  }
  poll_until([&] { return returned == 1; });
}

/// Halts as its base does, and takes each thread's word for whether it is a visitor.
struct visiting_spin : halting_spin {
  using asks_at_once = visiting_spin;
  static inline thread_local bool visits = false;

  static bool is_occasional(detail::lock_run /*run*/) noexcept { return false; }
  static bool is_visitor(detail::lock_run /*run*/, nanoseconds& /*rest*/) noexcept {
    return visits;
  }
};
using visited_monitor = basic_object_monitor<visiting_spin, inflate::on_contention>;

/// Queues for the lock, and goes no further until `halt.resume` is set.
std::jthread queue_and_halt(visited_monitor& monitor, halting_spin::halt& halt, bool visits) {
  std::jthread thread{[&monitor, &halt, visits] {
    visiting_spin::visits = visits;
    halting_spin::planned = &halt;
    lock_and_unlock(monitor);
  }};
  halt.reached.await();
  return thread;
}

TEST_CASE("an unlock wakes a visitor out of turn, but not if it is behind other visitors") {
  for (const bool others_visit : {false, true}) {
    visited_monitor monitor;
    std::array<halting_spin::halt, 3> halts{
        {{spin_phase::queued}, {spin_phase::queued}, {spin_phase::queued}}};
    monitor.lock();
    const std::array threads{queue_and_halt(monitor, halts[0], others_visit),
                             queue_and_halt(monitor, halts[1], others_visit),
                             queue_and_halt(monitor, halts[2], true)};
    monitor.unlock();
    {
      const detail::locked_record inflated{&detail::monitor_access::word(monitor)};
      const auto& last = static_cast<detail::wait_node&>(*inflated->entrants.entries.back());
      CHECK((last.signal_now() >= detail::wake_signal::woken_early) == !others_visit);
    }
    for (halting_spin::halt& each : halts) {
      each.resume.set();
    }
  }
}

/// Each wake-up takes far longer than a lease.
struct slow_to_wake {
  static void park_for(nanoseconds length) {
    std::this_thread::sleep_for(std::chrono::nanoseconds{std::min(length, 3 * millisecond)});
  }
  static void unpark() {}
  static void yield() {}
};

TEST_CASE("an entrant that is always late for its turn is served all the same") {
  object_monitor monitor;
  event served;
  monitor.lock();
  const std::jthread entrant = start_entrant(monitor, [&] {
    slow_to_wake parker;
    const context_storage storage{adopt_thread, parker};
    lock_and_unlock(monitor);
    served.set();
  });
  poll_until([&] {
    std::this_thread::sleep_for(5ms);
    monitor.unlock();
    monitor.lock();
    return served.is_set();
  });
  monitor.unlock();
}

}  // namespace
}  // namespace behaviour
