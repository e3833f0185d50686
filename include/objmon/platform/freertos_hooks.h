/* Lets objmon know when a task is deleted. Include it at the end of FreeRTOSConfig.h.
   If you have a traceTASK_DELETE of your own, define it first, and call objmon_task_deleted in it. */
#pragma once

#if !defined(__ASSEMBLER__) && !defined(__IAR_SYSTEMS_ASM__)
#ifdef __cplusplus
extern "C" void objmon_task_deleted(void* task) noexcept;
#else
void objmon_task_deleted(void* task);
#endif
#endif

#ifndef traceTASK_DELETE
#define traceTASK_DELETE(task) objmon_task_deleted(task)
#endif

#define OBJMON_FREERTOS_HOOKS
