// Shared mode together with waiting, ranks, safepoints, observers and threads that exit.
#include <atomic>
#include <stop_token>

#include <objmon/profile/counters.hpp>
#include <objmon/safepoint.hpp>

#include "shared/common.hpp"
#include "support/child.hpp"

namespace shared_tests {
namespace {

TEST_CASE("a reader's wait gives up every level, and gets them back") {
  for (const path way : every_path) {
    shared_mutex monitor;
    condition changed;
    bool is_ready = false;
    std::jthread reader = start_waiter(monitor, [&] {
      warm_up(monitor, way);
      const std::shared_lock outer{monitor};
      std::shared_lock inner{monitor};
      changed.wait(inner, [&] { return is_ready; });
      inner.unlock();
      CHECK(others_can_read(monitor));
      CHECK_FALSE(is_free_for_others(monitor));
    });
    {
      const std::lock_guard hold{monitor};
      is_ready = true;
      changed.notify_all();
    }
    reader.join();
    CHECK_FALSE(monitor.in_use());
  }
}

TEST_CASE("a reader's wait can time out and be stopped, and an upgrader cannot wait") {
  shared_monitor monitor;
  monitor.lock_shared();
  CHECK(monitor.wait_for(1ms) == wait_status::timeout);
  std::stop_source source;
  const std::jthread stopper{[&] {
    await_waiters(monitor, 1);
    source.request_stop();
  }};
  CHECK(monitor.wait(source.get_token()) == wait_status::interrupted);
  CHECK(monitor.is_read_by_caller());
  monitor.unlock_shared();

  failure_log failures;
  monitor.lock_upgrade();
  CHECK(monitor.wait_for(1h) == wait_status::timeout);
  CHECK(failures.take_only(failure_cause::wait_by_non_owner, &monitor));
  monitor.unlock_upgrade();
}

TEST_CASE("a writer's wait returns only once the readers that came meanwhile have left") {
  for (const path way : every_path) {
    shared_monitor monitor;
    condition changed;
    std::atomic<bool> has_returned{false};
    std::jthread writer = start_waiter(monitor, [&] {
      const std::lock_guard outer{monitor};
      std::unique_lock inner{monitor};
      changed.wait(inner);
      has_returned = true;
    });
    read_elsewhere reader{monitor, way};
    changed.notify_one();
    poll_until([&] { return !others_can_read(monitor); });
    await_entrants(monitor, 1);
    CHECK_FALSE(has_returned);
    reader.release();
  }
}

TEST_CASE("readers obey the order of ranks") {
  failure_log failures;
  basic_object_monitor<sharing::allowed, rank<20>> high;
  basic_object_monitor<sharing::allowed, rank<10>> low;
  for (const path way : every_path) {
    warm_up(low, way);
    {
      const std::shared_lock first{high};
      const std::shared_lock second{low};
      const std::shared_lock again{high};
    }
    CHECK(failures.empty());
    low.lock_shared();
    low.lock_shared();
    low.unlock_shared();
    low.unlock();
    CHECK(failures.take_only(failure_cause::unlock_by_non_owner, &low));
    high.lock_upgrade();
    CHECK(failures.take_only(failure_cause::rank_violation, &high));
    low.unlock_shared();
    high.unlock_upgrade_and_lock();
    high.unlock_and_lock_shared();
    high.unlock_shared();
    lock_and_unlock(high);
    CHECK(failures.empty());
  }
}

TEST_CASE("assert_no_locks_held sees a reader") {
  failure_log failures;
  for (const path way : every_path) {
    shared_mutex monitor;
    on_another_thread([&] {
      warm_up(monitor, way);
      assert_no_locks_held();
      CHECK(failures.empty());
      const std::shared_lock hold{monitor};
      assert_no_locks_held();
      CHECK(failures.take_only(failure_cause::runtime_misuse, &monitor));
    });
  }
}

TEST_CASE("a writer that awaits readers does not keep the monitor while it is stopped") {
  for (const path way : every_path) {
    shared_mutex monitor;
    std::atomic<bool> has_written{false};
    read_elsewhere reader{monitor, way};
    std::jthread writer = start_entrant(monitor, [&] {
      const mutator_scope mutator;
      const std::lock_guard hold{monitor};
      has_written = true;
    });
    {
      const stop_the_world stopped;
      monitor.lock_shared();
      monitor.unlock_shared();
      reader.release();
      lock_and_unlock(monitor);
      CHECK_FALSE(has_written);
    }
    writer.join();
    CHECK(has_written);
  }
}

TEST_CASE("an upgrader that is stopped in its upgrade lets readers in, and no writer") {
  shared_mutex monitor;
  read_elsewhere reader{monitor, path::counted};
  std::jthread upgrader = start_entrant(monitor, [&] {
    const mutator_scope mutator;
    monitor.lock_upgrade();
    monitor.unlock_upgrade_and_lock();
    monitor.unlock();
  });
  const stop_the_world stopped;
  monitor.lock_shared();
  monitor.unlock_shared();
  reader.release();
  CHECK_FALSE(monitor.try_lock());
}

TEST_CASE("a reader that is blocked counts as stopped") {
  shared_mutex monitor;
  monitor.lock();
  std::jthread reader = start_entrant(monitor, [&] {
    const mutator_scope mutator;
    const std::shared_lock hold{monitor};
  });
  const stop_the_world stopped;
  monitor.unlock();
  CHECK(monitor.try_lock_for(patience));
  monitor.unlock();
}

struct contention_observer {
  static void on(const lock_event::contended_entered& /*event*/) noexcept { ++count; }
  static inline std::atomic<int> count{0};
};

TEST_CASE("observers see readers wait for a writer, and a writer wait for readers") {
  basic_object_monitor<sharing::allowed, observe<contention_observer>> monitor;
  warm_up(monitor, path::fenced);
  lock_and_unlock(monitor);
  CHECK(contention_observer::count == 0);
  {
    const held_elsewhere writer{monitor};
    CHECK_FALSE(monitor.try_lock_shared_for(1ms));
    CHECK(contention_observer::count == 1);
  }
  const read_elsewhere reader{monitor, path::counted};
  CHECK_FALSE(monitor.try_lock_for(1ms));
  CHECK(contention_observer::count == 2);
}

TEST_CASE("threads that come and go reuse their seats") {
  shared_mutex monitor;
  const std::uint32_t before = detail::process().seats.size();
  for (int thread = 0; thread < 200; ++thread) {
    on_another_thread([&] { warm_up(monitor, path::fenced); });
  }
  // Ids are reused only after a sweep, which comes once half as many have been claimed as exist.
  CHECK(detail::process().seats.size() - before < 100);
}

TEST_CASE("a writer reports a reader that has exited without unlocking") {
  const auto abandon = [](path way) {
    return in_child_process([way] {
      shared_mutex monitor;
      on_another_thread([&] {
        warm_up(monitor, way);
        monitor.lock_shared();
      });
      monitor.lock();
    });
  };
  CHECK(abandon(path::counted).aborted_with("exited without unlocking"));
  CHECK(abandon(path::fenced).aborted_with("exited without unlocking"));
}

TEST_CASE("no read is unfenced after disable_bias") {
  const child_result child = in_child_process([] {
    shared_mutex monitor;
    warm_up(monitor, path::armed);
    disable_bias();
    expect(!detail::try_enter_armed(const_cast<detail::lock_word&>(word_of(monitor))));
    const std::shared_lock hold{monitor};
    expect(!is_free_for_others(monitor));
  });
  CHECK_MESSAGE(child.succeeded(), child);
}

}  // namespace
}  // namespace shared_tests
