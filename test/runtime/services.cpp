// Raw monitors and the surrogate locker.
#include <doctest/doctest.h>

#include <array>
#include <chrono>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <objmon/raw_monitor.hpp>
#include <objmon/surrogate_locker.hpp>

#include "runtime/actors.hpp"
#include "runtime/fixtures.hpp"
#include "support/failures.hpp"
#include "support/states.hpp"

namespace {

using namespace objmon;
using namespace std::chrono_literals;
using namespace actors;
using namespace fixtures;

bool all_refuse(raw_monitors& table, raw_monitor_id id, raw_error error) {
  return table.exit(id) == error && table.wait(id, 0) == error && table.notify(id) == error &&
         table.notify_all(id) == error;
}

bool is_invalid(raw_monitors& table, raw_monitor_id id) {
  return all_refuse(table, id, raw_error::invalid_monitor) &&
         table.enter(id) == raw_error::invalid_monitor &&
         table.destroy(id) == raw_error::invalid_monitor && table.name(id).empty();
}

}  // namespace

TEST_SUITE_BEGIN("raw monitors");

TEST_CASE_FIXTURE(live_raw_monitor, "only the owner may exit, wait, notify or destroy") {
  CHECK(all_refuse(table, id, raw_error::not_monitor_owner));
  CHECK(table.enter(id) == raw_error::none);
  CHECK(table.enter(id) == raw_error::none);
  support::on_another_thread([&] {
    CHECK(all_refuse(table, id, raw_error::not_monitor_owner));
    CHECK(table.destroy(id) == raw_error::not_monitor_owner);
  });
  CHECK(exit_fully() == 2);
}

TEST_CASE_FIXTURE(live_raw_monitor, "ids that are stale, null, made up or foreign are detected") {
  table.enter(id);
  table.enter(id);
  const object_monitor* place = table.monitor(id);
  CHECK(table.destroy(id) == raw_error::none);
  CHECK(is_invalid(table, id));

  raw_monitor_id heir{};
  CHECK(table.create(nullptr, heir) == raw_error::null_pointer);
  CHECK(table.create("heir", heir) == raw_error::none);
  CHECK(table.monitor(heir) == place);
  CHECK(table.exit(heir) == raw_error::not_monitor_owner);
  CHECK(is_invalid(table, id));
  for (const std::uint64_t bits : {0ULL, 17ULL, 1ULL << 32, ~0ULL}) {
    CHECK(is_invalid(table, raw_monitor_id{bits}));
  }
  CHECK(is_invalid(table, live_raw_monitor{}.id));
}

TEST_CASE_FIXTURE(live_raw_monitor, "the table grows, and keeps a copy of each name") {
  std::vector<raw_monitor_id> ids(1000);
  for (std::size_t each = 0; each < ids.size(); ++each) {
    REQUIRE(table.create(std::to_string(each).c_str(), ids[each]) == raw_error::none);
    REQUIRE(table.enter(ids[each]) == raw_error::none);
  }
  for (std::size_t each = 0; each < ids.size(); ++each) {
    REQUIRE(table.name(ids[each]) == std::to_string(each));
    REQUIRE(table.destroy(ids[each]) == raw_error::none);
  }
}

TEST_CASE_FIXTURE(live_raw_monitor, "a raw wait ends by time, notification or interrupt") {
  const actor waiter{[&] {
    table.enter(id);
    table.enter(id);
    CHECK(table.wait(id, 0) == raw_error::none);
    CHECK(table.wait(id, INT64_MAX) == raw_error::none);
    CHECK(table.wait(id, -1) == raw_error::interrupt);
    const auto start = std::chrono::steady_clock::now();
    CHECK(table.wait(id, 2) == raw_error::none);
    CHECK(std::chrono::steady_clock::now() - start >= 2ms);
    CHECK(exit_fully() == 2);
  }};
  for (const auto notify : {&raw_monitors::notify, &raw_monitors::notify_all}) {
    support::await_waiters(monitor(), 1);
    table.enter(id);
    CHECK((table.*notify)(id) == raw_error::none);
    table.exit(id);
  }
  support::await_waiters(monitor(), 1);
  waiter.handle.interrupt();
}

TEST_CASE_FIXTURE(live_raw_monitor, "destroying turns away entrants and waiters") {
  const object_monitor& place = monitor();
  {
    const auto waiter = support::start_waiter(place, [&] {
      table.enter(id);
      table.enter(id);
      CHECK(table.wait(id, 0) == raw_error::invalid_monitor);
    });
    table.enter(id);
    const auto entrant = support::start_entrant(
        place, [&] { CHECK(table.enter(id) == raw_error::invalid_monitor); });
    CHECK(table.destroy(id) == raw_error::none);
  }
  CHECK_FALSE(place.in_use());
}

TEST_CASE("enters before start-up pass to the thread that ends it") {
  raw_monitors table;
  raw_monitor_id kept{};
  raw_monitor_id dropped{};
  support::on_another_thread([&] {
    table.create("kept", kept);
    table.create("dropped", dropped);
    CHECK(table.exit(kept) == raw_error::not_monitor_owner);
    for (const raw_monitor_id id : {kept, kept, dropped}) {
      CHECK(table.enter(id) == raw_error::none);
    }
  });
  CHECK(table.enter(kept) == raw_error::none);
  CHECK(table.exit(kept) == raw_error::none);
  CHECK(table.notify(kept) == raw_error::not_monitor_owner);
  CHECK(table.wait(kept, 0) == raw_error::not_monitor_owner);
  CHECK(table.destroy(dropped) == raw_error::none);
  CHECK(is_invalid(table, dropped));
  table.create("heir", dropped);

  table.go_live();
  table.go_live();
  CHECK(table.exit(dropped) == raw_error::not_monitor_owner);
  CHECK(support::on_another_thread([&] { return table.exit(kept); }) ==
        raw_error::not_monitor_owner);
  CHECK(table.exit(kept) == raw_error::none);
  CHECK(table.exit(kept) == raw_error::none);
  CHECK(table.exit(kept) == raw_error::not_monitor_owner);
}

TEST_CASE_FIXTURE(live_raw_monitor, "a mutator never stops with a raw monitor it queued for") {
  table.enter(id);
  const mutator entrant{[&] {
    CHECK(table.enter(id) == raw_error::none);
    table.exit(id);
  }};
  const stop_the_world stop;
  table.exit(id);
  entrant.thread.await(context_status::stopped);
  CHECK(table.enter(id) == raw_error::none);
  table.exit(id);
}

TEST_SUITE_END();
TEST_SUITE_BEGIN("surrogate locker");

TEST_CASE_FIXTURE(running_surrogate, "the surrogate holds, and notifies only when asked") {
  const auto wait = [&] { monitor_locker{monitor}.wait(); };
  const auto first = support::start_waiter(monitor, wait);
  const auto next = support::start_waiter(monitor, wait);
  surrogate.acquire();
  CHECK_FALSE(monitor.try_lock());
  surrogate.release();
  CHECK(support::is_free_for_others(monitor));
  CHECK(monitor.queued().waiters == 2);
  surrogate.acquire();
  surrogate.release_and_notify();
  CHECK(monitor.queued().waiters == 0);
}

TEST_CASE_FIXTURE(running_surrogate, "clients exclude each other, across safepoints") {
  constexpr int rounds = 150;
  int total = 0;
  support::on_threads(4, [&](int index) {
    std::optional<mutator_scope> scope;
    if (index < 2) {
      scope.emplace();
    }
    for (int round = 0; round < rounds; ++round) {
      if (index == 0) {
        const std::scoped_lock hold{monitor};
        ++total;
      } else if (index == 3) {
        const stop_the_world stop{};
        const std::scoped_lock hold{monitor};
        ++total;
      } else {
        surrogate.acquire();
        ++total;
        surrogate.release_and_notify();
      }
    }
  });
  CHECK(total == 4 * rounds);
}

TEST_CASE_FIXTURE(running_surrogate, "a coordinator is served while a mutator's request lapses") {
  monitor.lock();
  const mutator client{[&] {
    surrogate.acquire();
    CHECK_FALSE(at_safepoint());
    surrogate.release();
  }};
  support::await_entrants(monitor, 1);
  const stop_the_world stop;
  monitor.unlock();
  client.thread.await(context_status::stopped);
  surrogate.acquire();
  CHECK_FALSE(monitor.try_lock());
  surrogate.release_and_notify();
  CHECK(support::is_free_for_others(monitor));
}

TEST_CASE_FIXTURE(running_surrogate, "a coordinator is served while any other request lapses") {
  std::optional<stop_the_world> stop{std::in_place};
  const actor client{[&] {
    surrogate.acquire();
    CHECK_FALSE(at_safepoint());
    surrogate.release();
  }};
  support::poll_until([&] {
    return client.handle.status() == context_status::stopped ||
           runner.thread.handle.status() == context_status::stopped;
  });
  surrogate.acquire();
  CHECK_FALSE(monitor.try_lock());
  surrogate.release();
  stop.reset();
}

TEST_CASE_FIXTURE(running_surrogate, "a request that has lapsed is made again between two stops") {
  bool is_taken = false;
  SUBCASE("and is granted if the monitor is free") {}
  SUBCASE("and delays no stop if it is taken") {
    is_taken = true;
  }
  monitor.lock();
  bool served = false;
  const mutator client{[&] {
    surrogate.acquire();
    served = true;
    surrogate.release();
  }};
  support::await_entrants(monitor, 1);
  std::optional<stop_the_world> stop{std::in_place};
  monitor.unlock();
  client.thread.await(context_status::stopped);
  std::unique_lock hold{monitor, std::defer_lock};
  if (is_taken) {
    hold.lock();
  }
  stop.emplace();
  CHECK(served == !is_taken);
}

TEST_CASE_FIXTURE(running_surrogate, "stop releases the caller's hold") {
  surrogate.acquire();
  surrogate.stop();
  runner.thread.join();
  CHECK(support::is_free_for_others(monitor));
}

TEST_CASE_FIXTURE(running_surrogate, "stop leaves other clients their turns") {
  surrogate.acquire();
  support::event served;
  const actor queued{[&] {
    surrogate.acquire();
    served.set();
    surrogate.release();
  }};
  queued.await(context_status::waiting);
  support::on_another_thread([&] { surrogate.stop(); });
  CHECK_FALSE(monitor.try_lock());
  surrogate.release();
  runner.thread.join();
  CHECK(served.is_set());
}

TEST_CASE_FIXTURE(running_surrogate, "requests that could never be served are reported") {
  support::failure_log failures;
  const auto is_refused = [&](auto request) {
    (surrogate.*request)();
    return failures.take_only(failure_cause::runtime_misuse, &monitor);
  };
  using type = decltype(surrogate);
  CHECK(is_refused(&type::release_and_notify));
  surrogate.acquire();
  CHECK(is_refused(&type::acquire));
  CHECK(is_refused(&type::run));
  surrogate.release();
  monitor.lock();
  CHECK(is_refused(&type::acquire));
  monitor.unlock();
  surrogate.stop();
  CHECK(is_refused(&type::acquire));
}

TEST_CASE("a surrogate may start after the first request, or after the stop") {
  object_monitor monitor;
  surrogate_locker late{monitor};
  const actor client{[&] {
    late.acquire();
    CHECK_FALSE(monitor.try_lock());
    late.stop();
  }};
  client.await(context_status::waiting);
  late.run();

  surrogate_locker unused{monitor};
  unused.stop();
  unused.run();
}

TEST_SUITE_END();
