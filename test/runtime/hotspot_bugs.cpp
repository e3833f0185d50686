// Faults that HotSpot once had, under their numbers in the JDK's bug tracker. 6822370 and 8320318
// are missing fences, which only the models can find.
#include <doctest/doctest.h>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>

#include "runtime/actors.hpp"
#include "runtime/fixtures.hpp"
#include "support/failures.hpp"
#include "support/states.hpp"

namespace {

using namespace objmon;
using namespace std::chrono_literals;
using namespace actors;
using namespace fixtures;

/// Calls `look` over and over while two other threads inflate and deflate the monitor.
void while_it_deflates(java_monitor& monitor, auto look) {
  std::atomic<int> busy{2};
  const auto churn = [&] {
    for (int round = 0; round < 300; ++round) {
      monitor_locker lock{monitor};
      lock.notify_one();
      lock.wait_for(1us);
    }
    --busy;
  };
  const actor first{churn};
  const actor next{churn};
  do {
    look(first.handle);
    std::this_thread::yield();
  } while (busy != 0);
}

}  // namespace

TEST_SUITE_BEGIN("HotSpot's bugs");

TEST_CASE("8028280: other sleeps around a wait do not swallow its wake-up") {
  object_monitor monitor;
  object_monitor inner;
  bool ready = false;
  mutator waiter{[&] {
    monitor_locker{monitor}.wait([&] {
      monitor_locker{inner}.wait_for(1ms);
      return ready;
    });
  }};
  support::await_waiters(monitor, 1);
  suspend(waiter.thread.handle);
  {
    monitor_locker lock{monitor};
    ready = true;
    lock.notify_one();
    waiter.thread.handle.interrupt();
  }
  resume(waiter.thread.handle);
  waiter.thread.await(context_status::exited);
  CHECK_FALSE(monitor.in_use());
}

TEST_CASE("8341854: a monitor whose address has 32 low zero bits wakes its entrants" *
          doctest::skip(sizeof(void*) < 8)) {
  const auto alignment = static_cast<std::size_t>(std::uint64_t{1} << 32);
  constexpr std::size_t page = 1 << 16;
  std::size_t room = alignment + page;
  void* const range = mmap(nullptr, room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(range != MAP_FAILED);
  void* place = range;
  REQUIRE(std::align(alignment, page, place, room) != nullptr);
  REQUIRE(mprotect(place, page, PROT_READ | PROT_WRITE) == 0);

  auto& monitor = *new (place) object_monitor;
  monitor.lock();
  auto entrant = support::start_entrant(monitor, [&] { support::lock_and_unlock(monitor); });
  monitor.unlock();
  support::await_entrants(monitor, 0);
  entrant.join();
  munmap(range, alignment + page);
}

TEST_CASE("8366659: a notified waiter that is suspended does not hold up the others") {
  object_monitor monitor;
  const auto wait = [&] { monitor_locker{monitor}.wait(); };
  const mutator first{wait};
  support::await_waiters(monitor, 1);
  const mutator next{wait};
  support::await_waiters(monitor, 2);
  suspend(first.thread.handle);
  monitor_locker{monitor}.notify_all();
  next.thread.await(context_status::exited);
  first.thread.await(context_status::stopped);
  CHECK(support::is_free_for_others(monitor));
  resume(first.thread.handle);
}

TEST_CASE("8382088: a waiter that times out while suspended stops without the monitor") {
  object_monitor monitor;
  support::event may_finish;
  const mutator waiter{[&] {
    monitor_locker lock{monitor};
    while (!may_finish.is_set()) {
      CHECK(lock.wait_for(1ms) == wait_status::timeout);
    }
  }};
  suspend(waiter.thread.handle);
  waiter.thread.await(context_status::stopped);
  CHECK(support::is_free_for_others(monitor));
  CHECK(monitor.queued().waiters == 0);
  may_finish.set();
  resume(waiter.thread.handle);
}

TEST_CASE("8079359: contention during a revocation strands no hold") {
  for (int round = 0; round < 30; ++round) {
    basic_object_monitor<bias::earned<2>> monitor;
    int total = 0;
    support::on_threads(3, [&](int /*index*/) {
      const mutator_scope scope;
      for (int step = 0; step < 200; ++step) {
        const std::scoped_lock hold{monitor};
        ++total;
      }
    });
    CHECK(total == 600);
    CHECK_FALSE(monitor.in_use());
  }
}

TEST_CASE("8323724, 8305994: a hash is stable through deflation, which needs no prompting") {
  java_monitor monitor;
  std::optional<std::uint32_t> first;
  bool stable = true;
  while_it_deflates(monitor, [&](const context_handle& /*thread*/) {
    const std::uint32_t hash = monitor.identity_hash();
    stable = stable && hash == first.value_or(hash);
    first = hash;
  });
  CHECK(stable);
  CHECK(monitor.state() != lock_state::inflated);
}

TEST_CASE("8318757: inspecting stopped threads leaves a deflating monitor intact") {
  java_monitor monitor;
  bool consistent = true;
  while_it_deflates(monitor, [&](const context_handle& thread) {
    const stop_the_world stop;
    (void)thread.status();
    const void* pending = thread.pending_monitor();
    const queue_lengths queued = monitor.queued();
    consistent = consistent && (pending == nullptr || pending == &monitor) &&
                 queued.entrants + queued.waiters <= 2;
  });
  CHECK(consistent);
  CHECK_FALSE(monitor.in_use());
}

TEST_CASE("8324677: a notified waiter is counted among the entrants only") {
  object_monitor monitor;
  const auto wait = [&] { monitor_locker{monitor}.wait(); };
  const auto first = support::start_waiter(monitor, wait);
  const auto next = support::start_waiter(monitor, wait);
  monitor_locker lock{monitor};
  for (std::uint32_t notified = 1; notified <= 2; ++notified) {
    lock.notify_one();
    CHECK(monitor.queued().waiters == 2 - notified);
    support::await_entrants(monitor, notified);
  }
}

TEST_CASE_FIXTURE(live_raw_monitor, "8253442: a raw monitor is pending only until it is entered") {
  object_monitor object;
  table.enter(id);
  const std::scoped_lock hold{object};
  std::optional<actor> thread;
  thread.emplace([&] {
    table.enter(id);
    monitor_locker{object}.notify_one();
    table.exit(id);
  });
  support::await_entrants(monitor(), 1);
  CHECK(thread->handle.pending_monitor() == &monitor());
  table.exit(id);
  support::await_entrants(object, 1);
  CHECK(thread->handle.pending_monitor() == &object);
  object.wait();
}

TEST_CASE_FIXTURE(running_surrogate,
                  "4962516: a safepoint during a request leaves the mailbox free") {
  support::event granted;
  std::optional<stop_the_world> stop{std::in_place};
  const actor collector{[&] {
    surrogate.acquire();
    granted.set();
    surrogate.release_and_notify();
  }};
  collector.await(context_status::stopped);
  surrogate.stop();
  CHECK_FALSE(granted.is_set());
  stop.reset();
  granted.await();
}

TEST_CASE_FIXTURE(running_surrogate, "7147724: the holder of the surrogate's monitor can collect") {
  object_monitor heap_lock;
  support::event holding;
  support::event granted;
  const mutator holder{[&] {
    const std::scoped_lock hold{monitor};
    holding.set();
    support::await_entrants(monitor, 1);
    const stop_the_world stop{heap_lock};
    CHECK_FALSE(granted.is_set());
  }};
  holding.await();
  surrogate.acquire();
  granted.set();
  const stop_the_world stop{heap_lock};
  surrogate.release_and_notify();
  CHECK(support::is_free_for_others(monitor));
}

TEST_CASE("6557169: recursion cannot overflow, before start-up or after") {
  support::failure_log failures;
  raw_monitors table;
  raw_monitor_id id{};
  table.create("deep", id);
  std::uint32_t levels = 0;
  while (table.enter(id) == raw_error::none) {
    ++levels;
  }
  CHECK(levels == platform::limits.depth);
  table.go_live();
  CHECK(failures.empty());
  table.enter(id);
  CHECK(failures.take_only(failure_cause::depth_limit, table.monitor(id)));
  CHECK(table.destroy(id) == raw_error::none);
}

TEST_SUITE_END();
