// What ThreadSanitizer makes of monitors. Each scene runs in a child, whose reports are its output.
#include <doctest/doctest.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <new>
#include <vector>

#include <objmon/objmon.hpp>

#include "support/child.hpp"
#include "support/states.hpp"

namespace {

using namespace objmon;
using namespace std::chrono_literals;
using support::in_child_process;
using support::on_another_thread;

void nest(object_monitor& outer, object_monitor& inner) {
  const mutex_locker first{outer};
  const mutex_locker second{inner};
}

void check_clean(const support::child_result& child) {
  CHECK_MESSAGE((child.succeeded() && child.output.empty()), child);
}

TEST_CASE("recursion, waits, unlockers and bias are clean") {
  check_clean(in_child_process([] {
    object_monitor monitor;
    support::make_biased(monitor);
    int turn = 0;
    support::on_threads(3, [&](int self) {
      for (int round = 0; round < 50; ++round) {
        const mutex_locker outer{monitor};
        monitor_locker lock{monitor};
        lock.wait([&] { return turn % 3 == self; });
        ++turn;
        lock.notify_all();
        const mutex_unlocker away{lock};
      }
    });
    support::expect(turn == 150);
  }));
}

TEST_CASE("a try or a timed lock may go against the order") {
  check_clean(in_child_process([] {
    object_monitor first;
    object_monitor second;
    nest(first, second);
    const mutex_locker hold{second};
    support::expect(first.try_lock() && first.try_unlock());
    support::expect(first.try_lock_for(1s) && first.try_unlock());
  }));
}

TEST_CASE("a new monitor does not inherit the order of the last one at its address") {
  check_clean(in_child_process([] {
    object_monitor pair[2];
    nest(pair[0], pair[1]);
    std::construct_at(&pair[0]);
    nest(pair[1], pair[0]);
  }));
}

TEST_CASE("a thread may hold more monitors than the sanitizer can follow") {
  check_clean(in_child_process([] {
    std::vector<object_monitor> monitors(1000);
    for (int round = 0; round < 2; ++round) {
      for (object_monitor& each : monitors) {
        each.lock();
      }
      for (object_monitor& each : monitors) {
        each.unlock();
      }
    }
  }));
}

TEST_CASE("a race under two different monitors is reported, with the monitors") {
  const auto child = in_child_process([] {
    static object_monitor monitors[2];
    static int shared = 0;
    // Relaxed, so that it sequences the writes without ordering them.
    static std::atomic<int> step{0};
    const auto reach = [](int wanted) {
      support::poll_until([wanted] { return step.load(std::memory_order_relaxed) >= wanted; });
    };
    support::on_threads(2, [&](int self) {
      const mutex_locker hold{monitors[self]};
      step.fetch_add(1, std::memory_order_relaxed);
      reach(2 + self);
      shared += self + 1;
      step.fetch_add(1, std::memory_order_relaxed);
      reach(4);
    });
    support::expect(shared == 3);
  });
  CHECK_MESSAGE(child.printed("ThreadSanitizer: data race"), child);
  CHECK_MESSAGE(child.printed("(mutexes: write M"), child);
}

TEST_CASE("an inversion is reported, biased or not, even though nothing hung") {
  for (const bool biased : {false, true}) {
    const auto child = in_child_process([biased] {
      object_monitor first;
      object_monitor second;
      if (biased) {
        support::make_biased(first);
      }
      nest(first, second);
      on_another_thread([&] { nest(second, first); });
    });
    CHECK_MESSAGE(child.printed("lock-order-inversion"), child);
  }
}

TEST_CASE("an inversion is reported before it hangs") {
  const auto child = in_child_process([] {
    static object_monitor first;
    static object_monitor second;
    nest(first, second);
    first.lock();
    std::thread{[] { nest(second, first); }}.detach();
    support::await_entrants(first, 1);
  });
  CHECK_MESSAGE(child.printed("lock-order-inversion"), child);
}

}  // namespace
