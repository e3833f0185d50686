/* objmon for C99 and later, and for generated code. docs/c.md shows it in use.

   One C++ file of the program includes <objmon/c/definitions.hpp>, which defines these functions.

   All-zero bytes are a ready object of each type, and there is nothing to destroy. An object must
   not be copied or moved while it is in use. A call that fails changes nothing.

   Times are lengths in nanoseconds, on the monotonic clock. A timeout never fires early. A negative
   length expires at once, and INT64_MAX means for ever. */
#ifndef OBJMON_OBJMON_H
#define OBJMON_OBJMON_H

/* NOLINTBEGIN(modernize-*, performance-enum-size, readability-identifier-naming): this is C */

#include <stdint.h>

#ifdef __cplusplus
#define OBJMON_C_NOEXCEPT noexcept
extern "C" {
#else
#define OBJMON_C_NOEXCEPT
#endif

/* What every function returns. The numbers will not change. */
typedef enum objmon_status {
  OBJMON_OK = 0,
  /* A try would have had to wait. */
  OBJMON_BUSY = 1,
  /* The time ran out. After a wait, the caller holds the lock again all the same. */
  OBJMON_TIMED_OUT = 2,
  /* The caller does not hold the lock, or not in that mode. */
  OBJMON_NOT_OWNER = 3,
  /* The caller would wait for itself: it locks a shared mutex that it holds, to write. */
  OBJMON_DEADLOCK = 4,
  /* An argument is null. */
  OBJMON_INVALID = 5,
  /* The port has no shared mode. */
  OBJMON_UNSUPPORTED = 6
} objmon_status;

/* A recursive lock that can wait and notify. It is objmon::object_monitor. */
typedef struct objmon_monitor {
  uint32_t opaque;
} objmon_monitor;

/* A reader/writer lock. It is objmon::shared_mutex. */
typedef struct objmon_shared_mutex {
  uint32_t opaque[2];
} objmon_shared_mutex;

/* A further wait set, for either kind of lock. It is objmon::condition. */
typedef union objmon_condition {
  unsigned char opaque[3 * sizeof(void*)];
  void* alignment;
} objmon_condition;

objmon_status objmon_monitor_lock(objmon_monitor* monitor) OBJMON_C_NOEXCEPT;
objmon_status objmon_monitor_try_lock(objmon_monitor* monitor) OBJMON_C_NOEXCEPT;
objmon_status objmon_monitor_try_lock_for(objmon_monitor* monitor,
                                          int64_t nanoseconds) OBJMON_C_NOEXCEPT;
objmon_status objmon_monitor_unlock(objmon_monitor* monitor) OBJMON_C_NOEXCEPT;
/* OBJMON_OK if the caller holds the monitor, and otherwise OBJMON_NOT_OWNER. */
objmon_status objmon_monitor_check_held(const objmon_monitor* monitor) OBJMON_C_NOEXCEPT;

/* These four are for the holder. A wait releases every level, and never returns spuriously. */
objmon_status objmon_monitor_wait(objmon_monitor* monitor) OBJMON_C_NOEXCEPT;
objmon_status objmon_monitor_wait_for(objmon_monitor* monitor,
                                      int64_t nanoseconds) OBJMON_C_NOEXCEPT;
objmon_status objmon_monitor_notify_one(objmon_monitor* monitor) OBJMON_C_NOEXCEPT;
objmon_status objmon_monitor_notify_all(objmon_monitor* monitor) OBJMON_C_NOEXCEPT;

objmon_status objmon_shared_mutex_lock(objmon_shared_mutex* mutex) OBJMON_C_NOEXCEPT;
objmon_status objmon_shared_mutex_try_lock(objmon_shared_mutex* mutex) OBJMON_C_NOEXCEPT;
objmon_status objmon_shared_mutex_try_lock_for(objmon_shared_mutex* mutex,
                                               int64_t nanoseconds) OBJMON_C_NOEXCEPT;
objmon_status objmon_shared_mutex_unlock(objmon_shared_mutex* mutex) OBJMON_C_NOEXCEPT;

/* A reader may read again, and the writer may read. */
objmon_status objmon_shared_mutex_lock_shared(objmon_shared_mutex* mutex) OBJMON_C_NOEXCEPT;
objmon_status objmon_shared_mutex_try_lock_shared(objmon_shared_mutex* mutex) OBJMON_C_NOEXCEPT;
objmon_status objmon_shared_mutex_try_lock_shared_for(objmon_shared_mutex* mutex,
                                                      int64_t nanoseconds) OBJMON_C_NOEXCEPT;
objmon_status objmon_shared_mutex_unlock_shared(objmon_shared_mutex* mutex) OBJMON_C_NOEXCEPT;

/* Threads that wait on a condition at the same time must use the same lock. */
objmon_status objmon_condition_wait(objmon_condition* condition,
                                    objmon_monitor* monitor) OBJMON_C_NOEXCEPT;
objmon_status objmon_condition_wait_for(objmon_condition* condition, objmon_monitor* monitor,
                                        int64_t nanoseconds) OBJMON_C_NOEXCEPT;

/* The same, for a caller that holds a shared mutex in either mode. */
objmon_status objmon_condition_wait_shared_mutex(objmon_condition* condition,
                                                 objmon_shared_mutex* mutex) OBJMON_C_NOEXCEPT;
objmon_status objmon_condition_wait_shared_mutex_for(objmon_condition* condition,
                                                     objmon_shared_mutex* mutex,
                                                     int64_t nanoseconds) OBJMON_C_NOEXCEPT;

/* The caller need not hold the lock, and may be an interrupt handler. */
objmon_status objmon_condition_notify_one(objmon_condition* condition) OBJMON_C_NOEXCEPT;
objmon_status objmon_condition_notify_all(objmon_condition* condition) OBJMON_C_NOEXCEPT;

#ifdef __cplusplus
}
#endif

#undef OBJMON_C_NOEXCEPT

/* NOLINTEND(modernize-*, performance-enum-size, readability-identifier-naming) */

#endif
