// Readers, writers and upgraders: who keeps whom out, and what misuse is reported.
#include <atomic>
#include <deque>
#include <new>
#include <optional>

#include "shared/common.hpp"
#include "support/child.hpp"

namespace shared_tests {
namespace {

static_assert(sizeof(shared_mutex) == 8 && sizeof(shared_monitor) == 8);
static_assert(std::is_trivially_destructible_v<shared_mutex>);
static_assert(!valid_policies<sharing::allowed, inflate::never>);
static_assert(!valid_policies<sharing::allowed, queue::priority_inherit>);
constinit shared_mutex constant_initialized;

TEST_CASE("readers overlap, and keep writers out") {
  for (const path first : every_path) {
    for (const path second : every_path) {
      shared_mutex monitor;
      read_elsewhere one{monitor, first};
      read_elsewhere two{monitor, second};
      CHECK(monitor.in_use());
      CHECK_FALSE(monitor.try_lock());
      CHECK(others_can_read(monitor));
      one.release();
      CHECK_FALSE(monitor.try_lock_for(1ms));
      CHECK(others_can_read(monitor));
      two.release();
      CHECK_FALSE(monitor.in_use());
      CHECK(is_free_for_others(monitor));
    }
  }
}

TEST_CASE("a writer keeps readers out, whichever way they came before") {
  for (const path way : every_path) {
    shared_mutex& monitor = constant_initialized;
    warm_up(monitor, way);
    held_elsewhere writer{monitor};
    CHECK_FALSE(monitor.try_lock_shared());
    const auto start = std::chrono::steady_clock::now();
    CHECK_FALSE(monitor.try_lock_shared_for(3ms));
    CHECK_FALSE(monitor.try_lock_shared_until(start + 6ms));
    CHECK(std::chrono::steady_clock::now() - start >= 6ms);
    writer.release();
    CHECK(std::shared_lock{monitor, 1h}.owns_lock());
  }
}

TEST_CASE("a queued writer holds up new readers, but not one that reads again") {
  for (const path way : every_path) {
    shared_mutex monitor;
    warm_up(monitor, way);
    monitor.lock_shared();
    std::atomic<bool> has_written{false};
    std::jthread writer = start_entrant(monitor, [&] {
      const std::lock_guard hold{monitor};
      has_written = true;
    });
    CHECK_FALSE(others_can_read(monitor));
    monitor.lock_shared();
    CHECK(monitor.try_lock_shared());
    monitor.unlock_shared();
    monitor.unlock_shared();
    CHECK(monitor.is_read_by_caller());
    CHECK_FALSE(has_written);
    monitor.unlock_shared();
    writer.join();
    CHECK(has_written);
  }
}

TEST_CASE("a writer that times out lets the readers behind it in") {
  shared_mutex monitor;
  const read_elsewhere first{monitor, path::fenced};
  const std::jthread writer{[&] { CHECK_FALSE(monitor.try_lock_for(20ms)); }};
  poll_until([&] { return std::shared_lock{monitor}.owns_lock(); });
}

/// The thread that calls `scarce` gets through it while three others loop in `constant`.
template <class Constant, class Scarce>
void check_is_not_starved(Constant constant, Scarce scarce) {
  std::atomic<int> passes{0};
  on_threads(4, [&](int index) {
    const auto end = std::chrono::steady_clock::now() + patience;
    while (passes < 20 && std::chrono::steady_clock::now() < end) {
      if (index == 0) {
        scarce();
        ++passes;
      } else {
        constant();
      }
    }
    CHECK(passes == 20);
  });
}

TEST_CASE("neither readers nor writers starve") {
  shared_mutex monitor;
  const auto read = [&] {
    const std::shared_lock hold{monitor};
    std::this_thread::sleep_for(100us);
  };
  const auto write = [&] {
    const std::lock_guard hold{monitor};
    std::this_thread::sleep_for(100us);
  };
  check_is_not_starved(read, write);
  check_is_not_starved(write, read);
}

TEST_CASE("a writer may read, and is a plain reader once it has unlocked") {
  failure_log failures;
  shared_monitor monitor;
  monitor.lock();
  monitor.lock_shared();
  CHECK(monitor.try_lock_shared());
  CHECK(monitor.wait_for(0s) == wait_status::timeout);
  lock_and_unlock(monitor);
  CHECK_FALSE(others_can_read(monitor));
  monitor.unlock();
  CHECK(others_can_read(monitor));
  monitor.unlock();
  CHECK(failures.take_only(failure_cause::unlock_by_non_owner, &monitor));
  monitor.unlock_shared();
  CHECK_FALSE(is_free_for_others(monitor));
  monitor.unlock_shared();
  CHECK(is_free_for_others(monitor));
}

TEST_CASE("a writer that gives up runs no heavy fence") {
  shared_mutex monitor;
  event may_exit;
  event is_armed;
  const std::jthread idle{[&] {
    warm_up(monitor, path::armed);
    is_armed.set();
    may_exit.await();
  }};
  is_armed.await();
  const read_elsewhere reader{monitor, path::fenced};
  const std::uint32_t before = detail::process().heavy_fences.load(arch::relaxed);
  for (int round = 0; round < 100; ++round) {
    CHECK_FALSE(monitor.try_lock());
  }
  CHECK(detail::process().heavy_fences.load(arch::relaxed) == before);
  may_exit.set();
}

TEST_CASE("an upgrader reads beside others, and no writer comes before its upgrade") {
  for (const path way : every_path) {
    shared_mutex monitor;
    int value = 0;
    read_elsewhere reader{monitor, way};
    monitor.lock_upgrade();
    CHECK(monitor.is_read_by_caller());
    CHECK_FALSE(monitor.held_by_caller());
    CHECK_FALSE(on_another_thread([&] { return monitor.try_lock_upgrade(); }));
    std::jthread writer = start_entrant(monitor, [&] {
      const std::lock_guard hold{monitor};
      value *= 2;
    });
    CHECK(others_can_read(monitor));
    const std::jthread releaser{[&] {
      await_entrants(monitor, 2);
      reader.release();
    }};
    monitor.unlock_upgrade_and_lock();
    CHECK(monitor.held_by_caller());
    CHECK_FALSE(others_can_read(monitor));
    value = 1;
    monitor.unlock();
    writer.join();
    CHECK(value == 2);
  }
}

TEST_CASE("a reader that queued behind a writer gets in once that is an upgrader") {
  shared_mutex monitor;
  monitor.lock();
  std::jthread reader = start_entrant(monitor, [&] { const std::shared_lock hold{monitor}; });
  monitor.unlock_and_lock_upgrade();
  reader.join();
  CHECK_FALSE(is_free_for_others(monitor));
  monitor.unlock_upgrade();
  CHECK(is_free_for_others(monitor));
}

TEST_CASE("a downgrade lets readers in, and no writer") {
  shared_monitor monitor;
  monitor.lock();
  monitor.unlock_and_lock_shared();
  CHECK(others_can_read(monitor));
  CHECK_FALSE(is_free_for_others(monitor));
  monitor.unlock_shared();

  monitor.lock();
  monitor.lock();
  monitor.unlock_and_lock_shared();
  CHECK_FALSE(others_can_read(monitor));
  monitor.unlock_shared();
  monitor.unlock();
  CHECK(is_free_for_others(monitor));
}

TEST_CASE("unlocking in a mode that the caller does not have is reported, and does nothing") {
  for (const path way : every_path) {
    failure_log failures;
    shared_mutex monitor;
    const auto is_refused = [&] {
      return failures.take_only(failure_cause::unlock_by_non_owner, &monitor);
    };
    warm_up(monitor, way);
    {
      const read_elsewhere reader{monitor, way};
      monitor.unlock_shared();
      CHECK(is_refused());
      CHECK_FALSE(is_free_for_others(monitor));
    }
    monitor.lock_shared();
    monitor.unlock();
    CHECK(is_refused());
    monitor.unlock_upgrade();
    CHECK(is_refused());
    monitor.unlock_and_lock_shared();
    CHECK(is_refused());
    monitor.unlock_shared();

    monitor.lock_upgrade();
    monitor.unlock();
    CHECK(is_refused());
    monitor.unlock_shared();
    CHECK(is_refused());
    monitor.unlock_upgrade_and_lock();
    monitor.unlock_shared();
    CHECK(is_refused());
    monitor.unlock_upgrade();
    CHECK(is_refused());
    monitor.unlock();
    CHECK(failures.empty());
    CHECK(is_free_for_others(monitor));
  }
}

TEST_CASE("writing while reading is reported instead of hanging") {
  for (const path way : every_path) {
    shared_monitor monitor;
    warm_up(monitor, way);
    const std::shared_lock hold{monitor};
    CHECK(in_child_process([&] { monitor.lock(); }).aborted_with("is reading a monitor"));
    CHECK(in_child_process([&] { monitor.lock_upgrade(); }).aborted_with("holds the monitor"));
    failure_log failures;
    CHECK_FALSE(monitor.try_lock());
    CHECK_FALSE(monitor.try_lock_upgrade());
    CHECK(failures.empty());
    CHECK_FALSE(monitor.try_lock_for(1h));
    CHECK(failures.take_only(failure_cause::runtime_misuse, &monitor));
  }
  const auto upgrader_locks = [] {
    shared_monitor monitor;
    monitor.lock_upgrade();
    monitor.lock();
  };
  CHECK(in_child_process(upgrader_locks).aborted_with("is reading a monitor"));
}

TEST_CASE("shared levels reach their limit, and are refused past it") {
  for (const path way : every_path) {
    shared_mutex monitor;
    warm_up(monitor, way);
    for (int level = 0; level < 65'535; ++level) {
      monitor.lock_shared();
    }
    CHECK(in_child_process([&] { monitor.lock_shared(); }).aborted_with("too many shared holds"));
    for (int level = 0; level < 65'535; ++level) {
      monitor.unlock_shared();
    }
    CHECK(is_free_for_others(monitor));
  }
}

TEST_CASE("a thread may read more monitors than it has slots") {
  std::deque<shared_mutex> monitors(500);
  for (shared_mutex& each : monitors) {
    warm_up(each, path::fenced);
  }
  const auto count_free = [&] {
    return on_another_thread([&] {
      int count = 0;
      for (shared_mutex& each : monitors) {
        count += each.try_lock() && each.try_unlock() ? 1 : 0;
      }
      return count;
    });
  };
  for (int level = 0; level < 2; ++level) {
    for (shared_mutex& each : monitors) {
      each.lock_shared();
    }
  }
  for (const int expected : {0, 500}) {
    for (shared_mutex& each : monitors) {
      each.unlock_shared();
    }
    CHECK(count_free() == expected);
  }
}

TEST_CASE("a monitor that is made anew while it is read is a fresh one") {
  for (const path way : every_path) {
    shared_mutex monitor;
    // On a thread of its own, whose id a hold that is never unlocked uses up.
    on_another_thread([&] {
      warm_up(monitor, way);
      monitor.lock_shared();
      ::new (&monitor) shared_mutex;
      // Enough openings for every epoch to come round.
      on_another_thread([&] {
        for (int opening = 0; opening < 1100; ++opening) {
          monitor.lock_upgrade();
          monitor.unlock_upgrade_and_lock();
          monitor.unlock();
        }
      });
      CHECK_FALSE(monitor.is_read_by_caller());
      monitor.lock_shared();
      CHECK_FALSE(is_free_for_others(monitor));
      monitor.unlock_shared();
      CHECK(is_free_for_others(monitor));
      lock_and_unlock(monitor);
    });
  }
}

TEST_CASE("a writer's own read does not outlive the monitor that it was of") {
  shared_monitor monitor;
  on_another_thread([&] {
    monitor.lock();
    monitor.lock_shared();
    ::new (&monitor) shared_monitor;
    const std::lock_guard writing{monitor};
    CHECK_FALSE(monitor.is_read_by_caller());
    const std::shared_lock reading{monitor};
  });
  CHECK_FALSE(monitor.in_use());
}

TEST_CASE("another thread's read does not revive a hold of an earlier monitor") {
  failure_log failures;
  shared_mutex monitor;
  on_another_thread([&] {
    monitor.lock_shared();
    const std::uint32_t old_epoch = detail::readers_of(word_of(monitor)).peek().epoch();
    std::optional<read_elsewhere> reader;
    do {
      reader.reset();
      ::new (&monitor) shared_mutex;
      reader.emplace(monitor, path::counted);
    } while (detail::readers_of(word_of(monitor)).peek().epoch() == old_epoch);
    monitor.unlock_shared();
    CHECK(failures.take_only(failure_cause::unlock_by_non_owner, &monitor));
    CHECK_FALSE(monitor.try_lock());
  });
}

TEST_CASE("readers never see half of a write") {
  for (const int reads_per_write : {1, 50, 5000}) {
    shared_mutex monitor;
    int left = 0;
    int right = 0;
    std::atomic<int> torn{0};
    on_threads(4, [&](int index) {
      for (int round = 0; round < 20'000; ++round) {
        if (round % (reads_per_write + 1) != index) {
          const std::shared_lock hold{monitor};
          torn += left != right ? 1 : 0;
        } else {
          const std::lock_guard hold{monitor};
          ++left;
          ++right;
        }
      }
    });
    CHECK(torn == 0);
    CHECK(left == right);
  }
}

}  // namespace
}  // namespace shared_tests
