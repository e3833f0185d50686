// Thread dumps and deadlock reports, on monitors that nothing observes.
#include <doctest/doctest.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <barrier>
#include <chrono>
#include <csignal>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <objmon/diagnostics.hpp>
#include <objmon/raw_monitor.hpp>

#include "diagnostics/dumps.hpp"
#include "support/child.hpp"
#include "support/states.hpp"

namespace {

using namespace objmon;
using namespace dump_tests;
using namespace std::chrono_literals;
using support::expect;
using support::lock_and_unlock;
using support::poll_until;

using spinner = basic_object_monitor<inflate::never, spin::fixed<10>>;

TEST_CASE("a dump gives each thread's status and holds, and each monitor's queues") {
  object_monitor world;
  object_monitor inbox;
  object_monitor nameless;
  const monitor_name name{world, "wor\"ld\n"};
  this_context().set_name("main");
  const std::jthread waiter = support::start_waiter(world, [&] {
    this_context().set_name("waiter");
    monitor_locker lock{world};
    lock.wait_for(1h);
  });
  const std::scoped_lock outer{world};
  const std::scoped_lock inner{world};
  std::jthread entrant = support::start_entrant(world, [&] {
    this_context().set_name("entrant");
    const std::scoped_lock hold{nameless};
    const mutex_locker once{inbox};
    const mutex_locker twice{inbox};
    const mutex_locker thrice{inbox};
    lock_and_unlock(world);
  });

  const snapshot all = take_snapshot();
  const context_report& blocked = thread_named(all, "entrant");
  const context_report& waiting = thread_named(all, "waiter");
  CHECK(thread_named(all, "main").status == context_status::running);
  CHECK(thread_named(all, "main").holds == std::vector<const void*>{&world});
  CHECK(thread_named(all, "main").other_holds == 0);
  CHECK(blocked.status == context_status::blocked_on_entry);
  CHECK(blocked.awaits == &world);
  CHECK(blocked.other_holds == 1);
  CHECK(all.monitors.at(&inbox).depth == 3);
  CHECK(waiting.status == context_status::timed_waiting);
  const monitor_report& monitor = all.monitors.at(&world);
  CHECK(monitor.owner == this_context().id());
  CHECK(monitor.depth == 2);
  CHECK(monitor.entrants == ids{blocked.id});
  CHECK(monitor.waiters == ids{waiting.id});

  const std::string text = dump_contexts(all);
  CHECK(contains(text, R"("entrant": blocked on "wor\"ld\n")"));
  CHECK(contains(text, R"("waiter": waiting with a timeout on "wor\"ld\n")"));
  CHECK(contains(text, R"(  holds "wor\"ld\n", depth 2)"));
  CHECK_FALSE(contains(text, "Deadlock"));

  world.notify_one();
  CHECK(take_snapshot().monitors.at(&world).entrants.size() == 2);
  CHECK(take_snapshot().monitors.at(&world).waiters.empty());
  world.unlock();
  world.unlock();
  entrant.join();
  world.lock();
  world.lock();
}

TEST_CASE("a dump gives the system's names and ids of threads") {
  object_monitor monitor;
  std::jthread entrant;
  const mutex_locker hold{monitor};
  this_context().set_name("main");
  std::atomic<pid_t> entrant_id{0};
  entrant = support::start_entrant(monitor, [&] {
    entrant_id = gettid();
    pthread_setname_np(pthread_self(), "15 \"letters\"\nok");
    lock_and_unlock(monitor);
  });
  const snapshot all = take_snapshot();
  const context_report& blocked = all.contexts.at(all.monitors.at(&monitor).entrants.at(0));
  CHECK(blocked.name.empty());
  CHECK(blocked.system_name == "15 \"letters\"\nok");
  CHECK(static_cast<pid_t>(blocked.system_id) == entrant_id);
  const std::string text = dump_contexts(all);
  CHECK(
      contains(text, R"("15 \"letters\"\nok" (tid )" + std::to_string(entrant_id) + "): blocked"));
  CHECK(contains(text, "\"main\": running\n  tid " + std::to_string(gettid()) + " \""));
}

TEST_CASE("a deadlock is found through monitors that inherit priority") {
  check_in_child([] {
    static basic_object_monitor<queue::priority_inherit> heirs[2];
    static object_monitor plain;
    static std::barrier all_hold{3};
    const monitor_name name{heirs[0], "heir"};
    const auto start = [](auto& held, auto& wanted) {
      start_doomed("doomed", [&] {
        const mutex_locker once{held};
        const mutex_locker twice{held};
        all_hold.arrive_and_wait();
        wanted.lock();
      });
    };
    start(heirs[0], heirs[1]);
    start(heirs[1], plain);
    start(plain, heirs[0]);
    await_deadlocks(1);
    const monitor_report heir = take_snapshot().monitors.at(&heirs[0]);
    expect(heir.name == "heir" && heir.depth == 2 && heir.entrants.size() == 1);
  });
}

TEST_CASE("a running thread's biased hold shows, and a bias alone is no hold") {
  object_monitor monitor;
  const monitor_name name{monitor, "biased"};
  std::barrier step{2};
  const std::jthread owner{[&] {
    this_context().set_name("owner");
    support::make_biased(monitor);
    step.arrive_and_wait();
    step.arrive_and_wait();
    const mutex_locker once{monitor};
    const mutex_locker twice{monitor};
    step.arrive_and_wait();
    step.arrive_and_wait();
  }};
  step.arrive_and_wait();
  CHECK(take_snapshot().monitors.at(&monitor).owner == 0);
  step.arrive_and_wait();
  step.arrive_and_wait();
  const snapshot all = take_snapshot();
  CHECK(monitor.state() == lock_state::biased);
  CHECK(all.monitors.at(&monitor).owner == thread_named(all, "owner").id);
  CHECK(contains(dump_contexts(all), "holds \"biased\", depth 2 or more"));
  CHECK_FALSE(thread_named(all, "owner").other_holds.has_value());
  step.arrive_and_wait();
}

TEST_CASE("the newest name shows, in whatever order names are dropped") {
  object_monitor monitor;
  const mutex_locker hold{monitor};
  const auto shown = [&monitor] { return take_snapshot().monitors.at(&monitor).name; };
  const monitor_name oldest{monitor, "a"};
  auto second = std::make_unique<monitor_name>(monitor, "b");
  auto third = std::make_unique<monitor_name>(monitor, "c");
  auto newest = std::make_unique<monitor_name>(monitor, "d");
  third.reset();
  CHECK(shown() == "d");
  newest.reset();
  CHECK(shown() == "b");
  second.reset();
  CHECK(shown() == "a");
}

TEST_CASE("the child of a fork drops names next to one that was half dropped") {
  struct alignas(65'536) own_page : detail::name_link {};
  static const detail::lock_word word;
  static const auto names = std::make_unique<own_page[]>(3);

  const auto drop_neighbours = [](int /*signal*/) {
    const auto child = support::in_child_process([] {
      expect(mprotect(names.get(), 3 * sizeof(own_page), PROT_READ | PROT_WRITE) == 0);
      names[2].detach();
      names[0].detach();
      const detail::name_link* left =
          detail::name_table::at(detail::name_table::index_of(&word)).first;
      for (; left != nullptr; left = left->next()) {
        expect(left->word() != nullptr);
      }
    });
    _exit(child.succeeded() ? 0 : 1);
  };
  // A fault stops the drop at its store to either neighbour, and the handler forks there.
  for (const std::size_t neighbour : {0U, 2U}) {
    const auto stopped = support::in_child_process([&] {
      for (std::size_t index = 0; index < 3; ++index) {
        names[index].attach(word, "name");
      }
      std::signal(SIGSEGV, drop_neighbours);
      expect(mprotect(&names[neighbour], sizeof(own_page), PROT_READ) == 0);
      names[1].detach();
      support::give_up("the drop wrote nothing to that neighbour");
    });
    CHECK_MESSAGE(stopped.succeeded(), stopped);
  }
}

TEST_CASE("thousands of named holds keep their whole names and their depths") {
  std::vector<object_monitor> monitors(2000);
  std::vector<monitor_name> names;
  const std::string prefix(100, 'n');
  for (object_monitor& each : monitors) {
    names.emplace_back(each, prefix + std::to_string(names.size()));
    each.lock();
    each.lock();
  }
  const snapshot all = take_snapshot();
  CHECK(all.contexts.at(this_context().id()).holds.size() == monitors.size());
  CHECK(all.contexts.at(this_context().id()).other_holds == 0);
  int right = 0;
  for (std::size_t index = 0; index < monitors.size(); ++index) {
    const monitor_report& seen = all.monitors.at(&monitors[index]);
    right += seen.depth == 2 && seen.name == prefix + std::to_string(index) ? 1 : 0;
    monitors[index].unlock();
    monitors[index].unlock();
  }
  CHECK(right == 2000);
  names.clear();
  CHECK(take_snapshot().monitors.empty());
}

TEST_CASE("a cycle through biased, raw, strict and spinning monitors is found, and only it") {
  check_in_child([] {
    static object_monitor biased;
    static basic_object_monitor<queue::fifo> strict;
    static spinner spinning;
    static raw_monitors table;
    static raw_monitor_id raw{};
    static std::barrier all_hold{4};
    const monitor_name name{biased, "biased"};
    expect(table.create("agent", raw) == raw_error::none);
    table.go_live();
    const auto join_ring = [](const char* thread, auto take, auto need) {
      start_doomed(thread, [=] {
        take();
        all_hold.arrive_and_wait();
        need();
      });
    };
    const auto take_by_bias = [] {
      support::make_biased(biased);
      biased.lock();
      biased.lock();
      expect(biased.state() == lock_state::biased);
    };
    join_ring("a", take_by_bias, [] { table.enter(raw); });
    join_ring("b", [] { table.enter(raw); }, [] { strict.lock(); });
    join_ring("c", [] { strict.lock(); }, [] { spinning.lock(); });
    join_ring("d", [] { spinning.lock(); }, [] { biased.lock(); });
    await_deadlocks(1);
    start_doomed("behind", [] { strict.lock(); });
    support::await_entrants(strict, 2);

    const deadlock cycle = await_deadlocks(1).front();
    std::string order;
    for (const deadlock_link& link : cycle) {
      order += link.thread.name;
      expect(link.monitor.depth == (link.monitor.address == &biased ? 2 : 1));
    }
    expect(order.size() == 4 && contains("abcdabc", order));
    expect(contains(to_string(cycle), R"("a" needs "agent", held by thread)"));
    expect(contains(dump_contexts(), R"("d" needs "biased", held by thread)"));
  });
}

TEST_CASE("two cycles are two reports, and a waiter that cannot return is part of one") {
  check_in_child([] {
    static object_monitor outer[2];
    static object_monitor inner[2];
    for (const int pair : {0, 1}) {
      start_doomed("waiter", [pair] {
        outer[pair].lock();
        inner[pair].lock();
        inner[pair].wait();
      });
      support::await_waiters(inner[pair], 1);
      expect(find_deadlocks().size() == static_cast<std::size_t>(pair));
      start_doomed("notifier", [pair] {
        inner[pair].lock();
        outer[pair].lock();
      });
      await_deadlocks(static_cast<std::size_t>(pair) + 1);
    }
    for (const deadlock& cycle : find_deadlocks()) {
      expect(cycle.size() == 2);
    }
  });
}

TEST_CASE("a cycle with a timed lock in it is no deadlock") {
  check_in_child([] {
    static object_monitor left;
    static object_monitor right;
    static std::barrier both_hold{2};
    start_doomed("timed", [] {
      left.lock();
      both_hold.arrive_and_wait();
      (void)right.try_lock_for(1h);
    });
    start_doomed("untimed", [] {
      right.lock();
      both_hold.arrive_and_wait();
      left.lock();
    });
    support::await_entrants(left, 1);
    support::await_entrants(right, 1);
    expect(find_deadlocks().empty());
    expect(contains(dump_contexts(), "\"timed\": trying for monitor 0x"));
  });
}

TEST_CASE("a thread that exited holding a monitor is shown as its owner") {
  check_in_child([] {
    static object_monitor monitor;
    const monitor_name name{monitor, "lost"};
    support::on_another_thread([] {
      this_context().set_name("leaver");
      monitor.lock();
    });
    poll_until([] {
      return contains(dump_contexts(), "\"leaver\": exited without unlocking\n  holds \"lost\"");
    });
    expect(find_deadlocks().empty());
  });
}

// Each thread holds one monitor and blocks on the other, in both orders, but never at one time.
// Reading the threads one after another would piece a cycle together.
TEST_CASE("no cycle is reported while threads take monitors in opposite orders by turns") {
  using sleeper = basic_object_monitor<spin::none, bias::earned<2>>;
  sleeper monitors[2];
  std::mutex turn;
  std::atomic<bool> done{false};
  int cycles = 0;
  int blocked_holders = 0;
  support::on_threads(5, [&](int self) {
    if (self == 4) {
      poll_until([&] {
        const snapshot all = take_snapshot();
        cycles += static_cast<int>(find_deadlocks(all).size());
        for (const auto& [id, thread] : all.contexts) {
          blocked_holders += thread.is_committed && !thread.holds.empty() ? 1 : 0;
        }
        return blocked_holders >= 100;
      });
      done = true;
    }
    const monitor_name name{monitors[self % 2], "contested"};
    while (!done) {
      const auto short_lived = std::make_unique<sleeper>();
      const monitor_name passing{*short_lived, "passing"};
      const std::scoped_lock own{*short_lived};
      std::unique_lock nesting{turn, std::defer_lock};
      if (self < 2) {
        nesting.lock();
      }
      const std::scoped_lock first{monitors[self % 2]};
      const std::scoped_lock second{monitors[(self < 2 ? self + 1 : self) % 2]};
      std::this_thread::sleep_for(10us);
    }
  });
  CHECK(cycles == 0);
}

}  // namespace
