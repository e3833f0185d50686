// Not FreeRTOS: a stand-in for as much of its API as objmon's port and its tests use. These headers
// parse anywhere. test/firmware/freertos/stand_in.cpp defines the functions, for a Cortex-M.
#pragma once

#include <cstdint>

#include "FreeRTOSConfig.h"

#ifndef traceTASK_DELETE
#define traceTASK_DELETE(task)
#endif
#ifndef traceTASK_SWITCHED_IN
#define traceTASK_SWITCHED_IN()
#endif

using BaseType_t = long;
using UBaseType_t = unsigned long;
using TickType_t = std::uint32_t;
using StackType_t = std::uint32_t;

inline constexpr BaseType_t pdFALSE = 0;
inline constexpr BaseType_t pdTRUE = 1;
inline constexpr TickType_t portMAX_DELAY = UINT32_MAX;

void portYIELD_FROM_ISR(BaseType_t is_wanted);

struct StaticTask_t {
  StackType_t* saved_stack;
  void (*code)(void*);
  void* parameter;
  UBaseType_t base_priority;
  UBaseType_t priority;
  UBaseType_t mutexes;
  std::uint32_t last_turn;
  bool is_suspended;
  /// Null unless it is blocked.
  const void* awaited;
  TickType_t ticks_left;
  std::uint32_t notifications[configTASK_NOTIFICATION_ARRAY_ENTRIES];
  void* locals[configNUM_THREAD_LOCAL_STORAGE_POINTERS];
};

struct StaticSemaphore_t {
  bool is_mutex;
  bool is_available;
  StaticTask_t* holder;
};
