/* The kernel's settings for the tests, and for the code in the docs. A build may change these:
   configNUMBER_OF_CORES, and WITHOUT_HOOKS for a program that does not tell objmon of deletions. */
#pragma once

#define configUSE_PREEMPTION 1
#define configTICK_RATE_HZ 10000
#define configMAX_PRIORITIES 5
#define configUSE_MUTEXES 1
#define configUSE_TICK_HOOK 1
#define configSUPPORT_STATIC_ALLOCATION 1
#define configNUM_THREAD_LOCAL_STORAGE_POINTERS 1
#define configTASK_NOTIFICATION_ARRAY_ENTRIES 2

/* The count wraps while the tests run. */
#define configINITIAL_TICK_COUNT ((TickType_t)(0U - 50U))

#define INCLUDE_uxTaskPriorityGet 1
#define INCLUDE_vTaskDelay 1
#define INCLUDE_vTaskDelete 1
#define INCLUDE_vTaskPrioritySet 1
#define INCLUDE_vTaskSuspend 1
#define INCLUDE_xTaskGetSchedulerState 1

#ifndef WITHOUT_HOOKS
#include <objmon/platform/freertos_hooks.h>
#endif
