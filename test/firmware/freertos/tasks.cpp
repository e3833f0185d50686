// The example's tasks.hpp on FreeRTOS, so that the same programs run on both kernels.
#include "tasks.hpp"

#include <cstdint>
#include <iterator>

#include "board.hpp"
#include "port.hpp"

static_assert(configTICK_RATE_HZ == tasks::ticks_per_second);

namespace {

struct place {
  alignas(8) StackType_t stack[400];
  StaticTask_t storage;
  TaskHandle_t task;
  void (*volatile work)();  ///< Null once it has returned.
};

place first;
place others[tasks::most];
void (*volatile tick_hook)() = nullptr;

void run(void* parameter) {
  place& own = *static_cast<place*>(parameter);
  own.work();
  own.work = nullptr;
  vTaskSuspend(nullptr);
}

TaskHandle_t create_in(place& vacant, int priority, void (*work)()) {
  vacant.work = work;
  vacant.task =
      xTaskCreateStatic(run, "test", std::size(vacant.stack), &vacant,
                        static_cast<UBaseType_t>(priority), vacant.stack, &vacant.storage);
  return vacant.task;
}

}  // namespace

extern "C" void start_kernel() {
  create_in(first, configMAX_PRIORITIES - 1, firmware_main);
  before_scheduler();
  vTaskStartScheduler();
  board::exit(false);
}

extern "C" void vApplicationTickHook() {
  if (auto* hook = tick_hook) {
    hook();
  }
}

[[gnu::weak]] void before_scheduler() {}

TaskHandle_t tasks::create(int priority, void (*work)()) {
  vTaskSuspendAll();
  for (place& each : others) {
    if (each.task == nullptr) {
      TaskHandle_t task = create_in(each, priority, work);
      (void)xTaskResumeAll();
      return task;
    }
  }
  board::print("too many tasks\n");
  board::exit(false);
}

void tasks::start(int priority, void (*work)()) {
  (void)create(priority, work);
}

void tasks::destroy(TaskHandle_t task) {
  vTaskDelete(task);
  for (place& each : others) {
    each.task = each.task == task ? nullptr : each.task;
  }
}

void tasks::join_all() {
  for (const place& each : others) {
    while (each.task != nullptr && each.work != nullptr) {
      sleep_for(1);
    }
  }
  for (const place& each : others) {
    if (each.task != nullptr) {
      destroy(each.task);
    }
  }
}

void tasks::sleep_for(std::uint32_t ticks) {
  vTaskDelay(ticks);
}

void tasks::on_each_tick(void (*hook)()) {
  tick_hook = hook;
}
