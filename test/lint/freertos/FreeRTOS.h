// Not FreeRTOS: only declarations of what objmon's port uses, so that it can be parsed without the
// kernel. Nothing here can be linked or run.
#pragma once

#include <cstdint>

#define configSUPPORT_STATIC_ALLOCATION 1
#define configUSE_MUTEXES 1
#define configNUM_THREAD_LOCAL_STORAGE_POINTERS 1
#define configTICK_RATE_HZ 1000
#define INCLUDE_uxTaskPriorityGet 1
#define INCLUDE_xTaskGetSchedulerState 1

using BaseType_t = long;
using UBaseType_t = unsigned long;
using TickType_t = std::uint32_t;

inline constexpr BaseType_t pdFALSE = 0;
inline constexpr BaseType_t pdTRUE = 1;
inline constexpr TickType_t portMAX_DELAY = UINT32_MAX;

void portYIELD_FROM_ISR(BaseType_t);
