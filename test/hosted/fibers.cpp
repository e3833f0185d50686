// Monitors on Boost.Fiber's work-stealing scheduler. Built optimized and with LTO, so that the
// compiler has every chance to keep a thread's TLS address across a switch.
#include <doctest/doctest.h>
#include <unistd.h>

#include <atomic>
#include <boost/fiber/algo/round_robin.hpp>
#include <boost/fiber/algo/work_stealing.hpp>
#include <boost/fiber/fiber.hpp>
#include <boost/fiber/future.hpp>
#include <chrono>
#include <memory>
#include <objmon/boost_fiber.hpp>
#include <objmon/objmon.hpp>
#include <objmon/safepoint.hpp>
#include <thread>
#include <vector>

#include "support/states.hpp"
#include "support/threads.hpp"

namespace {

namespace fibers = boost::fibers;
using objmon::object_monitor;
using namespace std::chrono_literals;

template <class Algorithm, class... Arguments>
void schedule_with(Arguments... arguments) {
  fibers::use_scheduling_algorithm<objmon::with_fiber_contexts<Algorithm>>(arguments...);
}

/// Runs `work` as the main fiber of a thread that no other can help out.
template <class Work>
void on_one_thread(Work work) {
  support::on_another_thread([&] {
    schedule_with<fibers::algo::round_robin>();
    work();
  });
}

/// Boost's idle threads either spin, so that on a crowded machine each hand-over costs a time
/// slice, or sleep and steal nothing. These nap.
struct patient_stealing : fibers::algo::work_stealing {
  using work_stealing::work_stealing;

  void suspend_until(const std::chrono::steady_clock::time_point&) noexcept override {
    std::this_thread::sleep_for(20us);
  }
};

/// Runs `work` as a fiber among three threads that steal. Boost allows that once in a process.
template <class Work>
void with_work_stealing(Work work) {
  constexpr int threads = 3;
  fibers::promise<void> finish;
  const fibers::shared_future<void> finished = finish.get_future().share();
  support::on_threads(threads, [&](int index) {
    schedule_with<patient_stealing>(unsigned{threads});
    if (index == 0) {
      fibers::fiber{work}.join();
      finish.set_value();
    }
    finished.wait();
  });
}

/// A child takes over the thread and blocks it, so the caller goes on only once it is stolen.
/// That fails only when the child is stolen first.
[[gnu::always_inline]] inline void move_to_another_thread() {
  for (const pid_t before = gettid(); gettid() == before;) {
    const auto resumed = std::make_shared<support::event>();
    fibers::fiber{[resumed] { resumed->await(); }}.detach();
    boost::this_fiber::yield();
    resumed->set();
  }
}

template <class Done>
void yield_until(Done done) {
  support::poll_until([&] {
    boost::this_fiber::yield();
    return done();
  });
}

void hold_follows_the_fiber(object_monitor& monitor) {
  const objmon::context_handle self = objmon::this_context();
  for (int round = 0; round < 5; ++round) {
    monitor.lock();
    move_to_another_thread();
    monitor.lock();
    move_to_another_thread();
    monitor.unlock();
    CHECK(monitor.held_by_caller());
    monitor.unlock();
    CHECK_FALSE(monitor.held_by_caller());
  }
  CHECK(objmon::this_context() == self);
}

/// Fibers take turns through the wait set, and switch while they hold the monitor.
template <class Monitor>
void fibers_take_turns() {
  constexpr int players = 6;
  constexpr int rounds = 20;
  Monitor monitor;
  int turn = 0;
  std::atomic<int> inside{0};
  std::atomic<int> overlaps{0};
  const auto play = [&](int player) {
    for (int round = 0; round < rounds; ++round) {
      objmon::monitor_locker lock{monitor};
      const auto is_own_turn = [&] { return turn % players == player; };
      // Short timeouts make the scheduler's timer race the notifications.
      while (player % 2 == 0 && !lock.wait_for(50us, is_own_turn)) {
      }
      lock.wait(is_own_turn);
      overlaps += inside++;
      boost::this_fiber::yield();
      ++turn;
      --inside;
      lock.notify_all();
    }
  };
  std::vector<fibers::fiber> all;
  all.reserve(players);
  for (int player = 0; player < players; ++player) {
    all.emplace_back(play, player);
  }
  for (fibers::fiber& each : all) {
    each.join();
  }
  CHECK(overlaps == 0);
  CHECK(turn == players * rounds);
}

}  // namespace

TEST_CASE("ownership follows a fiber from thread to thread") {
  with_work_stealing([] {
    object_monitor thin;
    hold_follows_the_fiber(thin);

    object_monitor biased;
    support::make_biased(biased);
    hold_follows_the_fiber(biased);
    CHECK(biased.state() == objmon::lock_state::biased);
    CHECK(support::is_free_for_others(biased));

    fibers_take_turns<object_monitor>();
    fibers_take_turns<objmon::basic_object_monitor<objmon::queue::fifo, objmon::spin::none>>();
  });
}

TEST_CASE("fibers of one thread exclude each other, and a blocked one yields the thread") {
  on_one_thread([] {
    object_monitor monitor;
    bool entered = false;
    monitor.lock();
    fibers::fiber{[&] { CHECK_FALSE(monitor.try_lock_for(2ms)); }}.join();
    fibers::fiber sibling{fibers::launch::dispatch, [&] {
                            CHECK_FALSE(monitor.try_lock());
                            objmon::monitor_locker lock{monitor};
                            entered = true;
                            lock.notify_one();
                          }};
    yield_until([&] { return monitor.queued().entrants == 1; });
    CHECK_FALSE(entered);
    monitor.wait([&] { return entered; });
    monitor.unlock();
    sibling.join();
  });
}

TEST_CASE("a spinning fiber lets the owner run") {
  on_one_thread([] {
    objmon::basic_object_monitor<objmon::spin::backoff<100'000, 100'000>> monitor;
    monitor.lock();
    fibers::fiber spinner{fibers::launch::dispatch, [&] { support::lock_and_unlock(monitor); }};
    // Had it paused on the thread, it would have come back only after queueing.
    CHECK(monitor.queued().entrants == 0);
    monitor.unlock();
    spinner.join();
  });
}

TEST_CASE("a plain thread notifies and interrupts a fiber") {
  on_one_thread([] {
    object_monitor monitor;
    objmon::context_handle handle;
    fibers::fiber waiter{[&] {
      handle = objmon::this_context();
      const objmon::monitor_locker lock{monitor};
      CHECK(monitor.wait(objmon::interruptible) == objmon::wait_status::notified);
      CHECK(monitor.wait(objmon::interruptible) == objmon::wait_status::interrupted);
    }};
    yield_until([&] { return monitor.queued().waiters == 1; });
    support::on_another_thread([&] { objmon::monitor_locker{monitor}.notify_one(); });
    yield_until([&] { return monitor.queued().waiters == 1; });
    support::on_another_thread([&] { handle.interrupt(); });
    waiter.join();
    yield_until([&] { return handle.status() == objmon::context_status::exited; });
  });
}

TEST_CASE("a fiber stops the world while its sibling is a mutator") {
  on_one_thread([] {
    bool is_done = false;
    fibers::fiber mutator{fibers::launch::dispatch, [&] {
                            const objmon::mutator_scope scope;
                            while (!is_done) {
                              boost::this_fiber::yield();
                              objmon::safepoint_poll();
                            }
                          }};
    {
      const objmon::stop_the_world stop;
      CHECK(objmon::at_safepoint());
      is_done = true;
    }
    mutator.join();
  });
}
