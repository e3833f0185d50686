// A preemptive scheduler: fixed priorities, turns among equals, and priority inheritance.
#include "kernel.hpp"

#include <cstdint>

#include <objmon/arch/cortex_m.hpp>

#include "board.hpp"
#include "processor.hpp"
#include "tasks.hpp"

using objmon::nanoseconds;
using objmon::arch::masked_interrupts;
using objmon::arch::relaxed;
using processor::request_switch;

struct kernel::task {
  std::uint32_t* saved_stack = nullptr;
  void (*work)() = nullptr;  ///< Null while the place is free.
  int priority = 0;
  std::uint64_t last_turn = 0;
  nanoseconds blocked_until = 0;
  const objmon::kernel_word* wanted = nullptr;  ///< The mutex that it is blocked on.
  void* local = nullptr;
};

namespace {

using task = kernel::task;

constexpr int task_count = tasks::most + 2;
constexpr int stack_words = 384;

task all_tasks[task_count];
alignas(8) std::uint32_t stacks[task_count][stack_words];
task& idle_task = all_tasks[0];
task& first_task = all_tasks[1];

task* current = nullptr;
nanoseconds clock_reading = 0;
void (*tick_hook)() = nullptr;

/// Who runs on a task's behalf: itself, or whoever holds what it wants. That is the inheritance.
task* proxy_of(task* each) {
  // A longer chain is a deadlock.
  for (int link = 0; link < task_count && each->work != nullptr; ++link) {
    if (each->blocked_until <= clock_reading) {
      return each;
    }
    if (each->wanted == nullptr) {
      break;
    }
    const std::uint32_t holder = each->wanted->load(relaxed);
    if (holder == 0) {
      return each;
    }
    each = reinterpret_cast<task*>(holder);
  }
  return nullptr;
}

bool goes_before(const task& one, const task& other) {
  return one.priority != other.priority ? one.priority > other.priority
                                        : one.last_turn < other.last_turn;
}

task* choose() {
  static std::uint64_t turns = 0;
  task* best = &idle_task;
  for (task& each : all_tasks) {
    if (goes_before(each, *best) && proxy_of(&each) != nullptr) {
      best = &each;
    }
  }
  best->last_turn = ++turns;
  return proxy_of(best);
}

[[noreturn]] void run_task() {
  current->work();
  current->work = nullptr;
  for (;;) {
    kernel::yield();
  }
}

void prepare(task& fresh, int priority, void (*work)()) {
  std::uint32_t* frame = processor::first_frame(stacks[&fresh - all_tasks] + stack_words, run_task);
  // The place keeps its `local`, so that tasks which follow each other share one context.
  fresh = {frame, work, priority, 0, 0, nullptr, fresh.local};
}

void idle() {
  for (;;) {
    asm volatile("wfi");
  }
}

}  // namespace

extern "C" [[gnu::used]] std::uint32_t* switch_stacks(std::uint32_t* saved) {
  const masked_interrupts masked;
  if (current != nullptr) {
    current->saved_stack = saved;
  }
  current = choose();
  return current->saved_stack;
}

extern "C" void on_tick() {
  clock_reading += kernel::limits.clock_step;
  if (tick_hook != nullptr) {
    tick_hook();
  }
  request_switch();
}

extern "C" void start_kernel() {
  prepare(idle_task, 0, idle);
  prepare(first_task, 4, firmware_main);
  processor::start_switching(tasks::ticks_per_second);
}

task& kernel::running() {
  return *current;
}

void*& kernel::local(task& owner) {
  return owner.local;
}

void kernel::block_running_until(nanoseconds at) {
  current->blocked_until = at;
  request_switch();
}

void kernel::wake(task& sleeper) {
  sleeper.blocked_until = 0;
  if (sleeper.priority > current->priority) {
    request_switch();
  }
}

nanoseconds kernel::now() {
  const masked_interrupts masked;
  return clock_reading;
}

void kernel::yield() {
  request_switch();
  objmon::arch::cortex_m::take_pending_interrupts();
}

int kernel::priority() {
  return current->priority;
}

objmon::kernel_verdict kernel::inheritor::lock_until(objmon::kernel_word& word, nanoseconds at) {
  for (;; objmon::arch::cortex_m::take_pending_interrupts()) {
    const masked_interrupts masked;
    current->wanted = nullptr;
    current->blocked_until = 0;
    if (word.load(relaxed) == 0) {
      word.store(reinterpret_cast<std::uint32_t>(current), relaxed);
      return objmon::kernel_verdict::acquired;
    }
    if (at <= clock_reading) {
      return objmon::kernel_verdict::busy;
    }
    objmon::ports::require_unmasked<kernel>(masked);
    current->wanted = &word;
    block_running_until(at);
  }
}

bool kernel::inheritor::is_holder(std::uint32_t value) {
  return value == reinterpret_cast<std::uint32_t>(current);
}

void kernel::inheritor::unlock(objmon::kernel_word& word) {
  const masked_interrupts masked;
  word.store(0, relaxed);
  for (const task& each : all_tasks) {
    if (each.wanted == &word) {
      request_switch();
    }
  }
}

void tasks::start(int priority, void (*work)()) {
  const masked_interrupts masked;
  for (task& each : all_tasks) {
    if (each.work == nullptr) {
      prepare(each, priority, work);
      request_switch();
      return;
    }
  }
  board::print("too many tasks\n");
  board::exit(false);
}

void tasks::join_all() {
  for (const task* each = &first_task + 1; each != all_tasks + task_count; ++each) {
    while (each->work != nullptr) {
      sleep_for(1);
    }
  }
}

void tasks::sleep_for(std::uint32_t ticks) {
  {
    const masked_interrupts masked;
    kernel::block_running_until(clock_reading + ticks * kernel::limits.clock_step);
  }
  objmon::arch::cortex_m::take_pending_interrupts();
}

void tasks::on_each_tick(void (*hook)()) {
  const masked_interrupts masked;
  tick_hook = hook;
}
