// Not FreeRTOS: a small preemptive kernel with its API, for one Cortex-M core. It also refuses
// calls that would break that kernel, such as one that ends a handler's critical section.
// clang-format off: the other headers need this one first
#include <FreeRTOS.h>
// clang-format on
#include <semphr.h>
#include <task.h>

#include <algorithm>
#include <cstdint>
#include <iterator>

#include <objmon/arch/cortex_m.hpp>

#include "board.hpp"
#include "processor.hpp"

using objmon::arch::cortex_m;
using objmon::arch::masked_interrupts;

namespace {

TaskHandle_t all_tasks[8];
TaskHandle_t current = nullptr;
TickType_t tick_count = configINITIAL_TICK_COUNT;
std::uint32_t turns = 0;
bool has_started = false;
int suspensions = 0;
int task_sections = 0;
int handler_sections = 0;

void require(bool holds, const char* rule) {
  if (!holds) {
    board::print(rule);
    board::exit(false);
  }
}

void require_critical_section() {
  require(task_sections + handler_sections > 0, "stand-in: this call needs a critical section\n");
}

/// For a scope.
struct task_section {
  task_section() { taskENTER_CRITICAL(); }
  task_section(const task_section&) = delete;
  task_section& operator=(const task_section&) = delete;
  ~task_section() { taskEXIT_CRITICAL(); }
};

StaticTask_t& named_or_current(TaskHandle_t task) {
  task = task != nullptr ? task : current;
  require(task != nullptr && std::ranges::count(all_tasks, task) == 1, "stand-in: no such task\n");
  return *task;
}

/// The most urgent task that passes the test, and of equals the one that ran longest ago.
template <class Test>
TaskHandle_t first_that(Test test) {
  TaskHandle_t best = nullptr;
  for (TaskHandle_t each : all_tasks) {
    if (each != nullptr && !each->is_suspended && test(*each) &&
        (best == nullptr || each->priority > best->priority ||
         (each->priority == best->priority && each->last_turn < best->last_turn))) {
      best = each;
    }
  }
  return best;
}

TaskHandle_t first_awaiting(const void* object) {
  return first_that([object](const StaticTask_t& each) { return each.awaited == object; });
}

void preempt_if_outranked() {
  if (has_started && first_awaiting(nullptr)->priority > current->priority) {
    processor::request_switch();
  }
}

void wake_first_awaiting(const void* object, BaseType_t* outranks) {
  if (TaskHandle_t woken = first_awaiting(object)) {
    woken->awaited = nullptr;
    *outranks = woken->priority > current->priority ? pdTRUE : *outranks;
  }
}

/// In a task's outermost critical section, which it leaves meanwhile. Counts `ticks` down.
void block(const void* object, TickType_t& ticks) {
  require(has_started && suspensions == 0 && task_sections == 1, "stand-in: cannot block here\n");
  current->awaited = object;
  current->ticks_left = ticks;
  processor::request_switch();
  taskEXIT_CRITICAL();
  taskENTER_CRITICAL();
  ticks = current->ticks_left;
}

void run_task() {
  current->code(current->parameter);
  require(false, "stand-in: a task has returned\n");
}

void idle(void* /*parameter*/) {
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
  if (suspensions == 0) {
    current = first_awaiting(nullptr);
    current->last_turn = ++turns;
    traceTASK_SWITCHED_IN();
  }
  return current->saved_stack;
}

extern "C" void on_tick() {
  ++tick_count;
  for (TaskHandle_t each : all_tasks) {
    if (each != nullptr && each->awaited != nullptr && each->ticks_left != portMAX_DELAY) {
      --each->ticks_left;
      each->awaited = each->ticks_left != 0 ? each->awaited : nullptr;
    }
  }
  vApplicationTickHook();
  processor::request_switch();
}

void taskENTER_CRITICAL() {
  (void)cortex_m::mask_interrupts();
  require(!cortex_m::in_interrupt() && handler_sections == 0,
          "stand-in: a task's call in a handler, or in a handler's critical section\n");
  ++task_sections;
}

void taskEXIT_CRITICAL() {
  if (--task_sections == 0) {
    cortex_m::restore_interrupts(0);
    cortex_m::take_pending_interrupts();
  }
}

UBaseType_t taskENTER_CRITICAL_FROM_ISR() {
  const std::uint32_t before = cortex_m::mask_interrupts();
  ++handler_sections;
  return before;
}

void taskEXIT_CRITICAL_FROM_ISR(UBaseType_t before) {
  --handler_sections;
  cortex_m::restore_interrupts(before);
}

void portYIELD_FROM_ISR(BaseType_t is_wanted) {
  if (is_wanted != pdFALSE) {
    processor::request_switch();
  }
}

void taskYIELD() {
  // On some processors the switch would come at once.
  require(task_sections + handler_sections == 0, "stand-in: a yield in a critical section\n");
  processor::request_switch();
  cortex_m::take_pending_interrupts();
}

void vTaskStartScheduler() {
  alignas(8) static StackType_t stack[64];
  static StaticTask_t storage;
  xTaskCreateStatic(idle, "idle", std::size(stack), nullptr, tskIDLE_PRIORITY, stack, &storage);
  current = nullptr;
  has_started = true;
  processor::start_switching(configTICK_RATE_HZ);
}

void vTaskSuspendAll() {
  const task_section section;
  ++suspensions;
}

BaseType_t xTaskResumeAll() {
  const task_section section;
  --suspensions;
  preempt_if_outranked();
  return pdFALSE;
}

BaseType_t xTaskGetSchedulerState() {
  if (!has_started) {
    return taskSCHEDULER_NOT_STARTED;
  }
  return suspensions == 0 ? taskSCHEDULER_RUNNING : taskSCHEDULER_SUSPENDED;
}

TickType_t xTaskGetTickCountFromISR() {
  return tick_count;
}

TaskHandle_t xTaskCreateStatic(void (*code)(void*), const char* /*name*/, std::uint32_t stack_words,
                               void* parameter, UBaseType_t priority, StackType_t* stack,
                               StaticTask_t* storage) {
  const task_section section;
  *storage = {};
  storage->saved_stack = processor::first_frame(stack + stack_words, run_task);
  storage->code = code;
  storage->parameter = parameter;
  storage->base_priority = storage->priority = priority;
  TaskHandle_t* place = std::ranges::find(all_tasks, nullptr);
  require(place != std::end(all_tasks), "stand-in: too many tasks\n");
  *place = storage;
  // Until the scheduler runs, the current task is one that has yet to start.
  current = has_started ? current : first_awaiting(nullptr);
  preempt_if_outranked();
  return storage;
}

void vTaskDelete(TaskHandle_t task) {
  const task_section section;
  task = &named_or_current(task);
  traceTASK_DELETE(task);
  *std::ranges::find(all_tasks, task) = nullptr;
  if (task == current) {
    processor::request_switch();
  }
}

void vTaskDelay(TickType_t ticks) {
  const task_section section;
  block(&tick_count, ticks);
}

void vTaskSuspend(TaskHandle_t task) {
  const task_section section;
  StaticTask_t& suspended = named_or_current(task);
  suspended.is_suspended = true;
  suspended.awaited = nullptr;
  if (&suspended == current) {
    processor::request_switch();
  }
}

void vTaskResume(TaskHandle_t task) {
  const task_section section;
  named_or_current(task).is_suspended = false;
  preempt_if_outranked();
}

TaskHandle_t xTaskGetCurrentTaskHandle() {
  return current;
}

UBaseType_t uxTaskPriorityGet(TaskHandle_t task) {
  const task_section section;
  return named_or_current(task).priority;
}

UBaseType_t uxTaskPriorityGetFromISR(TaskHandle_t task) {
  return named_or_current(task).priority;
}

UBaseType_t uxTaskBasePriorityGet(TaskHandle_t task) {
  const task_section section;
  return named_or_current(task).base_priority;
}

UBaseType_t uxTaskBasePriorityGetFromISR(TaskHandle_t task) {
  return named_or_current(task).base_priority;
}

void vTaskPrioritySet(TaskHandle_t task, UBaseType_t priority) {
  const task_section section;
  StaticTask_t& changed = named_or_current(task);
  const bool inherits = changed.priority != changed.base_priority;
  changed.priority = inherits ? std::max(changed.priority, priority) : priority;
  changed.base_priority = priority;
  preempt_if_outranked();
}

void* pvTaskGetThreadLocalStoragePointer(TaskHandle_t task, BaseType_t index) {
  return named_or_current(task).locals[index];
}

void vTaskSetThreadLocalStoragePointer(TaskHandle_t task, BaseType_t index, void* value) {
  named_or_current(task).locals[index] = value;
}

std::uint32_t ulTaskNotifyTakeIndexed(UBaseType_t index, BaseType_t clears, TickType_t ticks) {
  const task_section section;
  std::uint32_t& count = current->notifications[index];
  if (count == 0 && ticks != 0) {
    block(&count, ticks);
  }
  const std::uint32_t before = count;
  count = clears != pdFALSE || count == 0 ? 0 : count - 1;
  return before;
}

void vTaskNotifyGiveIndexedFromISR(TaskHandle_t task, UBaseType_t index, BaseType_t* outranks) {
  const masked_interrupts masked;
  require(task != nullptr, "stand-in: a notification for no task\n");
  std::uint32_t& count = named_or_current(task).notifications[index];
  ++count;
  wake_first_awaiting(&count, outranks);
}

TaskHandle_t pvTaskIncrementMutexHeldCount() {
  require_critical_section();
  require(has_started, "stand-in: a hold is counted for a task that has not started\n");
  ++current->mutexes;
  return current;
}

BaseType_t xTaskPriorityInherit(TaskHandle_t holder) {
  require_critical_section();
  require(named_or_current(holder).mutexes != 0, "stand-in: only a holder inherits\n");
  holder->priority = std::max(holder->priority, current->priority);
  return holder->base_priority < current->priority ? pdTRUE : pdFALSE;
}

BaseType_t xTaskPriorityDisinherit(TaskHandle_t holder) {
  require_critical_section();
  require(holder == current && holder->mutexes != 0, "stand-in: only a holder releases\n");
  if (--holder->mutexes != 0 || holder->priority == holder->base_priority) {
    return pdFALSE;
  }
  holder->priority = holder->base_priority;
  return pdTRUE;
}

void vTaskPriorityDisinheritAfterTimeout(TaskHandle_t holder, UBaseType_t highest_waiting) {
  require_critical_section();
  require(holder != current && named_or_current(holder).mutexes != 0,
          "stand-in: only another task's hold is given up on\n");
  if (holder->mutexes == 1) {
    holder->priority = std::max(holder->base_priority, highest_waiting);
  }
}

SemaphoreHandle_t xSemaphoreCreateBinaryStatic(StaticSemaphore_t* storage) {
  const task_section section;
  *storage = {.is_mutex = false, .is_available = false, .holder = nullptr};
  return storage;
}

SemaphoreHandle_t xSemaphoreCreateMutexStatic(StaticSemaphore_t* storage) {
  const task_section section;
  *storage = {.is_mutex = true, .is_available = true, .holder = nullptr};
  return storage;
}

BaseType_t xSemaphoreTake(SemaphoreHandle_t semaphore, TickType_t ticks) {
  const task_section section;
  bool has_lent = false;
  while (!semaphore->is_available && ticks != 0) {
    has_lent = semaphore->is_mutex && xTaskPriorityInherit(semaphore->holder) != pdFALSE;
    block(semaphore, ticks);
  }
  if (semaphore->is_available) {
    semaphore->is_available = false;
    semaphore->holder = semaphore->is_mutex ? pvTaskIncrementMutexHeldCount() : nullptr;
    return pdTRUE;
  }
  if (has_lent) {
    TaskHandle_t next = first_awaiting(semaphore);
    vTaskPriorityDisinheritAfterTimeout(semaphore->holder, next != nullptr ? next->priority : 0);
  }
  return pdFALSE;
}

BaseType_t xSemaphoreGiveFromISR(SemaphoreHandle_t semaphore, BaseType_t* outranks) {
  const masked_interrupts masked;
  const bool was_available = semaphore->is_available;
  semaphore->is_available = true;
  wake_first_awaiting(semaphore, outranks);
  return was_available ? pdFALSE : pdTRUE;
}

BaseType_t xSemaphoreGive(SemaphoreHandle_t semaphore) {
  const task_section section;
  if (semaphore->is_mutex) {
    (void)xTaskPriorityDisinherit(semaphore->holder);
  }
  BaseType_t outranks = pdFALSE;
  const BaseType_t given = xSemaphoreGiveFromISR(semaphore, &outranks);
  preempt_if_outranked();
  return given;
}
