/* Tells objmon when a task is deleted, and when another begins to run. Include it at the end of
   FreeRTOSConfig.h. If you have a traceTASK_DELETE of your own, call objmon_task_deleted in it. */
#pragma once

#ifndef __ASSEMBLER__
#ifdef __cplusplus
extern "C" {
#endif
struct objmon_switch_state {
  /* objmon's record of the running task, if it has been looked up since the last switch. */
  void* volatile record;
  /* Not zero until the first switch, and so for good in a kernel that was built with no hooks. */
  volatile unsigned awaits_first;
};
extern struct objmon_switch_state objmon_switches;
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
#define traceTASK_SWITCHED_IN()       \
  do {                                \
    objmon_switches.record = 0;       \
    objmon_switches.awaits_first = 0; \
  } while (0)
#endif

#define OBJMON_FREERTOS_HOOKS
