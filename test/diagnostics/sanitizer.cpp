// What ThreadSanitizer makes of monitors. Each scene runs in a child, whose reports are its output.
#include <doctest/doctest.h>

#include <atomic>
#include <chrono>
#include <cstring>
#include <memory>
#include <mutex>
#include <new>
#include <shared_mutex>
#include <vector>

#include <objmon/objmon.hpp>
#include <objmon/raw_monitor.hpp>
#include <objmon/safepoint.hpp>

#include "shared/common.hpp"
#include "support/child.hpp"
#include "support/states.hpp"

namespace {

using namespace objmon;
using namespace std::chrono_literals;
using shared_tests::every_path;
using shared_tests::path;
using shared_tests::warm_up;
using support::in_child_process;
using support::on_another_thread;

template <class Monitor>
void nest(Monitor& outer, Monitor& inner) {
  const mutex_locker first{outer};
  const mutex_locker second{inner};
}

void nest(raw_monitors& table, raw_monitor_id first, raw_monitor_id next) {
  table.enter(first);
  table.enter(next);
  table.exit(next);
  table.exit(first);
}

/// Its monitor is not at its own address.
struct object {
  int value = 0;
  java_monitor monitor;
};

void evacuate(object& from, object& to) {
  std::memcpy(static_cast<void*>(&to), static_cast<void*>(&from), sizeof(object));
  from.monitor.forward_to(&to);
}

/// Sequences threads without ordering their memory, which is left to the monitor.
class steps {
 public:
  void advance() { taken_.fetch_add(1, std::memory_order_relaxed); }

  void reach(int wanted) const {
    support::poll_until(
        [this, wanted] { return taken_.load(std::memory_order_relaxed) >= wanted; });
  }

 private:
  std::atomic<int> taken_{0};
};

void check_clean(const support::child_result& child) {
  CHECK_MESSAGE((child.succeeded() && child.output.empty()), child);
}

/// Two threads in turn get a guard from `take(self)`. Then each writes, while both have theirs.
template <class Take>
void race_under(Take take) {
  static int shared = 0;
  steps step;
  support::on_threads(2, [&](int self) {
    step.reach(self);
    const auto hold = take(self);
    step.advance();
    step.reach(2 + self);
    shared += self + 1;
    step.advance();
    step.reach(4);
  });
  support::expect(shared == 3);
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

TEST_CASE("a moved monitor has an order of its own, and not that of the last one at its address") {
  const auto move_then_nest = [](bool both_ways) {
    return in_child_process([both_ways] {
      object root;
      object dead;
      object survivor;
      nest(root.monitor, dead.monitor);
      evacuate(survivor, dead);
      nest(dead.monitor, root.monitor);
      if (both_ways) {
        nest(root.monitor, dead.monitor);
      }
    });
  };
  check_clean(move_then_nest(false));
  CHECK(move_then_nest(true).printed("lock-order-inversion"));
}

TEST_CASE("a forwarding address publishes the copy to the collector's other threads") {
  check_clean(in_child_process([] {
    object from;
    object to;
    from.value = 7;
    const std::jthread worker{[&] {
      support::poll_until([&] { return from.monitor.forwardee() != nullptr; });
      support::expect(static_cast<object*>(from.monitor.forwardee())->value == 7);
    }};
    evacuate(from, to);
  }));
}

TEST_CASE("raw monitors take no order from start-up, nor from destroyed ones") {
  check_clean(in_child_process([] {
    raw_monitors table;
    raw_monitor_id inner{};
    raw_monitor_id outer{};
    table.create("inner", inner);
    table.create("outer", outer);
    table.enter(outer);
    table.enter(inner);
    table.go_live();
    table.exit(inner);
    table.exit(outer);
    nest(table, outer, inner);

    // Relaxed, so that nothing orders this thread's look at the word before the reuse.
    std::atomic<bool> has_looked{false};
    const std::jthread stranger{[&table, &has_looked, inner] {
      support::expect(table.exit(inner) == raw_error::not_monitor_owner);
      has_looked.store(true, std::memory_order_relaxed);
    }};
    support::poll_until([&] { return has_looked.load(std::memory_order_relaxed); });
    table.destroy(inner);
    raw_monitor_id heir{};
    table.create("heir", heir);
    nest(table, heir, outer);
  }));
}

TEST_CASE("a coordinator that waits for its turn may hold what it also takes inside a stop") {
  check_clean(in_child_process([] {
    object_monitor heap_lock;
    std::jthread next;
    const stop_the_world stop;
    support::lock_and_unlock(heap_lock);
    next = std::jthread{[&] { const stop_the_world later{heap_lock}; }};
    const detail::safepoint_state& state = *detail::locked_world{};
    support::await_entrants(state.turn, 1);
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
    race_under([](int self) { return std::unique_lock{monitors[self]}; });
  });
  CHECK_MESSAGE(child.printed("ThreadSanitizer: data race"), child);
  // The first in the list is the mutex that tells when a thread has exited.
  CHECK_MESSAGE(child.printed(", write M"), child);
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

TEST_CASE("readers of every kind are ordered after one writer and before the next") {
  for (const path way : every_path) {
    check_clean(in_child_process([way] {
      shared_mutex monitor;
      int value = 0;
      steps step;
      const std::jthread reader{[&] {
        step.reach(1);
        warm_up(monitor, way);
        {
          const std::shared_lock outer{monitor};
          const std::shared_lock inner{monitor};
          support::expect(value == 1);
        }
        step.advance();
        step.reach(3);
      }};
      for (const int turn : {0, 2}) {
        step.reach(turn);
        const std::lock_guard hold{monitor};
        ++value;
        step.advance();
      }
    }));
  }
}

TEST_CASE("upgrades and downgrades among readers are clean") {
  check_clean(in_child_process([] {
    shared_monitor monitor;
    int value = 0;
    support::on_threads(4, [&](int self) {
      int last_read = 0;
      for (int round = 0; round < 100; ++round) {
        if (self < 2) {
          const std::shared_lock hold{monitor};
          support::expect(value >= last_read);
          last_read = value;
          std::this_thread::yield();
          continue;
        }
        monitor.lock_upgrade();
        const int seen = value;
        monitor.unlock_upgrade_and_lock();
        value = seen + 1;
        monitor.unlock_and_lock_upgrade();
        support::expect(value == seen + 1);
        monitor.unlock_upgrade_and_lock();
        monitor.lock_shared();
        ++value;
        monitor.unlock_shared();
        monitor.unlock_and_lock_shared();
        support::expect(value == seen + 2);
        monitor.unlock_shared();
      }
    });
    support::expect(value == 400);
  }));
}

TEST_CASE("a reader's wait and lock_when are clean") {
  for (const path way : every_path) {
    check_clean(in_child_process([way] {
      shared_monitor monitor;
      int turn = 0;
      const std::jthread reader = support::start_waiter(monitor, [&] {
        warm_up(monitor, way);
        const std::shared_lock outer{monitor};
        const std::shared_lock inner{monitor};
        monitor.wait([&] { return turn == 60; });
      });
      support::on_threads(3, [&](int self) {
        for (int round = 0; round < 20; ++round) {
          monitor.lock_when([&] { return turn % 3 == self; });
          ++turn;
          monitor.notify_all();
          monitor.unlock();
        }
      });
    }));
  }
}

TEST_CASE("a write under a shared hold is reported") {
  for (const path way : every_path) {
    const auto child = in_child_process([way] {
      shared_mutex monitor;
      race_under([&](int /*self*/) {
        warm_up(monitor, way);
        return std::shared_lock{monitor};
      });
    });
    CHECK_MESSAGE(child.printed("ThreadSanitizer: data race"), child);
    CHECK_MESSAGE(child.printed(", read M"), child);
  }
}

TEST_CASE("an inversion through readers is reported") {
  for (const path way : every_path) {
    const auto child = in_child_process([way] {
      shared_mutex pair[2];
      const auto read_then_write = [way](shared_mutex& outer, shared_mutex& inner) {
        warm_up(outer, way);
        const std::shared_lock first{outer};
        const std::lock_guard second{inner};
      };
      read_then_write(pair[0], pair[1]);
      on_another_thread([&] { read_then_write(pair[1], pair[0]); });
    });
    CHECK_MESSAGE(child.printed("lock-order-inversion"), child);
  }
}

}  // namespace
