// Handles, suspension and interrupts.
#include <doctest/doctest.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include <objmon/safepoint.hpp>

#include "runtime/actors.hpp"
#include "support/states.hpp"

namespace {

using namespace objmon;
using namespace std::chrono_literals;
using namespace actors;

// The three things that one waits on, behind one interface.

struct on_monitor {
  object_monitor monitor;

  object_monitor& waitable(auto& /*lock*/) { return monitor; }
  void notify_one() { monitor.notify_one(); }
};

struct on_locker : on_monitor {
  auto& waitable(auto& lock) { return lock; }
};

struct on_condition {
  object_monitor monitor;
  condition changed;

  template <class Lock>
  struct bound {
    condition& changed;
    Lock& lock;

    wait_status wait(const auto&... args) { return changed.wait(lock, args...); }
    wait_status wait_for(const auto&... args) { return changed.wait_for(lock, args...); }
    wait_status wait_until(const auto&... args) { return changed.wait_until(lock, args...); }
  };

  template <class Lock>
  bound<Lock> waitable(Lock& lock) {
    return {changed, lock};
  }
  void notify_one() { changed.notify_one(); }
};

// The two ways to interrupt.

struct by_handle {
  interruptible_t source() const { return interruptible; }
  void raise(const context_handle& target) { target.interrupt(); }
  bool is_pending() const { return this_context().is_interrupted(); }
  static constexpr bool is_cleared_by_the_wait = true;
};

struct by_stop_token {
  std::stop_source stopper;

  std::stop_token source() const { return stopper.get_token(); }
  // NOLINTNEXTLINE(readability-make-member-function-const): request_stop is const only in libstdc++
  void raise(const context_handle& /*target*/) { stopper.request_stop(); }
  bool is_pending() const { return stopper.stop_requested(); }
  static constexpr bool is_cleared_by_the_wait = false;
};

template <class Place, class Means>
struct setting : Place, Means {};

}  // namespace

#define SETTINGS                                                                                   \
  setting<on_monitor, by_handle>, setting<on_locker, by_handle>, setting<on_condition, by_handle>, \
      setting<on_monitor, by_stop_token>, setting<on_locker, by_stop_token>,                       \
      setting<on_condition, by_stop_token>

TEST_SUITE_BEGIN("contexts");

TEST_CASE("a handle follows its thread through every status") {
  object_monitor monitor;
  support::event may_exit;
  monitor.lock();
  actor thread{[&] {
    {
      monitor_locker lock{monitor};
      lock.wait();
      lock.wait_for(1h);
    }
    may_exit.await();
  }};
  thread.await(context_status::blocked_on_entry);
  CHECK(thread.handle.pending_monitor() == &monitor);
  monitor.unlock();

  for (const auto waiting : {context_status::waiting, context_status::timed_waiting}) {
    thread.await(waiting);
    monitor_locker lock{monitor};
    CHECK(thread.handle.pending_monitor() == &monitor);
    lock.notify_one();
    CHECK(thread.handle.status() == context_status::blocked_on_entry);
  }
  support::poll_until([&] { return thread.handle.pending_monitor() == nullptr; });
  thread.await(context_status::running);
  may_exit.set();
  thread.await(context_status::exited);
}

TEST_CASE("a name is copied, and one that is too long is refused") {
  support::on_another_thread([] {
    const context_handle self = this_context();
    CHECK(self == this_context());
    CHECK(self.name().empty());
    const std::string longest(context_name::max_size, 'x');
    CHECK(self.set_name(longest.c_str()));
    CHECK_FALSE(self.set_name((longest + 'y').c_str()));
    CHECK_FALSE(self.set_name(nullptr));
    CHECK(self.name().c_str() == longest);
    CHECK(self.set_name(std::string{"worker"}.c_str()));
    CHECK(self.name() == "worker");
    CHECK(self.name() != "work");
  });
}

TEST_CASE("a dead thread's handle does nothing, even to the heir of its context") {
  (void)this_context();  // Or this thread could become the heir.
  const context_handle dead = support::on_another_thread([] {
    this_context().set_name("first");
    this_context().interrupt();
    suspend(this_context());
    return this_context();
  });
  const auto is_inert = [](const context_handle& handle) {
    handle.interrupt();
    return handle.status() == context_status::exited && handle.pending_monitor() == nullptr &&
           !handle.is_interrupted() && !handle.set_name("late") && handle.name().empty() &&
           !suspend(handle) && !resume(handle);
  };
  CHECK(is_inert(context_handle{}));
  CHECK(is_inert(dead));
  support::on_another_thread([&] {
    const context_handle heir = this_context();
    REQUIRE(heir.id() == dead.id());
    CHECK(heir != dead);
    CHECK(is_inert(dead));
    CHECK(heir.name().empty());
    CHECK_FALSE(heir.is_interrupted());
    const mutator_scope not_suspended;
  });
}

TEST_SUITE_END();
TEST_SUITE_BEGIN("suspension");

TEST_CASE("a thread stays stopped until every suspension and safepoint has ended") {
  const poller target;
  CHECK_FALSE(resume(target.handle()));
  CHECK(suspend(target.handle()));
  CHECK(target.is_stopped());
  const std::uint64_t rounds = target.rounds();
  CHECK(suspend(target.handle()));
  {
    const stop_the_world passes;
  }
  CHECK(resume(target.handle()));
  CHECK(target.is_stopped());
  {
    const stop_the_world outlasts;
    CHECK(resume(target.handle()));
    CHECK(target.is_stopped());
    CHECK(target.rounds() == rounds);
  }
  CHECK(suspend(target.handle()));
  CHECK(target.rounds() > rounds);
  CHECK(resume(target.handle()));
}

TEST_CASE_TEMPLATE("a thread suspended while queued lets the others have the monitor", Monitor,
                   object_monitor, basic_object_monitor<queue::fifo>) {
  Monitor monitor;
  std::string order;
  const auto enter_as = [&](char name) {
    return [&, name] {
      const std::scoped_lock hold{monitor};
      order += name;
    };
  };
  monitor.lock();
  mutator first{enter_as('a')};
  support::await_entrants(monitor, 1);
  mutator next{enter_as('b')};
  support::await_entrants(monitor, 2);
  suspend(first.thread.handle);
  monitor.unlock();
  next.thread.join();
  first.thread.await(context_status::stopped);
  enter_as('c')();
  resume(first.thread.handle);
  first.thread.join();
  CHECK(order == "bca");
}

TEST_CASE("a mutator can suspend itself") {
  support::event continued;
  const mutator sleeper{[&] {
    CHECK(suspend(this_context()));
    continued.set();
  }};
  sleeper.thread.await(context_status::stopped);
  CHECK_FALSE(continued.is_set());
  CHECK(resume(sleeper.thread.handle));
}

TEST_CASE_TEMPLATE("a mutator that is being suspended stops before it suspends its suspender",
                   Scope, mutator_scope, safe_region) {
  const context_handle first = this_context();
  support::event has_suspended;
  const mutator next{[&] {
    const Scope scope;
    await_stop_request();
    CHECK(suspend(first));
    has_suspended.set();
    CHECK(resume(first));
  }};
  {
    const mutator_scope scope;
    CHECK(suspend(next.thread.handle));
    next.thread.await(context_status::stopped);
    CHECK_FALSE(has_suspended.is_set());
    CHECK(resume(next.thread.handle));
  }
  has_suspended.await();
}

TEST_CASE("a thread that is no mutator stops when it would become one") {
  support::event suspended;
  support::event attached;
  const actor outsider{[&] {
    suspended.await();
    safepoint_poll();
    const mutator_scope scope;
    attached.set();
  }};
  CHECK(suspend(outsider.handle));
  suspended.set();
  outsider.await(context_status::stopped);
  CHECK_FALSE(attached.is_set());
  CHECK(resume(outsider.handle));
}

TEST_CASE("a suspender stops waiting when somebody resumes its target") {
  support::event returned;
  const mutator never_polls{[&] { returned.await(); }};
  const actor resumer{
      [&] { support::poll_until([&] { return resume(never_polls.thread.handle); }); }};
  CHECK(suspend(never_polls.thread.handle));
  returned.set();
}

TEST_SUITE_END();
TEST_SUITE_BEGIN("interrupts");

TEST_CASE_TEMPLATE("an interrupt ends a wait, with every level held again", Setting, SETTINGS) {
  const auto check_form = [](auto wait) {
    Setting with;
    const actor waiter{[&] {
      {
        const std::scoped_lock outer{with.monitor};
        {
          monitor_locker lock{with.monitor};
          CHECK(wait(with.waitable(lock), with.source()) == wait_status::interrupted);
        }
        CHECK(with.monitor.held_by_caller());
      }
      CHECK_FALSE(with.monitor.held_by_caller());
      CHECK(with.is_pending() != Setting::is_cleared_by_the_wait);
    }};
    support::await_waiters(with.monitor, 1);
    const std::scoped_lock hold{with.monitor};
    with.raise(waiter.handle);
    support::await_entrants(with.monitor, 1);
  };
  check_form([](auto&& on, const auto& source) { return on.wait(source); });
  check_form([](auto&& on, const auto& source) { return on.wait_for(source, 1h); });
  check_form([](auto&& on, const auto& source) {
    return on.wait_until(source, std::chrono::system_clock::now() + 1h, [] { return false; });
  });
}

TEST_CASE_TEMPLATE("a pending interrupt ends a wait without releasing", Setting, SETTINGS) {
  Setting with;
  support::event entered;
  std::jthread entrant;
  monitor_locker lock{with.monitor};
  auto&& on = with.waitable(lock);
  CHECK(on.wait_for(with.source(), 0ms) == wait_status::timeout);
  entrant = support::start_entrant(with.monitor, [&] {
    support::lock_and_unlock(with.monitor);
    entered.set();
  });
  with.raise(this_context());
  CHECK(on.wait(with.source(), [] { return true; }) == wait_status::notified);
  CHECK(on.wait(with.source()) == wait_status::interrupted);
  CHECK_FALSE(entered.is_set());
}

TEST_CASE_TEMPLATE("a notified waiter returns normally, its interrupt pending", Setting, SETTINGS) {
  Setting with;
  const actor waiter{[&] {
    monitor_locker lock{with.monitor};
    CHECK(with.waitable(lock).wait(with.source()) == wait_status::notified);
    CHECK(with.is_pending());
  }};
  support::await_waiters(with.monitor, 1);
  const std::scoped_lock hold{with.monitor};
  with.notify_one();
  with.raise(waiter.handle);
}

TEST_CASE_TEMPLATE("when an interrupt races a notify, one waiter gets the notification", Setting,
                   SETTINGS) {
  for (int round = 0; round < 40; ++round) {
    Setting with;
    wait_status outcome{};
    actor first{[&] {
      monitor_locker lock{with.monitor};
      outcome = with.waitable(lock).wait(with.source());
      CHECK((outcome == wait_status::interrupted || with.is_pending()));
    }};
    support::await_waiters(with.monitor, 1);
    const actor next{[&] {
      monitor_locker lock{with.monitor};
      with.waitable(lock).wait(interruptible);
    }};
    support::await_waiters(with.monitor, 2);
    {
      const std::scoped_lock hold{with.monitor};
      with.raise(first.handle);
      if (round == 0) {
        support::await_waiters(with.monitor, 1);
      }
      for (int delay = 0; delay < round; ++delay) {
        std::this_thread::yield();
      }
      with.notify_one();
    }
    first.join();
    CHECK(outcome != wait_status::timeout);
    CHECK(with.monitor.queued().waiters == (outcome == wait_status::notified ? 1 : 0));
    next.handle.interrupt();
  }
}

TEST_CASE("locking, plain waits and stop-token waits leave an interrupt pending") {
  object_monitor monitor;
  const std::stop_source never_stops;
  monitor.lock();
  const actor thread{[&] {
    monitor_locker lock{monitor};
    CHECK(lock.wait_for(1ms) == wait_status::timeout);
    CHECK(lock.wait_for(never_stops.get_token(), 1ms) == wait_status::timeout);
    CHECK(this_context().clear_interrupt());
    CHECK_FALSE(this_context().clear_interrupt());
  }};
  support::await_entrants(monitor, 1);
  thread.handle.interrupt();
  CHECK_FALSE(thread.handle.clear_interrupt());
  CHECK(thread.handle.is_interrupted());
  monitor.unlock();
}

TEST_SUITE_END();
