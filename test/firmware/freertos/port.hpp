// The port for the tests on FreeRTOS. WITHOUT_NOTIFICATIONS and KERNEL_MUTEXES choose its other
// ways to sleep and to inherit.
#pragma once

#include <cstdint>

#include <objmon/platform/freertos.hpp>

#include "board.hpp"
#include "tasks.hpp"

struct test_config {
  static constexpr objmon::platform_limits limits =
      objmon::ports::microcontroller_limits(tasks::most + 1);
  static constexpr BaseType_t local_storage_index = 0;
#ifndef WITHOUT_NOTIFICATIONS
  static constexpr UBaseType_t notification_index = 1;
#endif
#ifdef KERNEL_MUTEXES
  static constexpr std::uint32_t kernel_mutexes = KERNEL_MUTEXES;
#endif

  static void print_error(const char* text) { board::print(text); }
  [[noreturn]] static void abort() { board::exit(false); }
};

namespace objmon {
using platform = ports::freertos_port<test_config>;
}

namespace tasks {

/// Like `start`, and gives the task.
TaskHandle_t create(int priority, void (*work)());

/// Deletes the task, which may not have finished, and frees its place.
void destroy(TaskHandle_t task);

}  // namespace tasks

/// Runs once the first task has been created, and before the scheduler starts.
void before_scheduler();
