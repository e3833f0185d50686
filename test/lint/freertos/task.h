// See FreeRTOS.h.
#pragma once

using TaskHandle_t = struct task_stand_in*;

struct TimeOut_t {
  BaseType_t xOverflowCount;
  TickType_t xTimeOnEntering;
};

inline constexpr BaseType_t taskSCHEDULER_NOT_STARTED = 1;

void taskENTER_CRITICAL();
void taskEXIT_CRITICAL();
UBaseType_t taskENTER_CRITICAL_FROM_ISR();
void taskEXIT_CRITICAL_FROM_ISR(UBaseType_t);
void taskYIELD();
void vTaskSetTimeOutState(TimeOut_t*);
void vTaskSuspendAll();
BaseType_t xTaskResumeAll();
BaseType_t xTaskGetSchedulerState();
TaskHandle_t xTaskGetCurrentTaskHandle();
UBaseType_t uxTaskPriorityGet(TaskHandle_t);
void* pvTaskGetThreadLocalStoragePointer(TaskHandle_t, BaseType_t);
void vTaskSetThreadLocalStoragePointer(TaskHandle_t, BaseType_t, void*);
