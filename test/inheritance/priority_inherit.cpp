// What the conformance suite does not ask of queue::priority_inherit.
#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <mutex>
#include <thread>
#include <type_traits>
#include <vector>

#include <doctest/doctest.h>

#include <objmon/fiber.hpp>
#include <objmon/objmon.hpp>
#include <objmon/safepoint.hpp>

#include "support/child.hpp"
#include "support/failures.hpp"
#include "support/states.hpp"
#include "support/threads.hpp"

namespace {

using namespace objmon;
using namespace support;
using namespace std::chrono_literals;

template <class... Others>
using inheriting_with = basic_object_monitor<queue::priority_inherit, Others...>;
using inheriting = inheriting_with<>;

static_assert(sizeof(inheriting) == 4 && std::is_trivially_destructible_v<inheriting>);
static_assert(valid_policies<queue::priority_inherit, spin::none, bias::none>);
static_assert(!valid_policies<queue::priority_inherit, spin::adaptive>);
static_assert(!valid_policies<queue::priority_inherit, bias::earned<>>);
static_assert(!valid_policies<queue::priority_inherit, inflate::always>);

TEST_CASE("notify_one chooses the most urgent waiter, and the oldest of equals") {
  inheriting monitor;
  std::vector<int> woken;
  std::vector<std::jthread> waiters;
  const int base = getpriority(PRIO_PROCESS, 0);
  for (const int niceness : {2, 0, 1, 0}) {
    waiters.push_back(start_waiter(monitor, [&, niceness, index = waiters.size()] {
      expect(setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), base + niceness) == 0);
      monitor_locker lock{monitor};
      lock.wait();
      woken.push_back(static_cast<int>(index));
      lock.notify_one();
    }));
  }
  monitor_locker{monitor}.notify_one();
  waiters.clear();
  // The kernel stops niceness at 19.
  CHECK((base > 17 || woken == std::vector{1, 3, 2, 0}));
}

TEST_CASE("monitors that share a bucket keep their waiters apart") {
  std::vector<inheriting> monitors(4096);
  std::size_t twin = 1;
  const auto bucket_of = [&](std::size_t index) {
    return &detail::inheriting_bucket_for(&detail::monitor_access::word(monitors[index]));
  };
  while (bucket_of(twin) != bucket_of(0)) {
    REQUIRE(++twin < monitors.size());
  }
  const auto start = [](inheriting& monitor) {
    return start_waiter(monitor, [&monitor] { monitor_locker{monitor}.wait(); });
  };
  const std::jthread first = start(monitors[0]);
  std::jthread second = start(monitors[twin]);
  monitor_locker{monitors[twin]}.notify_all();
  second.join();
  CHECK(monitors[0].queued().waiters == 1);
  CHECK_FALSE(monitors[twin].in_use());
  monitor_locker{monitors[0]}.notify_one();
}

TEST_CASE("one thread holds many, and releases them in any order") {
  std::vector<inheriting> monitors(100'000);
  for (inheriting& each : monitors) {
    each.lock();
  }
  std::size_t released = 0;
  for (std::size_t step = 0; step < monitors.size(); ++step) {
    released += monitors[step * 7919 % monitors.size()].try_unlock() ? 1 : 0;
  }
  CHECK(released == monitors.size());
  CHECK_FALSE(monitors.front().in_use());
}

TEST_CASE("an interrupt ends a wait, which restores its depth") {
  inheriting monitor;
  context_handle target;
  const std::jthread waiter = start_waiter(monitor, [&] {
    target = this_context();
    const monitor_locker outer{monitor};
    monitor.lock();
    CHECK(monitor.wait(interruptible) == wait_status::interrupted);
    CHECK(monitor.try_unlock());
    CHECK(monitor.held_by_caller());
  });
  CHECK(monitor.inflated_by() == inflation_cause::wait);
  target.interrupt();
}

TEST_CASE("a condition serves one monitor at a time, of either engine") {
  failure_log log;
  inheriting first;
  object_monitor other;
  condition shared;
  const auto take_turn = [&](auto& owner, auto& intruder) {
    const std::jthread waiter = start_waiter(owner, [&] {
      monitor_locker lock{owner};
      shared.wait(lock);
    });
    monitor_locker lock{intruder};
    CHECK(shared.wait_for(lock, 1h) == wait_status::timeout);
    CHECK(log.take_only(failure_cause::condition_mismatch, &intruder));
    CHECK(intruder.held_by_caller());
    shared.notify_one();
  };
  take_turn(first, other);
  take_turn(other, first);
}

TEST_CASE("ranks are checked, and re-entry is exempt") {
  failure_log log;
  inheriting_with<rank<20>> high;
  inheriting_with<rank<10>> low;
  const mutex_locker outer{low};
  {
    const mutex_locker again{low};
  }
  CHECK(log.empty());
  const mutex_locker wrong{high};
  CHECK(log.take_only(failure_cause::rank_violation, &high));
}

TEST_CASE("a thread that is stopped for a safepoint does not keep the lock") {
  inheriting monitor;
  bool entered = false;
  monitor.lock();
  const std::jthread entrant = start_entrant(monitor, [&] {
    const mutator_scope mutator;
    const monitor_locker lock{monitor};
    entered = true;
  });
  const stop_the_world stopped;
  monitor.unlock();
  const monitor_locker lock{monitor};
  CHECK_FALSE(entered);
}

TEST_CASE("a timeout ends a deadlock that the kernel refuses to join") {
  inheriting first;
  inheriting other;
  first.lock();
  const std::jthread rival = start_entrant(first, [&] {
    const monitor_locker outer{other};
    const monitor_locker inner{first};
  });
  const auto start = std::chrono::steady_clock::now();
  CHECK_FALSE(other.try_lock_for(20ms));
  CHECK(std::chrono::steady_clock::now() - start >= 20ms);
  first.unlock();
}

TEST_CASE("a holder's exit is reported, and lets nobody in") {
  static inheriting monitor;
  failure_log log;
  support::event taken;
  std::jthread holder{[&] {
    monitor.lock();
    taken.set();
    await_entrants(monitor, 1);
  }};
  taken.await();
  while (log.empty()) {
    CHECK_FALSE(monitor.try_lock_for(20ms));
  }
  CHECK(log.take_only(failure_cause::abandoned, &monitor));
  CHECK_FALSE(monitor.held_by_caller());
  CHECK_FALSE(is_free_for_others(monitor));
}

TEST_CASE("a fiber is refused") {
  const child_result child = in_child_process([] {
    context_storage fiber;
    switch_context(&fiber);
    inheriting{}.lock();
  });
  CHECK_MESSAGE(child.aborted_with("only a thread can own"), child);
}

TEST_CASE("the child of a fork keeps the holds, and forgets the queue") {
  inheriting monitor;
  monitor.lock();
  monitor.lock();
  const std::jthread entrant = start_entrant(monitor, [&] { lock_and_unlock(monitor); });
  const auto unlock_both_levels = [&] {
    expect(monitor.queued().entrants == 0);
    expect(monitor.try_unlock() && monitor.try_unlock() && !monitor.in_use());
    expect(monitor.try_lock());
  };
  const child_result child = in_child_process([&] {
    expect(in_child_process(unlock_both_levels).succeeded());
    unlock_both_levels();
  });
  CHECK_MESSAGE(child.succeeded(), child);
  monitor.unlock();
  monitor.unlock();
}

TEST_CASE("in the child of a fork, another thread's hold is abandoned") {
  inheriting monitor;
  support::event held;
  support::event checked;
  const std::jthread holder{[&] {
    const monitor_locker lock{monitor};
    held.set();
    checked.await();
  }};
  held.await();
  const child_result child = in_child_process([&] { monitor.lock(); });
  checked.set();
  CHECK_MESSAGE(child.aborted_with(describe(failure_cause::abandoned)), child);
}

TEST_CASE("the child of a fork hands a hold to a thread of its own") {
  inheriting monitor;
  const monitor_locker lock{monitor};
  const child_result child = in_child_process([&] {
    const std::jthread entrant = start_entrant(monitor, [&] { lock_and_unlock(monitor); });
    monitor.unlock();
  });
  CHECK_MESSAGE(child.succeeded(), child);
}

}  // namespace
