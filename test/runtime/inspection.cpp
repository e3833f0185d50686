// What a runtime's agents ask: owners, depths, queues, a thread's holds, the header, and events.
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>
#include <vector>

#include <doctest/doctest.h>

#include <objmon/safepoint.hpp>

#include "runtime/actors.hpp"
#include "runtime/moving.hpp"
#include "support/failures.hpp"
#include "support/states.hpp"

namespace inspection {
namespace {

using actors::actor;
using actors::mutator;
using objmon::context_status;
using objmon::failure_cause;
using objmon::held_monitors;
using objmon::this_context;
using objmon::usage_of;

using handles = std::vector<objmon::context_handle>;
using addresses = std::vector<const void*>;

template <class Monitor>
void lock_times(Monitor& monitor, std::uint32_t levels) {
  for (; levels != 0; --levels) {
    monitor.lock();
  }
}

template <class Monitor>
void unlock_times(Monitor& monitor, std::uint32_t levels) {
  for (; levels != 0; --levels) {
    monitor.unlock();
  }
}

TEST_CASE("owner and depth are right in every tier, and asking changes nothing") {
  objmon::java_monitor monitor;
  const auto check_held = [&](objmon::lock_state state) {
    const objmon::context_handle holder = this_context();
    CHECK(monitor.depth() == 3);
    CHECK(support::on_another_thread([&] {
      const objmon::monitor_usage usage = usage_of(monitor);
      return monitor.owner() == holder && monitor.depth() == 0 && usage.owner == holder &&
             usage.depth == 3 && !usage.depth_is_minimum;
    }));
    CHECK(monitor.state() == state);
  };
  CHECK_FALSE(monitor.owner());
  lock_times(monitor, 3);
  check_held(objmon::lock_state::thin);
  unlock_times(monitor, 3);

  support::make_biased(monitor);
  CHECK_FALSE(monitor.owner());
  CHECK(usage_of(monitor).depth == 0);
  lock_times(monitor, 3);
  check_held(objmon::lock_state::biased);
  {
    const auto entrant =
        support::start_entrant(monitor, [&] { support::lock_and_unlock(monitor); });
    check_held(objmon::lock_state::inflated);
    unlock_times(monitor, 3);
  }
  const objmon::java_monitor copy;
  monitor.forward_to(&copy);
  CHECK_FALSE(monitor.owner());
  CHECK_FALSE(usage_of(monitor).owner);
}

TEST_CASE("readers and upgraders are not owners") {
  objmon::shared_monitor monitor;
  monitor.lock_upgrade();
  CHECK_FALSE(monitor.owner());
  monitor.unlock_upgrade_and_lock();
  CHECK(monitor.owner() == this_context());
  monitor.unlock_and_lock_shared();
  CHECK_FALSE(monitor.owner());
  CHECK(monitor.depth() == 0);
  monitor.unlock_shared();
}

#if defined(__linux__) && !defined(OBJMON_PLAIN_POSIX)
TEST_CASE("a monitor that inherits priority has an owner too") {
  objmon::basic_object_monitor<objmon::queue::priority_inherit> monitor;
  CHECK_FALSE(monitor.owner());
  lock_times(monitor, 2);
  CHECK(usage_of(monitor).depth == 2);
  const objmon::monitor_usage seen = support::on_another_thread([&] { return usage_of(monitor); });
  CHECK(seen.owner == this_context());
  CHECK(seen.depth_is_minimum);
  unlock_times(monitor, 2);
}
#endif

TEST_CASE("the usage keeps entrants and waiters apart, across a notification and a move") {
  moving::object<objmon::java_monitor> object;
  const auto wait = [&] { objmon::handle_locker{object.handle()}.wait(); };
  const mutator first{wait};
  support::await_waiters(*object, 1);
  const mutator second{wait};
  support::await_waiters(*object, 2);
  object->lock();
  const mutator entrant{[&] { const objmon::handle_locker hold{object.handle()}; }};
  support::await_entrants(*object, 1);
  CHECK(usage_of(*object).entrants == handles{entrant.thread.handle});
  CHECK(usage_of(*object).waiters == handles{first.thread.handle, second.thread.handle});
  {
    const objmon::stop_the_world stop;
    object->notify_one();
    CHECK(object.move());
    CHECK(usage_of(*object).entrants == handles{first.thread.handle, entrant.thread.handle});
    CHECK(usage_of(*object).waiters == handles{second.thread.handle});
  }
  object->notify_one();
  object->unlock();
}

TEST_CASE("a stopped owner's depth is exact however deep, also straight after a move") {
  moving::object<objmon::java_monitor> object;
  constexpr std::uint32_t depth = 5000;
  support::event holding;
  support::event done;
  const mutator holder{[&] {
    lock_times(*object, depth);
    holding.set();
    support::poll_until([&] {
      objmon::safepoint_poll();
      return done.is_set();
    });
    unlock_times(*object, depth);
  }};
  holding.await();
  for (int round = 0; round < 2; ++round) {
    const objmon::stop_the_world stop;
    CHECK(usage_of(*object).depth == depth);
    CHECK(object.move());
    CHECK(usage_of(*object).depth == depth);
  }
  done.set();
}

struct agent {
  static void on(const objmon::lock_event::blocked& event) {
    ++blocks;
    owner = event.owner;
    const objmon::safe_region callback;
    support::poll_until([] { return !stays.load(); });
  }
  static void on(const objmon::lock_event::unblocked& event) { last = event; }

  static inline std::atomic<bool> stays{false};
  static inline std::atomic<int> blocks{0};
  static inline std::atomic<std::uint32_t> owner{0};
  static inline thread_local objmon::lock_event::unblocked last{};
};

using runtime_monitor =
    objmon::basic_object_monitor<objmon::holds::listed, objmon::header::with_runtime_bits<3>,
                                 objmon::observe<agent>>;

TEST_CASE("a thread's list has each monitor that it holds once, but not one that it waits on") {
  std::array<runtime_monitor, 3> monitors;
  objmon::object_monitor unlisted;
  const auto work = [&] {
    const objmon::mutex_locker other{unlisted};
    const objmon::mutex_locker outer{monitors[2]};
    objmon::monitor_locker waited{monitors[1]};
    CHECK(monitors[0].try_lock());
    const objmon::mutex_locker again{monitors[2]};
    waited.wait();
    CHECK(held_monitors(this_context()) == addresses{&monitors[2], monitors.data(), &monitors[1]});
    monitors[0].unlock();
  };
  const auto inspect = [&](const actor& thread) {
    support::await_waiters(monitors[1], 1);
    CHECK(held_monitors(thread.handle) == addresses{&monitors[2], monitors.data()});
    objmon::monitor_locker{monitors[1]}.notify_one();
  };
  inspect(actor{work});
  inspect(mutator{work}.thread);
  CHECK(held_monitors(this_context()).empty());
  CHECK(held_monitors({}).empty());
}

TEST_CASE("a list can be read while its thread changes it, and comes and goes as a mutator") {
  std::array<runtime_monitor, 2> monitors;
  support::event holding;
  support::event done;
  const actor thread{[&] {
    const objmon::mutex_locker outer{monitors[0]};
    holding.set();
    while (!done.is_set()) {
      support::lock_and_unlock(monitors[1]);
      std::this_thread::yield();
      const objmon::mutator_scope scope;
      const objmon::mutex_locker inner{monitors[1]};
      objmon::safepoint_poll();
    }
  }};
  holding.await();
  for (int round = 0; round < 200; ++round) {
    const addresses held = held_monitors(thread.handle);
    CHECK((held == addresses{monitors.data()} || held == addresses{monitors.data(), &monitors[1]}));
  }
  done.set();
}

TEST_CASE("a thread that detaches releases all of its holds") {
  std::vector<runtime_monitor> monitors(3000);
  support::make_biased(monitors[0]);
  for (runtime_monitor& each : monitors) {
    lock_times(each, 2);
  }
  CHECK(held_monitors(this_context()).size() == monitors.size());
  const auto entrant =
      support::start_entrant(monitors[0], [&] { support::lock_and_unlock(monitors[0]); });
  CHECK(objmon::release_holds() == monitors.size());
  CHECK(objmon::release_holds() == 0);
  objmon::assert_no_locks_held();
}

TEST_CASE("the holds of a thread that has died are listed and released, wherever they have moved") {
  support::failure_log log;
  moving::object<runtime_monitor> object;
  support::event holding;
  support::event may_exit;
  mutator dying{[&] {
    support::make_biased(*object);
    lock_times(*object, 2);
    const objmon::safe_region region;
    holding.set();
    may_exit.await();
  }};
  const objmon::context_handle handle = dying.thread.handle;
  holding.await();
  CHECK(objmon::release_holds(handle) == 0);
  CHECK(log.take_only(failure_cause::runtime_misuse));
  CHECK(object.stop_and_move());
  CHECK(held_monitors(handle) == addresses{&*object});
  may_exit.set();
  dying.thread.join();

  CHECK(object.stop_and_move());
  CHECK(held_monitors(handle) == addresses{&*object});
  CHECK(object->owner().status() == context_status::exited);
  const auto entrant = support::start_entrant(*object, [&] {
    CHECK(object->try_lock_for(std::chrono::hours{1}));
    object->unlock();
  });
  CHECK(objmon::release_holds(object->owner()) == 1);
  CHECK(objmon::release_holds(handle) == 0);
  CHECK(held_monitors(handle).empty());
  CHECK(log.empty());
}

TEST_CASE("the hash, the age and the runtime's bits are set apart, and move together") {
  support::failure_log log;
  moving::object<runtime_monitor> object;
  constexpr std::uint32_t widest_hash = (1U << 23) - 1;
  CHECK(object->identity_hash() <= widest_hash);
  CHECK(object->exchange_runtime_bits(0b110, 0b011) == 0);
  object->set_identity_hash(widest_hash);
  object->increment_age();
  CHECK(object->exchange_runtime_bits(0b101, 0b111) == 0b010);
  object->mark();
  CHECK(object.stop_and_move());
  CHECK(object->age() == 1);
  object->reset_age();

  for (const std::uint32_t hash : {0U, widest_hash + 1}) {
    object->set_identity_hash(hash);
    CHECK(log.take_only(failure_cause::runtime_misuse, &*object));
  }
  object->exchange_runtime_bits(0b1111, 0);
  CHECK(log.take_only(failure_cause::runtime_misuse, &*object));
  CHECK(object->age() == 0);
  CHECK(object->identity_hash() == widest_hash);
  CHECK(object->runtime_bits() == 0b111);
  CHECK(object->is_marked());
}

TEST_CASE("an agent may reach a safepoint in the event for a blocked thread") {
  moving::object<runtime_monitor> object;
  agent::blocks = 0;
  agent::stays = true;
  object->lock();
  CHECK_FALSE(support::on_another_thread([&] { return object->try_lock(); }));
  CHECK(agent::blocks == 0);
  mutator entrant{[&] {
    objmon::handle_locker hold{object.handle()};
    CHECK(agent::last.monitor == &*object);
    CHECK_FALSE(agent::last.timed_out);
    hold.wait_for(std::chrono::seconds{0});
  }};
  support::poll_until([] { return agent::blocks == 1; });
  CHECK(entrant.thread.handle.status() == context_status::blocked_on_entry);
  CHECK(usage_of(*object).entrants == handles{entrant.thread.handle});
  // It is in no queue, so it keeps nobody out. But it keeps the monitor in use.
  object->unlock();
  support::lock_and_unlock(*object);
  CHECK(object->in_use());
  CHECK(object.stop_and_move());
  agent::stays = false;
  entrant.thread.join();
  CHECK(agent::owner == this_context().id());
  CHECK(agent::blocks == 1);
  CHECK_FALSE(object->in_use());
}

}  // namespace
}  // namespace inspection
