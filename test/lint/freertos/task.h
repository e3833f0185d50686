// See FreeRTOS.h.
#pragma once

#define tskKERNEL_VERSION_MAJOR 11

using TaskHandle_t = StaticTask_t*;

inline constexpr UBaseType_t tskIDLE_PRIORITY = 0;
inline constexpr BaseType_t taskSCHEDULER_SUSPENDED = 0;
inline constexpr BaseType_t taskSCHEDULER_NOT_STARTED = 1;
inline constexpr BaseType_t taskSCHEDULER_RUNNING = 2;

void taskENTER_CRITICAL();
void taskEXIT_CRITICAL();
UBaseType_t taskENTER_CRITICAL_FROM_ISR();
void taskEXIT_CRITICAL_FROM_ISR(UBaseType_t before);
void taskYIELD();

void vTaskStartScheduler();
void vTaskSuspendAll();
BaseType_t xTaskResumeAll();
BaseType_t xTaskGetSchedulerState();
TickType_t xTaskGetTickCountFromISR();

TaskHandle_t xTaskCreateStatic(void (*code)(void*), const char* name, std::uint32_t stack_words,
                               void* parameter, UBaseType_t priority, StackType_t* stack,
                               StaticTask_t* storage);
void vTaskDelete(TaskHandle_t task);
void vTaskDelay(TickType_t ticks);
void vTaskSuspend(TaskHandle_t task);
void vTaskResume(TaskHandle_t task);
TaskHandle_t xTaskGetCurrentTaskHandle();

UBaseType_t uxTaskPriorityGet(TaskHandle_t task);
UBaseType_t uxTaskPriorityGetFromISR(TaskHandle_t task);
UBaseType_t uxTaskBasePriorityGet(TaskHandle_t task);
UBaseType_t uxTaskBasePriorityGetFromISR(TaskHandle_t task);
void vTaskPrioritySet(TaskHandle_t task, UBaseType_t priority);

void* pvTaskGetThreadLocalStoragePointer(TaskHandle_t task, BaseType_t index);
void vTaskSetThreadLocalStoragePointer(TaskHandle_t task, BaseType_t index, void* value);

std::uint32_t ulTaskNotifyTakeIndexed(UBaseType_t index, BaseType_t clears, TickType_t ticks);
void vTaskNotifyGiveIndexedFromISR(TaskHandle_t task, UBaseType_t index, BaseType_t* outranks);

// What the kernel's mutexes do to priorities.
TaskHandle_t pvTaskIncrementMutexHeldCount();
BaseType_t xTaskPriorityInherit(TaskHandle_t holder);
BaseType_t xTaskPriorityDisinherit(TaskHandle_t holder);
void vTaskPriorityDisinheritAfterTimeout(TaskHandle_t holder, UBaseType_t highest_waiting);

/// The application's.
extern "C" void vApplicationTickHook();
