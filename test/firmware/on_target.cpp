// Monitors on a microcontroller, under any kernel that has the example's tasks.hpp. The scenario
// `everything` must succeed, and each of the others must abort.
#include <chrono>
#include <cstdint>
#include <type_traits>

#include <objmon/arch/cortex_m.hpp>
#include <objmon/c/definitions.hpp>
#include <objmon/objmon.hpp>

#include "board.hpp"
#include "c/harness.h"
#include "firmware/checks.hpp"
#include "ports/suite.hpp"
#include "tasks.hpp"

namespace {

using namespace objmon;
using namespace std::chrono_literals;

using plain_priority = basic_object_monitor<queue::priority>;
using barging = basic_object_monitor<queue::barging>;
using biased = basic_object_monitor<bias::earned<2>, queue::barging>;

static_assert(sizeof(object_monitor) == 4);
static_assert(object_monitor::policies::inherits && mutex::policies::inherits);
static_assert(std::is_same_v<barging::policies::spin, spin::none> && !barging::policies::biases);
static_assert(biased::policies::biases && !biased::policies::inherits);
static_assert(!valid_policies<spin::fixed<10>> && valid_policies<spin::fixed<10>, queue::priority>);
static_assert(!valid_policies<bias::earned<>> && !valid_policies<inflate::always>);

void busy(std::uint32_t steps) {
  for (; steps != 0; --steps) {
    arch::cpu::pause();
  }
}

/// Runs it once in the timer's handler.
void in_handler(void (*work)()) {
  static void (*volatile pending)() = nullptr;
  pending = work;
  tasks::on_each_tick([] {
    pending();
    tasks::on_each_tick(nullptr);
    pending = nullptr;
  });
  await([] { return pending == nullptr; });
}

struct port_harness {
  static void expect(bool holds, const char* expectation) {
    if (!holds) {
      board::print(expectation);
      board::exit(false);
    }
  }

  static void concurrently(void (*first)(), void (*second)()) {
    static void (*works[2])();
    works[0] = first;
    works[1] = second;
    // Only a task that has a context ever sleeps.
    tasks::start(1, [] { (void)this_context(), works[0](); });
    tasks::start(1, [] { (void)this_context(), works[1](); });
    tasks::join_all();
  }
};

/// The handler's additions land at every point of the task's loop.
void atomics_survive_interrupts() {
  static arch::atomic<std::uint32_t> sum{0};
  static arch::atomic<std::uint32_t> by_handler{0};
  tasks::on_each_tick([] {
    sum.fetch_add(1, arch::relaxed);
    by_handler.fetch_add(1, arch::relaxed);
  });
  std::uint32_t by_task = 0;
  for (; by_handler.load(arch::relaxed) < 500; ++by_task) {
    std::uint32_t seen = sum.load(arch::relaxed);
    while (!sum.compare_exchange_strong(seen, seen + 3, arch::acq_rel, arch::relaxed)) {
    }
    sum.fetch_sub(2, arch::relaxed);
    busy(by_task % 3);
  }
  tasks::on_each_tick(nullptr);
  expect(sum.exchange(0, arch::relaxed) == by_task + by_handler.load(arch::relaxed));
}

template <class Monitor>
void excludes_under_preemption() {
  constexpr std::uint32_t rounds = 1500;
  static Monitor monitor;
  static std::uint32_t count = 0;
  static bool was_contended = false;
  const auto work = [] {
    for (std::uint32_t round = 0; round < rounds; ++round) {
      while (round % 4 == 0 && !monitor.try_lock_for(100us)) {
      }
      const monitor_locker lock{monitor};
      const std::uint32_t before = count;
      busy(round % 61);
      count = before + 1;
      was_contended = was_contended || monitor.queued().entrants != 0;
      if (round % 4 == 0) {
        monitor.unlock();
      }
    }
  };
  for (int index = 0; index < tasks::most; ++index) {
    tasks::start(1, work);
  }
  tasks::join_all();
  expect(count == rounds * tasks::most && was_contended && !monitor.in_use());
}

/// No wait has a timeout, so one lost wake-up stops the ring.
template <class Monitor>
void passes_turns_around() {
  constexpr int turns = 900;
  static Monitor monitor;
  static condition changed;
  static int turn = 0;
  static int seats = 0;
  const auto play = [] {
    monitor_locker outer{monitor};
    const monitor_locker inner{monitor};
    for (int mine = seats++; mine < turns; mine += 3) {
      const auto is_mine = [mine] { return turn == mine; };
      mine % 2 == 0 ? outer.wait(is_mine) : changed.wait(outer, is_mine);
      busy(static_cast<std::uint32_t>(mine) % 53);
      ++turn;
      outer.notify_all();
      changed.notify_all();
    }
  };
  tasks::start(1, play);
  tasks::start(1, play);
  tasks::start(2, play);
  await([] { return turn == turns; });
  tasks::join_all();
  expect(!monitor.in_use());
}

/// Since SysTick last wrapped.
std::uint32_t cycles_in_tick() {
  const auto* reload = reinterpret_cast<const volatile std::uint32_t*>(0xE000'E014);
  const auto* remaining = reinterpret_cast<const volatile std::uint32_t*>(0xE000'E018);
  return *reload - *remaining;
}

/// It starts late in a tick, where a clock of whole ticks is furthest behind.
template <class Monitor>
void times_out_no_sooner_than_asked() {
  constexpr std::uint32_t cycles_per_tick = board::cycles_per_second / tasks::ticks_per_second;
  const auto cycles = [] {
    const auto ticks = static_cast<std::uint64_t>(platform::now() / platform::limits.clock_step);
    return ticks * cycles_per_tick + cycles_in_tick();
  };
  Monitor monitor;
  monitor_locker lock{monitor};
  tasks::sleep_for(1);
  while (cycles_in_tick() < cycles_per_tick / 2) {
  }
  const std::uint64_t start = cycles();
  expect(lock.wait_for(1ms) == wait_status::timeout);
  expect(cycles() - start >= board::cycles_per_second / 1000);
}

/// Whether an urgent task gets a lock that a lowly one holds, while a middling one hogs the core.
template <class Monitor>
bool overtakes_the_hog() {
  static Monitor monitor;
  static volatile bool hogging = false;
  static volatile bool overtook = false;
  tasks::start(1, [] {
    const monitor_locker lock{monitor};
    while (monitor.queued().entrants == 0) {
    }
  });
  await([] { return monitor.in_use(); });
  tasks::start(2, [] {
    hogging = true;
    tasks::start(3, [] {
      const monitor_locker lock{monitor};
      overtook = hogging;
    });
    for (const nanoseconds end = platform::now() + 20 * millisecond; platform::now() < end;) {
    }
    hogging = false;
  });
  tasks::join_all();
  return overtook;
}

template <class Monitor>
void handlers_wake_waiters() {
  static Monitor monitor;
  static condition ready;
  static context_handle waiter;
  waiter = this_context();
  monitor.lock();
  in_handler([] { waiter.interrupt(); });
  expect(monitor.wait(interruptible) == wait_status::interrupted);
  monitor.unlock();

  tasks::start(1, [] {
    monitor_locker lock{monitor};
    waiter = this_context();
    expect(ready.wait(lock, interruptible) == wait_status::notified);
    expect(ready.wait(lock, interruptible) == wait_status::interrupted);
  });
  await([] { return monitor.queued().waiters == 1; });
  in_handler([] { ready.notify_one(); });
  await([] { return monitor.queued().waiters == 1; });
  in_handler([] { waiter.interrupt(); });
  tasks::join_all();
}

/// The handler interrupts the owner, and must not pass for it.
template <class Monitor>
void reports_misuse_by_handlers() {
  static Monitor monitor;
  static failure_cause last;
  static volatile bool done = false;
  set_failure_handler([](const failure& what) { last = what.cause; });
  monitor.lock();
  tasks::on_each_tick([] {
    expect(!monitor.held_by_caller());
    monitor.unlock();
    expect(last == failure_cause::unlock_by_non_owner);
    monitor.notify_one();
    expect(last == failure_cause::notify_by_non_owner);
    monitor.wait();
    expect(last == failure_cause::wait_by_non_owner);
    done = true;
  });
  while (!done) {
  }
  tasks::on_each_tick(nullptr);
  set_failure_handler(nullptr);
  expect(monitor.try_unlock() && !monitor.in_use());
}

/// The two kinds of monitor keep their waiters in different places.
template <class First, class Second>
void reports_a_mismatched_condition() {
  static First first;
  static condition shared;
  static bool was_reported = false;
  tasks::start(1, [] {
    monitor_locker lock{first};
    shared.wait(lock);
  });
  await([] { return first.queued().waiters == 1; });
  set_failure_handler(
      [](const failure& what) { was_reported = what.cause == failure_cause::condition_mismatch; });
  Second other;
  other.lock();
  expect(shared.wait_for(other, 1s) == wait_status::timeout && was_reported);
  expect(other.try_unlock());
  set_failure_handler(nullptr);
  shared.notify_one();
  tasks::join_all();
}

void notifies_the_most_urgent_first() {
  static object_monitor monitor;
  static int order = 0;
  std::uint32_t waiters = 0;
  for (const int priority : {1, 3, 2}) {
    tasks::start(priority, [] {
      monitor_locker lock{monitor};
      lock.wait();
      order = order * 10 + platform::priority();
    });
    ++waiters;
    await([waiters] { return monitor.queued().waiters == waiters; });
  }
  expect(monitor.inflated_by() == inflation_cause::wait);
  while (waiters != 0) {
    monitor.lock();
    monitor.notify_one();
    monitor.unlock();
    --waiters;
    await([] { return monitor.queued().entrants == 0; });
    tasks::sleep_for(1);
    expect(monitor.queued().waiters == waiters);
  }
  tasks::join_all();
  expect(order == 321);
}

template <class Monitor>
void check() {
  excludes_under_preemption<Monitor>();
  passes_turns_around<Monitor>();
  times_out_no_sooner_than_asked<Monitor>();
  handlers_wake_waiters<Monitor>();
  reports_misuse_by_handlers<Monitor>();
}

}  // namespace

extern "C" void c_test_failed(int line) {
  board::print("calls.c: this expectation does not hold: line ");
  board::print(static_cast<std::uint32_t>(line));
  board::exit(false);
}

extern "C" void c_test_concurrently(void (*one)(), void (*other)()) {
  port_harness::concurrently(one, other);
}

void firmware_main() {
  scenario();
  board::exit(true);
}

extern "C" void everything() {
  port_suite::tests<port_harness>::run();
  atomics_survive_interrupts();
  check<object_monitor>();
  check<plain_priority>();
  check<barging>();
  check<biased>();
  reports_a_mismatched_condition<object_monitor, object_monitor>();
  reports_a_mismatched_condition<object_monitor, plain_priority>();
  reports_a_mismatched_condition<plain_priority, object_monitor>();
  notifies_the_most_urgent_first();
  expect(overtakes_the_hog<object_monitor>());
  expect(!overtakes_the_hog<plain_priority>());
  c_test_monitors_and_conditions();
  c_test_lack_of_shared_mutexes();
}

extern "C" void lock_in_handler() {
  static object_monitor monitor;
  monitor.lock();
  in_handler([] { (void)monitor.try_lock(); });
}

extern "C" void hold_too_many() {
  object_monitor monitors[platform::limits.spilled_holds + 1];
  for (object_monitor& each : monitors) {
    each.lock();
  }
}

extern "C" void block_while_masked() {
  object_monitor monitor;
  monitor_locker lock{monitor};
  const arch::masked_interrupts masked;
  lock.wait();
}
