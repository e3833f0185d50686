// Stopping the world.
#include <doctest/doctest.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include <objmon/safepoint.hpp>

#include "runtime/actors.hpp"
#include "support/child.hpp"
#include "support/failures.hpp"
#include "support/sandbox.hpp"
#include "support/states.hpp"

namespace {

using namespace objmon;
using namespace std::chrono_literals;
using namespace actors;
using support::expect;

using fifo_monitor = basic_object_monitor<queue::fifo>;
using spinning_monitor = basic_object_monitor<inflate::never>;
using unchecked_monitor = basic_object_monitor<safepoint_check::never>;

/// An entrant that is asked to stop before it has gone to sleep leaves the queue at once.
void await_sleep(const mutator& entrant) {
  const auto* thread = detail::process().contexts.find(entrant.thread.handle.id());
  support::poll_until([thread] { return thread->parker.seems_asleep(); });
}

/// Moves in and out of every state while several threads, some of them mutators, stop the world.
/// Only safepoints keep the coordinators off `in_heap` and off each other.
bool survives_a_storm(int rounds) {
  constexpr int mutators = 4;
  struct alignas(64) flag {
    int is_set = 0;
  };
  std::array<flag, mutators> in_heap{};
  int stops = 0;
  bool undisturbed = true;
  object_monitor shared;

  const auto inspect = [&] {
    const stop_the_world stop;
    ++stops;
    const std::scoped_lock hold{shared};
    for (const flag& each : in_heap) {
      undisturbed = undisturbed && each.is_set == 0;
    }
  };
  const auto mutate = [&](volatile int& own, int round) {
    const mutator_scope scope;
    for (int step = 0; step < 20; ++step) {
      own = 1;
      std::this_thread::yield();
      own = 0;
      if (step % 3 == 0) {
        safepoint_poll();
      } else if (step % 3 == 1) {
        const safe_region region;
      } else {
        monitor_locker lock{shared};
        lock.notify_one();
        lock.wait_for(1us);
      }
    }
    if (round % 2 == 0) {
      inspect();
    }
  };
  support::on_threads(mutators + 2, [&](int index) {
    for (int round = 0; round < rounds; ++round) {
      index < mutators ? mutate(in_heap.at(static_cast<std::size_t>(index)).is_set, round)
                       : inspect();
    }
  });
  return undisturbed && stops == 2 * rounds + mutators * rounds / 2;
}

}  // namespace

TEST_SUITE_BEGIN("safepoints");

TEST_CASE("polling mutators stand still for a stop, and run between any two") {
  const std::array<poller, 3> pollers;
  std::array<std::uint64_t, 3> before{};
  CHECK_FALSE(at_safepoint());
  for (int round = 0; round < 20; ++round) {
    const stop_the_world stop;
    CHECK(at_safepoint());
    CHECK(support::on_another_thread(at_safepoint));
    for (std::size_t each = 0; each < pollers.size(); ++each) {
      CHECK(pollers.at(each).is_stopped());
      CHECK(pollers.at(each).rounds() > before.at(each));
      before.at(each) = pollers.at(each).rounds();
    }
  }
  CHECK_FALSE(at_safepoint());
}

TEST_CASE("a thread that is no mutator never stops") {
  const stop_the_world stop;
  CHECK(support::on_another_thread([] {
    safepoint_poll();
    const safe_region region;
    return true;
  }));
}

TEST_CASE("a safe region runs on during a stop, and cannot be left") {
  support::event inside;
  support::event stopped;
  support::event ran_on;
  support::event left;
  const mutator native{[&] {
    {
      const safe_region region;
      inside.set();
      stopped.await();
      const safe_region nested;
      safepoint_poll();
      ran_on.set();
    }
    left.set();
  }};
  inside.await();
  {
    const stop_the_world stop;
    stopped.set();
    ran_on.await();
    native.thread.await(context_status::stopped);
    CHECK_FALSE(left.is_set());
  }
  left.await();
}

TEST_CASE("a stop waits for a mutator until it enters a safe region, or leaves its scope") {
  support::event arrived;
  support::event stopped;
  const mutator to_region{[&] {
    actors::await_stop_request();
    CHECK_FALSE(at_safepoint());
    const safe_region region;
    stopped.await();
  }};
  const mutator to_exit{[&] {
    actors::await_stop_request();
    CHECK_FALSE(at_safepoint());
    arrived.set();
  }};
  const stop_the_world stop;
  CHECK(arrived.is_set());
  stopped.set();
}

TEST_CASE("a scope that begins during a stop waits for its end") {
  support::event inside;
  support::event stopped;
  std::atomic<int> attached{0};
  const mutator callback{[&] {
    const safe_region region;
    inside.set();
    stopped.await();
    const mutator_scope back_in;
    ++attached;
  }};
  inside.await();
  std::optional<stop_the_world> stop{std::in_place};
  stopped.set();
  const actor newcomer{[&] {
    const mutator_scope scope;
    ++attached;
  }};
  callback.thread.await(context_status::stopped);
  newcomer.await(context_status::stopped);
  CHECK(attached == 0);
  stop.reset();
  support::poll_until([&] { return attached == 2; });
}

TEST_CASE("the end of an inner scope leaves the thread a mutator") {
  support::event left_inner;
  support::event polled;
  const mutator nested{[&] {
    {
      const mutator_scope inner;
    }
    left_inner.set();
    actors::await_stop_request();
    polled.set();
    safepoint_poll();
  }};
  left_inner.await();
  const stop_the_world stop;
  CHECK(polled.is_set());
  CHECK(nested.thread.handle.status() == context_status::stopped);
}

TEST_CASE_TEMPLATE("an entrant counts as stopped, and the coordinator can take its lock", Monitor,
                   object_monitor, fifo_monitor, spinning_monitor) {
  Monitor monitor;
  int entries = 0;
  const auto enter = [&] {
    const std::scoped_lock hold{monitor};
    CHECK_FALSE(at_safepoint());
    ++entries;
  };
  monitor.lock();
  mutator first{enter};
  mutator next{enter};
  {
    const stop_the_world stop;
    monitor.unlock();
    first.thread.await(context_status::stopped);
    next.thread.await(context_status::stopped);
    CHECK(first.thread.handle.pending_monitor() == &monitor);
    CHECK(monitor.in_use());
    REQUIRE(monitor.try_lock());
    CHECK(entries == 0);
    monitor.unlock();
  }
  first.thread.join();
  next.thread.join();
  CHECK(entries == 2);
  CHECK_FALSE(monitor.in_use());
}

TEST_CASE_TEMPLATE("an entrant gets a free lock between any two stops", Monitor, object_monitor,
                   fifo_monitor, basic_object_monitor<queue::priority_inherit>) {
  Monitor monitor;
  bool entered = false;
  monitor.lock();
  const mutator entrant{[&] {
    const std::scoped_lock hold{monitor};
    entered = true;
  }};
  std::optional<stop_the_world> stop{std::in_place};
  monitor.unlock();
  entrant.thread.await(context_status::stopped);
  stop.emplace();
  CHECK(entered);
}

TEST_CASE("entrants behind a held lock stay queued through a long stop") {
  object_monitor monitor;
  std::deque<mutator> entrants;
  const std::scoped_lock hold{monitor};
  for (std::uint32_t count = 1; count <= 3; ++count) {
    entrants.emplace_back([&] { support::lock_and_unlock(monitor); });
    support::await_entrants(monitor, count);
  }
  for (const mutator& each : entrants) {
    await_sleep(each);
  }
  const stop_the_world stop;
  std::this_thread::sleep_for(50ms);
  CHECK(monitor.queued().entrants == 3);
}

TEST_CASE("entrants that sit out a stop get their places back") {
  fifo_monitor monitor;
  std::string order;
  std::deque<mutator> entrants;
  monitor.lock();
  for (const char name : {'A', 'B', 'C'}) {
    entrants.emplace_back([&, name] {
      const std::scoped_lock hold{monitor};
      order += name;
    });
    support::await_entrants(monitor, static_cast<std::uint32_t>(entrants.size()));
    await_sleep(entrants.back());
    suspend(entrants.back().thread.handle);
  }
  monitor.unlock();
  monitor.lock();
  std::uint32_t returned = 0;
  for (const std::size_t index : {2U, 0U, 1U}) {
    entrants[index].thread.await(context_status::stopped);
    resume(entrants[index].thread.handle);
    support::await_entrants(monitor, ++returned);
  }
  monitor.unlock();
  entrants.clear();
  CHECK(order == "ABC");
}

TEST_CASE(
    "an entrant that runs out of patience during a stop keeps its reservation, but not the lock") {
  object_monitor monitor;
  const auto& word = detail::monitor_access::word(monitor);
  monitor.lock();
  const mutator entrant{[&] { support::lock_and_unlock(monitor); }};
  support::await_entrants(monitor, 1);
  await_sleep(entrant);
  const stop_the_world stop;
  std::this_thread::sleep_for(2ms);
  monitor.unlock();
  entrant.thread.await(context_status::stopped);
  REQUIRE(monitor.try_lock());
  monitor.unlock();
  CHECK(word.load().reserved());
  CHECK(support::is_free_for_others(monitor));
}

TEST_CASE_TEMPLATE("a waiter counts as stopped, and stays so however its wait ends", Monitor,
                   object_monitor, fifo_monitor, basic_object_monitor<queue::hotspot<0, 4>>) {
  for (const wait_status ending : {wait_status::notified, wait_status::interrupted}) {
    Monitor monitor;
    const mutator waiter{[&] {
      const std::scoped_lock outer{monitor};
      const std::scoped_lock inner{monitor};
      CHECK(monitor.wait(interruptible) == ending);
      CHECK_FALSE(at_safepoint());
    }};
    const stop_the_world stop;
    CHECK(monitor.queued().waiters == 1);
    if (ending == wait_status::notified) {
      monitor_locker{monitor}.notify_one();
    } else {
      waiter.thread.handle.interrupt();
    }
    waiter.thread.await(context_status::stopped);
    CHECK(monitor.in_use());
    CHECK(support::is_free_for_others(monitor));
  }
}

TEST_CASE("a timed lock that runs out during a stop fails only after it") {
  object_monitor monitor;
  const std::scoped_lock hold{monitor};
  support::event returned;
  const mutator entrant{[&] {
    actors::await_stop_request();
    CHECK_FALSE(monitor.try_lock_for(200ms));
    returned.set();
    safepoint_poll();
  }};
  const stop_the_world stop;
  const bool returned_before_the_stop = returned.is_set();
  entrant.thread.await(context_status::stopped);
  CHECK(returned.is_set() == returned_before_the_stop);
}

TEST_CASE("an unchecked entrant delays the stop, and the timeout names it alone") {
  support::failure_log failures;
  object_monitor monitor;
  support::held_elsewhere holder{monitor};
  const poller punctual;
  punctual.handle().set_name("punctual");
  support::event entered;
  const mutator late{[&] {
    const mutex_locker_ex hold{monitor, no_safepoint_check};
    entered.set();
  }};
  late.thread.handle.set_name("late");
  support::await_entrants(monitor, 1);
  suspend(punctual.handle());
  const actor releaser{[&] {
    support::poll_until([&] { return !failures.empty(); });
    CHECK_FALSE(at_safepoint());
    holder.release();
  }};
  {
    const stop_the_world stop{1ms};
    CHECK(entered.is_set());
  }
  resume(punctual.handle());

  const auto reports = failures.take();
  REQUIRE(reports.size() == 1);
  CHECK(reports[0].cause == failure_cause::safepoint_timeout);
  CHECK(reports[0].message.find("1 in all") != std::string::npos);
  CHECK(reports[0].message.find("\"late\" (blocked on 0x") != std::string::npos);
  CHECK(reports[0].message.find("punctual") == std::string::npos);
}

TEST_CASE_TEMPLATE("whatever might stop a thread that must not stop is reported", Ban,
                   no_safepoint_scope, unchecked_monitor) {
  support::failure_log failures;
  object_monitor busy;
  const support::held_elsewhere holder{busy};
  const mutator_scope scope;
  const auto under_ban = [](auto work) {
    Ban ban;
    if constexpr (monitor_type<Ban>) {
      const std::scoped_lock hold{ban};
      work();
    } else {
      work();
    }
  };

  under_ban([] { safepoint_poll(); });
  CHECK(failures.take_only(failure_cause::forbidden_safepoint));
  under_ban([] { const safe_region region; });
  CHECK(failures.take_only(failure_cause::forbidden_safepoint));
  under_ban([&] { CHECK_FALSE(busy.try_lock_for(20ms)); });
  CHECK(failures.take_only(failure_cause::forbidden_safepoint, &busy));
  safepoint_poll();
  CHECK(failures.empty());
}

TEST_CASE("a forbidden poll does not stop") {
  support::failure_log failures;
  support::event passed;
  const mutator banned{[&] {
    const no_safepoint_scope ban;
    actors::await_stop_request();
    safepoint_poll();
    passed.set();
  }};
  const stop_the_world stop;
  CHECK(passed.is_set());
  CHECK(failures.take_only(failure_cause::forbidden_safepoint));
}

TEST_CASE("a coordinator that is a mutator does not stop itself, and stops nest") {
  const mutator_scope scope;
  const poller other;
  const stop_the_world outer;
  {
    const stop_the_world inner;
    const mutator_scope again;
    safepoint_poll();
  }
  CHECK(at_safepoint());
  CHECK(other.is_stopped());
}

TEST_CASE("a stop takes its locks first, and gc_mutex_locker then skips locking") {
  object_monitor heap_lock;
  fifo_monitor other_lock;
  support::event holding;
  support::event finished;
  const mutator allocator{[&] {
    const gc_mutex_locker hold{heap_lock};
    CHECK(heap_lock.held_by_caller());
    holding.set();
    support::await_entrants(heap_lock, 1);
    safepoint_poll();
    finished.set();
  }};
  holding.await();
  {
    const stop_the_world stop{heap_lock, other_lock};
    CHECK(finished.is_set());
    CHECK(heap_lock.held_by_caller());
    CHECK(other_lock.held_by_caller());
    support::on_another_thread([&] {
      const gc_worker_scope worker{stop};
      const gc_mutex_locker skipped{heap_lock};
      CHECK_FALSE(heap_lock.held_by_caller());
    });
  }
  CHECK_FALSE(heap_lock.in_use());
  CHECK_FALSE(other_lock.in_use());
}

TEST_CASE("scopes that end out of turn are reported") {
  support::failure_log failures;
  support::on_another_thread([] {
    std::optional<stop_the_world> stop{std::in_place};
    const gc_worker_scope worker{*stop};
    stop.reset();
  });
  CHECK(failures.take_only(failure_cause::runtime_misuse));

  support::on_another_thread([] {
    std::optional<mutator_scope> scope{std::in_place};
    const safe_region region;
    scope.reset();
  });
  CHECK(failures.take_only(failure_cause::runtime_misuse));
  const stop_the_world unhindered_by_the_thread_that_exited_as_a_mutator;
  CHECK(at_safepoint());
}

TEST_CASE("threads attach, block, leave and stop the world all at once") {
  CHECK(survives_a_storm(40));
}

TEST_CASE("safepoints need no process-wide fence after disable_bias") {
  const auto child = support::in_child_process([] {
    disable_bias();
    support::filter_membarrier(SECCOMP_RET_ERRNO | EPERM);
    expect(survives_a_storm(10));
  });
  CHECK_MESSAGE(child.succeeded(), child);
}

TEST_CASE("once the fence is refused, a thread already in a safe region has to answer") {
  const auto child = support::in_child_process([] {
    support::failure_log failures;
    const bool relies_on_fence = detail::heavy_fence_works();
    support::event inside;
    support::event stopped;
    {
      const mutator native{[&] {
        const safe_region region;
        inside.set();
        support::poll_until([&] { return !failures.empty() || stopped.is_set(); });
      }};
      inside.await();
      support::filter_membarrier(SECCOMP_RET_ERRNO | EPERM);
      const stop_the_world stop;
      stopped.set();
      expect(failures.take_only(failure_cause::fence_refused) == relies_on_fence);
    }
    expect(survives_a_storm(10) && failures.empty());
  });
  CHECK_MESSAGE(child.succeeded(), child);
}

TEST_CASE("the child of a fork forgets other threads' scopes and stops") {
  const poller other;
  const auto can_stop_and_run = [] {
    const mutator_scope scope;
    {
      const stop_the_world stop;
    }
    safepoint_poll();
    expect(!at_safepoint());
  };
  CHECK(support::in_child_process(can_stop_and_run).succeeded());

  std::optional<stop_the_world> stop{std::in_place};
  CHECK(support::on_another_thread([&] {
    const auto child = support::in_child_process([&] {
      expect(!at_safepoint());
      can_stop_and_run();
    });
    return child.succeeded();
  }));
  const auto coordinators_child = support::in_child_process([&] {
    expect(at_safepoint());
    stop.reset();
    can_stop_and_run();
  });
  CHECK(coordinators_child.succeeded());
}

TEST_SUITE_END();
