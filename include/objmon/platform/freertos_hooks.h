/* Tells objmon when a task is deleted, and when another begins to run. Include it at the end of
   FreeRTOSConfig.h. If you have a traceTASK_DELETE of your own, call objmon_task_deleted in it. */
#pragma once

#ifndef __ASSEMBLER__
#ifdef __cplusplus
extern "C" {
#endif
extern void* volatile objmon_running_task;
void objmon_task_deleted(void* task);
#ifdef __cplusplus
}
#endif
#endif

#ifndef traceTASK_DELETE
#define traceTASK_DELETE(task) objmon_task_deleted(task)
#endif

/* This one only saves time, so objmon does without it if you have your own. */
#ifndef traceTASK_SWITCHED_IN
#define traceTASK_SWITCHED_IN() objmon_running_task = 0
#endif

#define OBJMON_FREERTOS_HOOKS
