// Readers, upgraders and the writers that wait for them, in thread dumps and deadlock reports.
#include <algorithm>
#include <atomic>
#include <barrier>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <vector>

#include <objmon/safepoint.hpp>

#include "diagnostics/dumps.hpp"
#include "shared/common.hpp"

namespace shared_tests {
namespace {

using namespace dump_tests;

/// Runs `take` on a thread that is never going to end, and then `need` once `go` is set.
template <class Take, class Need>
void start_holder(const char* name, const event& go, Take take, Need need) {
  const auto has_taken = std::make_shared<event>();
  start_doomed(name, [=, &go] {
    take();
    has_taken->set();
    go.await();
    need();
  });
  has_taken->await();
}

/// The names of its threads, from the first in the alphabet.
std::string order_of(const deadlock& cycle) {
  std::string order;
  for (const deadlock_link& link : cycle) {
    order += link.thread.name;
  }
  std::ranges::rotate(order, std::ranges::min_element(order));
  return order;
}

TEST_CASE("a dump shows readers, the writer that waits for them, and a reader behind that") {
  for (const path way : every_path) {
    shared_mutex level;
    const monitor_name name{level, "level"};
    read_elsewhere running{level, way};
    level.lock_shared();
    CHECK(contains(dump_contexts(), ": held in shared mode\n  readers: thread "));
    const std::jthread writer = start_entrant(level, [&] {
      this_context().set_name("writer");
      lock_and_unlock(level);
    });
    const std::jthread late = start_entrant(level, [&] {
      this_context().set_name("late");
      const std::shared_lock hold{level};
    });

    const snapshot all = take_snapshot();
    const monitor_report& monitor = all.monitors.at(&level);
    CHECK(monitor.readers.size() == 2);
    CHECK(all.contexts.at(this_context().id()).reads == std::vector<const void*>{&level});
    CHECK(monitor.owner == thread_named(all, "writer").id);
    CHECK_FALSE(monitor.owner_is_upgrader);
    CHECK(monitor.entrants == ids{thread_named(all, "late").id});
    CHECK(thread_named(all, "writer").other_holds == 0);
    const std::string text = dump_contexts(all);
    CHECK(contains(text, R"("writer": blocked on "level", behind its readers)"));
    CHECK(contains(text, R"(holds "level", to write once the readers have left)"));
    CHECK(contains(text, R"("late": blocked on "level", to read)"));
    CHECK(contains(text, R"(  reads "level")"));
    CHECK_FALSE(contains(text, "Deadlock"));
    level.unlock_shared();
    running.release();
  }
}

TEST_CASE("an upgrader shows as one, and a writer that reads is no reader") {
  shared_monitor monitor;
  monitor.lock_upgrade();
  monitor.lock_shared();
  CHECK(take_snapshot().monitors.at(&monitor).owner_is_upgrader);
  CHECK(contains(dump_contexts(), ", as the upgrader\n  readers: "));
  monitor.unlock_shared();
  monitor.unlock_upgrade_and_lock();

  const monitor_name name{monitor, "written"};
  monitor.lock_shared();
  const monitor_report written = take_snapshot().monitors.at(&monitor);
  CHECK(written.depth == 1);
  CHECK(written.readers.empty());
  CHECK_FALSE(written.owner_is_upgrader);
  monitor.unlock_shared();
  monitor.unlock();
}

TEST_CASE("a waiting reader has given up that hold, and shows more others than it has slots") {
  shared_monitor awaited;
  std::vector<shared_monitor> others(300);
  const std::jthread reader = start_waiter(awaited, [&] {
    this_context().set_name("patient");
    const std::vector<std::shared_lock<shared_monitor>> holds(others.begin(), others.end());
    const std::shared_lock hold{awaited};
    awaited.wait();
  });
  snapshot all;
  poll_until([&] {
    all = take_snapshot();
    CHECK(all.monitors.at(&awaited).readers.empty());
    return thread_named(all, "patient").reads.size() == others.size();
  });
  CHECK(thread_named(all, "patient").wants_to_read);
  monitor_locker{awaited}.notify_one();
}

TEST_CASE("a shared hold of a monitor that has been made anew is not shown") {
  check_in_child([] {
    static shared_mutex monitors[3];
    for (const path way : every_path) {
      shared_mutex& monitor = monitors[static_cast<int>(way)];
      const monitor_name name{monitor, "remade"};
      warm_up(monitor, way);
      monitor.lock_shared();
      expect(take_snapshot().monitors.at(&monitor).readers == ids{this_context().id()});
      std::construct_at(&monitor);
      expect(take_snapshot().monitors.at(&monitor).readers.empty());
    }
  });
}

TEST_CASE("a reader that has exited is shown") {
  check_in_child([] {
    static shared_mutex monitor;
    const monitor_name name{monitor, "lost"};
    on_another_thread([] { monitor.lock_shared(); });
    poll_until([] { return contains(dump_contexts(), "without unlocking\n  reads \"lost\""); });
  });
}

/// "r" reads and needs what "b" holds, "b" reads behind "w", and "w" waits for "r".
template <class Write>
void block_reader_behind_writer(path way, Write write) {
  static shared_mutex level;
  static mutex other;
  static event go;
  static const monitor_name name{level, "level"};
  const auto read = [way] {
    warm_up(level, way);
    level.lock_shared();
  };
  start_holder("b", go, [] { other.lock(); }, [] { level.lock_shared(); });
  start_holder("r", go, read, [] { other.lock(); });
  start_doomed("w", [write] { write(level); });
  await_entrants(level, 1);
  go.set();
  await_entrants(level, 2);
  await_entrants(other, 1);
}

TEST_CASE("a cycle is found through a reader, a writer, and a reader behind that writer") {
  for (const path way : every_path) {
    const child_result child = in_child_process([way] {
      block_reader_behind_writer(way, [](shared_mutex& level) { level.lock(); });
      const deadlock cycle = await_deadlocks(1).front();
      expect(order_of(cycle) == "bwr");
      expect(contains(to_string(cycle), R"("w" needs "level", read by thread)"));
      expect(contains(to_string(cycle), R"("b" needs "level", held by thread)"));
    });
    CHECK_MESSAGE(child.succeeded(), child);
  }
}

TEST_CASE("an upgrade is part of such a cycle too") {
  check_in_child([] {
    block_reader_behind_writer(path::counted, [](shared_mutex& level) {
      level.lock_upgrade();
      level.unlock_upgrade_and_lock();
    });
    expect(order_of(await_deadlocks(1).front()) == "bwr");
  });
}

TEST_CASE("a writer that will give up, or stand aside for a safepoint, keeps no reader out") {
  check_in_child([] {
    block_reader_behind_writer(path::counted,
                               [](shared_mutex& level) { (void)level.try_lock_for(1h); });
    expect(find_deadlocks().empty());
  });
  check_in_child([] {
    block_reader_behind_writer(path::counted, [](shared_mutex& level) {
      const mutator_scope mutator;
      level.lock();
    });
    expect(find_deadlocks().empty());
  });
}

TEST_CASE("each stuck reader makes a cycle with the writer, even beside one that is running") {
  check_in_child([] {
    static shared_mutex level;
    static mutex other;
    static event go;
    level.lock_shared();
    start_holder("w", go, [] { other.lock(); }, [] { level.lock(); });
    for (const char* name : {"a", "b"}) {
      start_holder(name, go, [] { level.lock_shared(); }, [] { other.lock(); });
    }
    go.set();
    const std::vector<deadlock> found = await_deadlocks(2);
    const std::string both = order_of(found[0]) + order_of(found[1]);
    expect(both == "awbw" || both == "bwaw");
  });
}

TEST_CASE("a writer's wait cannot return past a reader") {
  check_in_child([] {
    static shared_monitor level;
    static mutex other;
    start_doomed("w", [] {
      other.lock();
      level.lock();
      level.wait();
    });
    await_waiters(level, 1);
    start_doomed("r", [] {
      level.lock_shared();
      other.lock();
    });
    expect(order_of(await_deadlocks(1).front()) == "rw");
  });
}

/// "r" holds a mutex and waits as a reader. Then "o" takes the monitor, and needs the mutex.
void block_owner_behind_waiting_reader(void (*take)(shared_monitor&)) {
  static shared_monitor level;
  static mutex other;
  start_doomed("r", [] {
    other.lock();
    level.lock_shared();
    level.wait();
  });
  await_waiters(level, 1);
  start_doomed("o", [take] {
    take(level);
    other.lock();
  });
  await_entrants(other, 1);
}

TEST_CASE("a reader's wait cannot return past a writer, but can beside an upgrader") {
  check_in_child([] {
    block_owner_behind_waiting_reader([](shared_monitor& level) { level.lock(); });
    expect(order_of(await_deadlocks(1).front()) == "or");
  });
  check_in_child([] {
    block_owner_behind_waiting_reader([](shared_monitor& level) { level.lock_upgrade(); });
    expect(find_deadlocks().empty());
  });
}

TEST_CASE("a reader that was queued before the writer became an upgrader is in no cycle") {
  check_in_child([] {
    static shared_mutex level;
    static mutex other;
    static std::barrier both_hold{2};
    static event has_read;
    start_doomed("u", [] {
      level.lock();
      both_hold.arrive_and_wait();
      await_entrants(level, 1);
      level.unlock_and_lock_upgrade();
      other.lock();
    });
    start_doomed("r", [] {
      const std::lock_guard outer{other};
      both_hold.arrive_and_wait();
      const std::shared_lock inner{level};
      has_read.set();
    });
    while (!has_read.is_set()) {
      expect(find_deadlocks().empty());
    }
  });
}

// As for exclusive holds, the two orders are never in use at one time.
TEST_CASE("no cycle is reported while readers wait, and nest in opposite orders by turns") {
  using sleeper = basic_object_monitor<sharing::allowed, spin::none>;
  sleeper monitors[2];
  std::mutex turn;
  std::atomic<bool> done{false};
  std::size_t cycles = 0;
  const auto watch = [&] {
    int blocked_readers = 0;
    poll_until([&] {
      const snapshot all = take_snapshot();
      cycles += find_deadlocks(all).size();
      for (const auto& [id, thread] : all.contexts) {
        blocked_readers += thread.is_committed && !thread.reads.empty() ? 1 : 0;
      }
      return blocked_readers >= 300;
    });
    done = true;
  };
  const auto nest = [&](sleeper& outer, sleeper& inner) {
    const auto short_lived = std::make_unique<sleeper>();
    const std::shared_lock own{*short_lived};
    const std::lock_guard nesting{turn};
    const std::shared_lock first{outer};
    const std::shared_lock second{inner};
    inner.wait_for(20us);
  };
  on_threads(5, [&](int self) {
    if (self == 4) {
      watch();
    }
    while (!done) {
      if (self < 2) {
        nest(monitors[self], monitors[1 - self]);
      } else {
        const std::lock_guard hold{monitors[self % 2]};
        std::this_thread::sleep_for(10us);
      }
    }
  });
  CHECK(cycles == 0);
}

TEST_CASE("a deadlock is found through foreign locks, exclusive and shared") {
  check_in_child([] {
    static ranked<std::mutex, 2> files;
    static ranked<std::shared_mutex, 1> level;
    static object_monitor scores;
    static event go;
    const monitor_name names[]{{files, "files"}, {level, "level"}, {scores, "scores"}};
    start_holder("a", go, [] { files.lock(); }, [] { level.lock(); });
    start_holder("b", go, [] { level.lock_shared(); }, [] { scores.lock(); });
    start_holder("c", go, [] { scores.lock(); }, [] { files.lock(); });
    expect(find_deadlocks().empty());
    go.set();
    expect(order_of(await_deadlocks(1)[0]) == "abc");
    const std::string text = dump_contexts();
    expect(contains(text, R"("a": blocked on "level", behind its readers)"));
    expect(contains(text, R"(  holds "files", a foreign lock)"));
    expect(contains(text, R"("a" needs "level", read by thread )"));
    expect(contains(text, R"("c" needs "files", held by thread )"));
  });
}

TEST_CASE("a foreign lock's reader is in a deadlock behind its writer") {
  check_in_child([] {
    static ranked<std::shared_mutex, 1> level;
    static object_monitor scores;
    static event go;
    start_holder("a", go, [] { expect(level.try_lock()); }, [] { scores.lock(); });
    start_holder("b", go, [] { scores.lock(); }, [] { level.lock_shared(); });
    go.set();
    expect(order_of(await_deadlocks(1)[0]) == "ab");
    expect(thread_named(take_snapshot(), "b").wants_to_read);
  });
}

TEST_CASE("foreign locks that change hands, or are entered again, make no deadlock") {
  ranked<std::recursive_mutex, 2> outer;
  ranked<std::shared_mutex, 1> inner;
  std::atomic<int> snapshots{0};
  std::atomic<int> rounds{0};
  const auto is_over = [&] { return snapshots >= 50 && rounds >= 500; };
  support::on_threads(3, [&](int self) {
    while (self == 0 && !is_over()) {
      expect(find_deadlocks().empty());
      ++snapshots;
    }
    // A stale hold on `inner` would close a cycle with the next attempt at `outer`.
    for (; !is_over(); ++rounds) {
      support::lock_and_unlock(inner);
      const std::lock_guard once{outer};
      const std::lock_guard twice{outer};
      const std::shared_lock read{inner};
    }
  });
  support::lock_and_unlock(outer);
  inner.lock_shared();
  inner.unlock_shared();
  CHECK_FALSE(take_snapshot().monitors.contains(&outer));
  CHECK_FALSE(take_snapshot().monitors.contains(&inner));
}

}  // namespace
}  // namespace shared_tests
