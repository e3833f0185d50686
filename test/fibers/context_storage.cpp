// Switches contexts without switching stacks, which the sanitizers can follow.
#include <doctest/doctest.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <objmon/fiber.hpp>
#include <objmon/objmon.hpp>
#include <objmon/safepoint.hpp>
#include <optional>
#include <thread>

#include "support/child.hpp"
#include "support/failures.hpp"
#include "support/states.hpp"
#include "support/threads.hpp"

using objmon::context_storage;
using objmon::failure_cause;
using objmon::switch_context;
using support::on_another_thread;

namespace {

struct idle_parker {
  static void park_for(objmon::nanoseconds) {}
  static void unpark() {}
  static void yield() {}
};

/// Stands for a scheduler that runs a fiber which forks, and then resumes the blocked one.
struct forking_parker {
  void park_for(objmon::nanoseconds length) {
    if (child == 0 && length >= objmon::forever) {
      _exit(0);
    }
    yield();
  }

  static void unpark() {}

  void yield() {
    if (child < 0) {
      switch_context(nullptr);
      child = fork();
      switch_context(blocked);
    }
  }

  context_storage* blocked = nullptr;
  pid_t child = -1;
};

/// Stands for a scheduler. It runs a sibling, if it has one, whenever the fiber suspends, and ends
/// the fiber's wait when that parks.
struct counting_parker {
  void park_for(objmon::nanoseconds /*length*/) {
    ++parks;
    run_sibling();
    waiter.interrupt();
  }

  static void unpark() {}

  void yield() {
    ++yields;
    std::this_thread::sleep_for(yield_takes);
    run_sibling();
  }

  void run_sibling() {
    switch_context(sibling);
    switch_context(&fiber);
  }

  objmon::wait_status wait_for(auto& monitor, std::chrono::milliseconds length) {
    run_sibling();
    waiter = objmon::this_context();
    const objmon::monitor_locker lock{monitor};
    return monitor.wait_for(objmon::interruptible, length);
  }

  context_storage fiber{*this};
  context_storage* sibling = nullptr;
  objmon::context_handle waiter;
  std::chrono::milliseconds yield_takes{0};
  int yields = 0;
  int parks = 0;
};

/// Stands for a scheduler. Whenever the fiber suspends, its sibling runs `meanwhile`.
struct scripted_parker {
  void park_for(objmon::nanoseconds /*length*/) { yield(); }

  static void unpark() {}

  void yield() {
    switch_context(&sibling);
    meanwhile(suspensions++);
    switch_context(&fiber);
  }

  idle_parker idle;
  context_storage sibling{idle};
  context_storage fiber{*this};
  std::function<void(int earlier_suspensions)> meanwhile;
  int suspensions = 0;
};

struct five_looks : objmon::spin::none {
  static objmon::spin_step next(objmon::spin_state& state) noexcept {
    ++asked;
    return state.steps < 5 ? objmon::spin_step::look() : objmon::spin_step::stop();
  }

  static inline int asked = 0;
};

}  // namespace

TEST_CASE("a fiber follows the spin policy only while it has its thread to itself") {
  objmon::basic_object_monitor<five_looks> monitor;
  constexpr std::chrono::hours long_time{1};
  idle_parker idle;
  context_storage sibling{idle};
  counting_parker scheduler;
  five_looks::asked = 0;

  SUBCASE("alone, it follows the policy") {
    scheduler.run_sibling();
    CHECK(scheduler.wait_for(monitor, long_time) == objmon::wait_status::interrupted);
    CHECK(five_looks::asked != 0);
  }
  SUBCASE("among busy ones it yields twice, and less often where that keeps failing") {
    scheduler.sibling = &sibling;
    scheduler.wait_for(monitor, long_time);
    CHECK(scheduler.yields == 2);
    for (int round = 1; round < 100; ++round) {
      scheduler.wait_for(monitor, long_time);
    }
    CHECK(scheduler.parks == 100);
    CHECK(scheduler.yields < 20);
    CHECK(five_looks::asked == 0);
  }
  SUBCASE("once they have nothing to do it yields for longer, and still parks in the end") {
    // A preemption uses up the time that it allows itself, so each attempt is a new fiber's.
    support::poll_until([&] {
      counting_parker fresh;
      switch_context(&sibling);
      fresh.wait_for(monitor, long_time);
      CHECK(fresh.parks == 1);
      return fresh.yields > 100;
    });
    CHECK(five_looks::asked == 0);
  }
  SUBCASE("where each turn is slow, as in a loop of frames, it soon parks all the same") {
    switch_context(&sibling);
    scheduler.yield_takes = std::chrono::milliseconds{1};
    scheduler.wait_for(monitor, long_time);
    CHECK(scheduler.yields <= 4);
    CHECK(scheduler.parks == 1);
  }
  SUBCASE("it yields even with no time to wait, so that polling lets the others run") {
    scheduler.sibling = &sibling;
    CHECK(scheduler.wait_for(monitor, {}) == objmon::wait_status::timeout);
    CHECK(scheduler.yields == 1);
  }
  SUBCASE("the time that the others take counts towards its timeout") {
    scheduler.sibling = &sibling;
    scheduler.yield_takes = std::chrono::milliseconds{2};
    CHECK(scheduler.wait_for(monitor, scheduler.yield_takes) == objmon::wait_status::timeout);
    CHECK(scheduler.parks == 0);
  }
}

TEST_CASE("a fiber that finds the lock reserved queues at once") {
  objmon::basic_object_monitor<objmon::queue::fifo, objmon::inflate::after_spin> monitor;
  scripted_parker scheduler;
  switch_context(&scheduler.sibling);
  monitor.lock();
  const auto first = support::start_entrant(monitor, [&] { support::lock_and_unlock(monitor); });
  scheduler.meanwhile = [&](int earlier_suspensions) {
    if (earlier_suspensions == 0) {
      CHECK(monitor.queued().entrants == 2);
      monitor.unlock();
    }
  };
  switch_context(&scheduler.fiber);
  support::lock_and_unlock(monitor);
}

TEST_CASE("a fiber that has queued for a millisecond is overtaken no more once it has run") {
  objmon::basic_object_monitor<objmon::inflate::on_contention, objmon::bias::none> monitor;
  scripted_parker scheduler;
  switch_context(&scheduler.sibling);
  monitor.lock();
  int overtakings = 0;
  scheduler.meanwhile = [&](int earlier_suspensions) {
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
    const objmon::nanoseconds released = objmon::platform::now();
    monitor.unlock();
    const bool overtook = monitor.try_lock();
    // If this thread is preempted here, the reservation rightly lapses, and the fiber tries again.
    const bool has_lapsed = objmon::platform::now() - released >= objmon::detail::lease;
    overtakings += overtook && (earlier_suspensions == 0 || !has_lapsed) ? 1 : 0;
  };
  switch_context(&scheduler.fiber);
  support::lock_and_unlock(monitor);
  CHECK(overtakings == 1);
}

TEST_CASE("a fiber whose yields switch to nobody has its thread to itself again") {
  struct lone_parker : idle_parker {
    static void park_for(objmon::nanoseconds) { objmon::this_context().interrupt(); }
  } parker;
  objmon::basic_object_monitor<five_looks> monitor;
  context_storage fiber{parker};
  switch_context(&fiber);
  five_looks::asked = 0;
  const objmon::monitor_locker lock{monitor};
  monitor.wait(objmon::interruptible);
  monitor.wait(objmon::interruptible);
  CHECK(five_looks::asked != 0);
}

TEST_CASE("a hold belongs to the storage, and outlives the thread that took it") {
  objmon::object_monitor monitor;
  context_storage fiber;
  on_another_thread([&] {
    switch_context(&fiber);
    monitor.lock();
    switch_context(nullptr);
    CHECK_FALSE(monitor.try_lock());
  });
  switch_context(&fiber);
  CHECK(monitor.try_unlock());
}

TEST_CASE("destroying a storage frees its id, unless it still holds a monitor") {
  const objmon::context_handle thread = objmon::this_context();
  objmon::object_monitor abandoned;
  objmon::context_handle holder;
  {
    context_storage fiber;
    switch_context(&fiber);
    holder = objmon::this_context();
    abandoned.lock();
  }
  CHECK(objmon::this_context() == thread);
  CHECK(holder.status() == objmon::context_status::exited);
  bool inherits = false;
  for (std::uint32_t count = 0; count <= objmon::platform::limits.contexts; ++count) {
    context_storage fiber;
    switch_context(&fiber);
    inherits = inherits || abandoned.held_by_caller();
  }
  CHECK_FALSE(inherits);
}

TEST_CASE("a context that another thread runs can be neither entered nor destroyed") {
  support::failure_log failures;
  const objmon::context_handle thread = objmon::this_context();
  std::optional<context_storage> fiber{std::in_place};
  objmon::context_handle running;
  support::event entered;
  support::event checked;
  std::thread other{[&] {
    switch_context(&*fiber);
    running = objmon::this_context();
    entered.set();
    checked.await();
  }};
  entered.await();
  switch_context(&*fiber);
  CHECK(failures.take_only(failure_cause::runtime_misuse));
  CHECK(objmon::this_context() == thread);
  fiber.reset();
  CHECK(failures.take_only(failure_cause::runtime_misuse));
  CHECK(running.status() == objmon::context_status::running);
  checked.set();
  other.join();
}

TEST_CASE("a thread's own context is adopted once, and stays on its thread") {
  support::failure_log failures;
  idle_parker parker;
  context_storage own{objmon::adopt_thread, parker};
  CHECK(failures.empty());
  const context_storage again{objmon::adopt_thread, parker};
  CHECK(failures.take_only(failure_cause::runtime_misuse));
  on_another_thread([&] { switch_context(&own); });
  CHECK(failures.take_only(failure_cause::runtime_misuse));
}

TEST_CASE("a fiber that forks takes its thread and its siblings along") {
  const objmon::context_handle thread = objmon::this_context();
  context_storage sibling;
  switch_context(&sibling);
  const objmon::context_handle suspended = objmon::this_context();
  context_storage forking;
  switch_context(&forking);
  const support::child_result child = support::in_child_process([&] {
    for (const objmon::context_handle& each : {thread, suspended, objmon::this_context()}) {
      support::expect(each.status() == objmon::context_status::running);
    }
  });
  CHECK_MESSAGE(child.succeeded(), child);
}

TEST_CASE("a fiber that was waiting at a fork is reported when the child resumes it") {
  bool has_handler = false;
  SUBCASE("by default the child aborts") {}
  SUBCASE("if the handler returns, it stays parked past its timeout") {
    has_handler = true;
  }
  const support::child_result parent = support::in_child_process([has_handler] {
    if (has_handler) {
      objmon::set_failure_handler(
          [](const objmon::failure& what) { std::fputs(what.message, stderr); });
    }
    objmon::object_monitor monitor;
    forking_parker parker;
    context_storage fiber{parker};
    parker.blocked = &fiber;
    switch_context(&fiber);
    monitor.lock();
    while (parker.child < 0) {
      monitor.wait_for(std::chrono::milliseconds{1});
    }
    monitor.unlock();
    int status = -1;
    support::expect(parker.child > 0 && waitpid(parker.child, &status, 0) > 0);
    support::expect(has_handler ? status == 0 : WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
  });
  CHECK_MESSAGE((parent.succeeded() && parent.printed("blocked on a monitor at a fork")), parent);
}

TEST_CASE("a stop that blocks the thread of a suspended mutator fiber says so") {
  const support::child_result child = support::in_child_process([] {
    context_storage fiber;
    switch_context(&fiber);
    const objmon::mutator_scope mutator;
    switch_context(nullptr);
    const objmon::stop_the_world stop;
  });
  CHECK_MESSAGE(child.aborted_with("a suspended mutator fiber cannot stop"), child);
}
