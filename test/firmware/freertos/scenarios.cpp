// What only FreeRTOS has: start-up, deletion, and inheritance beside the kernel's own mutexes. The
// scenarios `everything` and `sweeps` must succeed, and each of the others must abort.
#include <chrono>
#include <cstdint>

#include <objmon/objmon.hpp>

#include "board.hpp"
#include "firmware/checks.hpp"
#include "tasks.hpp"

extern "C" void start_up_keeps_a_hold();
extern "C" void start_up_waits();

namespace {

using namespace objmon;
using namespace std::chrono_literals;

constexpr bool has_pool = ports::freertos::has_pool<test_config>;
constexpr UBaseType_t top_priority = configMAX_PRIORITIES - 1;

object_monitor monitor;
object_monitor other_monitor;
volatile int stage = 0;
context_handle latest;

void await_stage(int wanted) {
  await([wanted] { return stage >= wanted; });
}

void await_entrants(std::uint32_t count) {
  await([count] { return monitor.queued().entrants == count; });
  // An entrant is counted a moment before it blocks.
  tasks::sleep_for(2);
}

void pass_through() {
  const mutex_locker lock{monitor};
}

void hold_until_stage_one() {
  const mutex_locker lock{monitor};
  await_stage(1);
}

TaskHandle_t start_holder(void (*work)() = hold_until_stage_one) {
  stage = 0;
  TaskHandle_t holder = tasks::create(1, work);
  await([] { return monitor.in_use(); });
  return holder;
}

int start_up_locks = 0;

void lock_during_start_up() {
  monitor_locker outer{monitor};
  expect(monitor.try_lock() && monitor.held_by_caller());
  monitor.unlock();
  const mutex_locker inner{other_monitor};
  outer.notify_all();
  ++start_up_locks;
}

// No task exists yet.
[[maybe_unused]] const bool constructed = (lock_during_start_up(), true);

void start_up_has_locked() {
  expect(start_up_locks == 2 && !monitor.in_use() && !monitor.held_by_caller());
}

void holder_inherits_until_it_unlocks() {
  TaskHandle_t holder = start_holder();
  tasks::start(2, pass_through);
  await_entrants(1);
  expect(uxTaskPriorityGet(holder) == 2);
  tasks::start(3, pass_through);
  await_entrants(2);
  expect(uxTaskPriorityGet(holder) == 3);

  expect(!monitor.try_lock() && !monitor.try_lock_for(1ms));
  expect(uxTaskPriorityGet(holder) == 3);

  // What it inherits outlasts a change to its own priority, and then that takes effect.
  vTaskPrioritySet(holder, 2);
  expect(uxTaskPriorityGet(holder) == 3);
  stage = 1;
  await([] { return !monitor.in_use(); });
  expect(uxTaskPriorityGet(holder) == 2);
  tasks::join_all();
}

void timeout_withdraws_priority() {
  TaskHandle_t holder = start_holder();
  expect(!monitor.try_lock_for(1ms));
  expect(uxTaskPriorityGet(holder) == 1);
  stage = 1;
  tasks::join_all();
}

SemaphoreHandle_t kernel_mutex = nullptr;

void pass_through_kernel_mutex() {
  xSemaphoreTake(kernel_mutex, portMAX_DELAY);
  xSemaphoreGive(kernel_mutex);
}

/// Releasing either kind of lock must not end what the holder inherits through the other.
void nests_with_kernel_mutexes() {
  static StaticSemaphore_t storage;
  kernel_mutex = xSemaphoreCreateMutexStatic(&storage);

  start_holder([] {
    const mutex_locker lock{monitor};
    await_entrants(1);
    pass_through_kernel_mutex();
    expect(uxTaskPriorityGet(nullptr) == 3);
  });
  tasks::start(3, pass_through);
  tasks::join_all();

  start_holder([] {
    xSemaphoreTake(kernel_mutex, portMAX_DELAY);
    monitor.lock();
    await([] { return uxTaskPriorityGet(nullptr) == 2; });
    tasks::start(3, pass_through);
    await_entrants(1);
    monitor.unlock();
    expect(uxTaskPriorityGet(nullptr) >= 2);
    xSemaphoreGive(kernel_mutex);
    expect(uxTaskPriorityGet(nullptr) == 1);
  });
  tasks::start(2, pass_through_kernel_mutex);
  tasks::join_all();
}

void most_urgent_entrant_goes_first() {
  static UBaseType_t order = 0;
  monitor.lock();
  std::uint32_t entrants = 0;
  for (const int priority : {1, 3, 2}) {
    tasks::start(priority, [] {
      const mutex_locker lock{monitor};
      order = order * 10 + uxTaskPriorityGet(nullptr);
    });
    await_entrants(++entrants);
  }
  monitor.unlock();
  tasks::join_all();
  expect(order == 321);
}

void suspended_entrant_holds_nobody_up() {
  monitor.lock();
  TaskHandle_t urgent = tasks::create(3, pass_through);
  tasks::start(1, pass_through);
  await_entrants(2);
  vTaskSuspend(urgent);
  monitor.unlock();
  await([] { return monitor.queued().entrants == 1; });
  vTaskResume(urgent);
  tasks::join_all();
}

/// What a holder inherits does not count once it waits.
[[maybe_unused]] void waiters_are_chosen_by_their_own_priority() {
  static UBaseType_t chosen = 0;
  static constexpr auto wait = [] {
    monitor.wait();
    chosen = chosen == 0 ? uxTaskPriorityGet(nullptr) : chosen;
    monitor.notify_one();
    monitor.unlock();
  };
  tasks::start(2, [] {
    monitor.lock();
    wait();
  });
  await([] { return monitor.queued().waiters == 1; });
  tasks::start(1, [] {
    monitor.lock();
    stage = 2;
    await([] { return uxTaskPriorityGet(nullptr) == top_priority; });
    wait();
  });
  await_stage(2);
  monitor.lock();
  monitor.notify_one();
  monitor.unlock();
  tasks::join_all();
  expect(chosen == 2);
}

/// Like a real-time clock on a bus that others use.
struct locking_clock {
  using duration = std::chrono::nanoseconds;
  using time_point = std::chrono::time_point<locking_clock, duration>;
  static constexpr bool is_steady = true;

  static time_point now() {
    const mutex_locker lock{other_monitor};
    return time_point{duration{platform::now()}};
  }
};

/// The wake-up comes while the waiter is blocked in its clock.
void wait_may_use_a_clock_that_locks(void (*wake)(), wait_status ending) {
  static volatile wait_status status{};
  other_monitor.lock();
  tasks::start(1, [] {
    latest = this_context();
    monitor_locker lock{monitor};
    status = lock.wait_until(interruptible, locking_clock::time_point{1000h});
  });
  await([] { return other_monitor.queued().entrants == 1; });
  tasks::sleep_for(2);
  wake();
  other_monitor.unlock();
  await([] { return !monitor.in_use(); });
  tasks::join_all();
  expect(status == ending);
}

void notify() {
  monitor_locker lock{monitor};
  lock.notify_one();
}

failure_cause last_failure{};

void remember_failures() {
  last_failure = failure_cause::corrupt_word;
  set_failure_handler([](const failure& what) { last_failure = what.cause; });
}

void limits_and_misuse_are_reported() {
  remember_failures();
  monitor.unlock();
  expect(last_failure == failure_cause::unlock_by_non_owner);

  objmon::mutex plain;
  expect(plain.try_lock() && !plain.try_lock());
  expect(last_failure == failure_cause::forbidden_recursion);
  assert_no_locks_held();
  expect(last_failure == failure_cause::runtime_misuse);
  plain.unlock();

  remember_failures();
  std::uint32_t levels = 0;
  while (monitor.try_lock()) {
    ++levels;
  }
  expect(levels == platform::limits.depth && last_failure == failure_cause::depth_limit);
  expect(monitor.wait_for(0ms) == wait_status::timeout);
  while (monitor.try_unlock()) {
    --levels;
  }
  expect(levels == 0);
  set_failure_handler(nullptr);
  assert_no_locks_held();
}

void holds_need_no_table() {
  object_monitor many[has_pool ? platform::limits.spilled_holds : 40];
  for (object_monitor& each : many) {
    each.lock();
  }
  for (object_monitor& each : many) {
    expect(each.try_unlock());
  }
}

void unlock_tests_predicates() {
  stage = 0;
  tasks::start(1, [] { const monitor_locker lock{monitor, when([] { return stage == 1; })}; });
  await([] { return monitor.queued().waiters == 1; });
  monitor.lock();
  stage = 1;
  monitor.unlock();
  await([] { return !monitor.in_use(); });
  tasks::join_all();
}

void post_before_the_first_sleep_is_kept() {
  platform::semaphore fresh;
  const nanoseconds end = platform::now() + second;
  fresh.post();
  fresh.wait_until(end);
  expect(platform::now() < end);
}

/// The check of ranks keeps a list for each task, for which no arena has to be sized.
void every_task_has_room_for_ranks() {
  static basic_object_monitor<rank<1>> ranked_monitor;
  const auto pass = [] { const mutex_locker lock{ranked_monitor, assume_no_locks}; };
  for (int index = 0; index < tasks::most; ++index) {
    tasks::start(1, pass);
  }
  pass();
  tasks::join_all();
}

/// A sleep is never longer than was asked, rounded up, and never much shorter.
void long_sleeps_are_converted() {
  using clock = ports::freertos::clock<test_config>;
  for (const nanoseconds ticks : {1'000, 42'000, 43'000, 36'000'000, 2'000'000'000}) {
    const nanoseconds slept = clock::ticks_until(clock::now() + ticks * clock::tick);
    expect(slept <= ticks && slept >= ticks - ticks / 100);
  }
  expect(clock::ticks_until(forever - 1) < portMAX_DELAY);
}

[[maybe_unused]] void contexts_are_reused() {
  for (int generation = 0; generation < 4 * tasks::most; ++generation) {
    tasks::start(1, [] {
      const context_handle predecessor = latest;
      latest = this_context();
      predecessor.interrupt();
      monitor_locker lock{monitor};
      expect(lock.wait_for(interruptible, 200us) == wait_status::timeout);
      latest.interrupt();
    });
    tasks::join_all();
    expect(latest.status() == context_status::exited);
  }
}

// In the sweeps, the timer's interrupt comes one instruction later in each round.

/// examples/firmware/run gives each instruction 16 ns.
constexpr std::uint32_t instructions_per_tick = second / 16 / tasks::ticks_per_second;

void spend_instructions([[maybe_unused]] std::uint32_t count) {
#ifdef __thumb__
  asm volatile(R"(
    .syntax unified
    lsrs %0, #1
    bcc  1f
    nop
 1: subs %0, #1
    bcs  1b
  )"
               : "+l"(count)::"cc");
#endif
}

/// Starts `work` at the lowest priority, and calls `preempt` at the tick. It ends once the work is
/// done by then, or has had that many instructions.
void sweep(void (*work)(), void (*preempt)(TaskHandle_t worker), std::uint32_t most = UINT32_MAX) {
  static void (*swept)() = nullptr;
  static std::uint32_t delay = 0;
  static volatile bool is_done = false;
  swept = work;
  bool was_done = false;
  for (std::uint32_t lead = 0; !was_done && lead < most; ++lead) {
    const std::uint32_t ticks = lead / instructions_per_tick + 1;
    delay = ticks * instructions_per_tick - lead;
    is_done = false;
    tasks::sleep_for(1);
    TaskHandle_t worker = tasks::create(1, [] {
      spend_instructions(delay);
      swept();
      is_done = true;
    });
    tasks::sleep_for(ticks);
    was_done = is_done;
    preempt(worker);
    tasks::join_all();
  }
}

volatile bool is_inside = false;
volatile bool top_task_wants_in = false;

void be_alone_inside(void (*work)() = [] { spend_instructions(2); }) {
  expect(!is_inside);
  is_inside = true;
  work();
  is_inside = false;
}

/// A first lock, re-entry, a blocked entrant, a wait and a notification.
void use_every_path() {
  stage = 0;
  {
    monitor_locker outer{monitor};
    monitor.lock();
    be_alone_inside();
    tasks::start(2, [] {
      monitor_locker lock{monitor};
      be_alone_inside();
      stage = 1;
      lock.notify_one();
    });
    monitor.unlock();
    outer.wait([] { return stage == 1; });
    be_alone_inside();
  }
  expect(uxTaskPriorityGet(nullptr) == 1);
}

void survives_preemption_everywhere() {
  sweep(use_every_path, [](TaskHandle_t) {
    // This task runs only if the holder has failed to inherit.
    tasks::start(3, [] { expect(!top_task_wants_in); });
    top_task_wants_in = true;
    monitor.lock();
    top_task_wants_in = false;
    // The others go on from where they were preempted, and must find the monitor held.
    be_alone_inside([] { tasks::sleep_for(1); });
    monitor.unlock();
    expect(uxTaskPriorityGet(nullptr) == top_priority);
  });
  expect(!monitor.in_use());
}

/// The unlock comes at every point of an entrant's way to sleep, and of its way out after a
/// timeout.
void survives_unlock_everywhere() {
  monitor.lock();
  sweep(
      [] {
        if (monitor.try_lock_for(1ns)) {
          be_alone_inside();
          monitor.unlock();
        }
      },
      [](TaskHandle_t) {
        monitor.unlock();
        tasks::join_all();
        expect(monitor.try_lock());
      });
  monitor.unlock();
}

/// The wait has no timeout, so a lost wake-up would keep `join_all` from returning.
[[maybe_unused]] void survives_interrupt_everywhere() {
  static context_handle waiter;
  static bool was_waiting = false;
  const auto wait = [] {
    waiter = this_context();
    monitor_locker lock{monitor};
    expect(lock.wait(interruptible) == wait_status::interrupted);
  };
  const auto interrupt = [](TaskHandle_t) {
    was_waiting = monitor.queued().waiters == 1;
    await([] { return waiter.status() != context_status::exited; });
    waiter.interrupt();
  };
  sweep(wait, interrupt, instructions_per_tick / 2);
  expect(was_waiting);
}

[[maybe_unused]] void survives_deletion_while_attaching() {
  sweep([] { (void)this_context(); }, tasks::destroy);
}

/// A deletion is reported if the port counts a hold. So it must count one whenever the word shows
/// any, even for a monitor whose word the port does not keep.
[[maybe_unused]] void counts_every_hold_for_deletion() {
  static basic_object_monitor<queue::priority> plain;
  static bool was_held = false;
  const auto pass = [] { const mutex_locker lock{plain}; };
  sweep(pass, [](TaskHandle_t worker) {
    if (plain.in_use()) {
      was_held = true;
      const auto& record = *ports::freertos::task_table<test_config>::of(worker);
      const auto& context = *static_cast<const detail::context*>(record.context);
      expect(record.holds != 0 || context.thin_holds.held() != 0);
    }
  });
  expect(was_held);
}

}  // namespace

void before_scheduler() {
  lock_during_start_up();
  if (void (*volatile chosen)() = scenario;
      chosen == start_up_keeps_a_hold || chosen == start_up_waits) {
    chosen();
  }
}

void firmware_main() {
  pass_through();
  scenario();
  board::exit(true);
}

extern "C" void everything() {
  start_up_has_locked();
  holder_inherits_until_it_unlocks();
  timeout_withdraws_priority();
  nests_with_kernel_mutexes();
  most_urgent_entrant_goes_first();
  suspended_entrant_holds_nobody_up();
#if tskKERNEL_VERSION_MAJOR >= 11
  waiters_are_chosen_by_their_own_priority();
#endif
  wait_may_use_a_clock_that_locks(notify, wait_status::notified);
  wait_may_use_a_clock_that_locks([] { latest.interrupt(); }, wait_status::interrupted);
  limits_and_misuse_are_reported();
  holds_need_no_table();
  unlock_tests_predicates();
  post_before_the_first_sleep_is_kept();
  every_task_has_room_for_ranks();
  long_sleeps_are_converted();
#ifndef WITHOUT_HOOKS
  contexts_are_reused();
#endif
}

extern "C" void sweeps() {
  survives_preemption_everywhere();
  survives_unlock_everywhere();
#ifndef WITHOUT_HOOKS
  survives_interrupt_everywhere();
  survives_deletion_while_attaching();
  counts_every_hold_for_deletion();
#endif
}

extern "C" void delete_holder() {
  tasks::destroy(start_holder());
}

extern "C" void delete_entrant() {
  monitor.lock();
  TaskHandle_t entrant = tasks::create(1, pass_through);
  await_entrants(1);
  tasks::destroy(entrant);
}

extern "C" void delete_waiter() {
  TaskHandle_t waiter = tasks::create(1, [] {
    monitor_locker lock{monitor};
    lock.wait();
  });
  await([] { return monitor.queued().waiters == 1; });
  tasks::sleep_for(2);
  tasks::destroy(waiter);
}

extern "C" void start_up_keeps_a_hold() {
  other_monitor.lock();
}

extern "C" void start_up_waits() {
  monitor_locker lock{monitor};
  lock.wait();
}

extern "C" void empty_the_pool() {
  start_holder();
  holds_need_no_table();
}

extern "C" void break_rank_order() {
  basic_object_monitor<rank<1>> low;
  basic_object_monitor<rank<2>> high;
  const mutex_locker outer{low, assume_no_locks};
  const mutex_locker inner{high, assume_no_locks};
}
