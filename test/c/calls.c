/* Every function of objmon.h, from C. It runs on the host and in firmware. */
#include <objmon/objmon.h>
#include <stddef.h>

#include "harness.h"

#define EXPECT(holds) ((holds) ? (void)0 : c_test_failed(__LINE__))
#define OK(call) EXPECT((call) == OBJMON_OK)

enum { turns = 200, brief = 200000 };

static objmon_monitor monitor;
static objmon_shared_mutex mutex;
static objmon_condition changed;
static int turn;

static void nothing(void) {}

static void meddle_with_held_monitor(void) {
  EXPECT(objmon_monitor_try_lock(&monitor) == OBJMON_BUSY);
  EXPECT(objmon_monitor_try_lock_for(&monitor, brief) == OBJMON_TIMED_OUT);
  EXPECT(objmon_monitor_try_lock_for(&monitor, INT64_MIN) == OBJMON_TIMED_OUT);
  EXPECT(objmon_monitor_check_held(&monitor) == OBJMON_NOT_OWNER);
  EXPECT(objmon_monitor_unlock(&monitor) == OBJMON_NOT_OWNER);
  EXPECT(objmon_monitor_wait(&monitor) == OBJMON_NOT_OWNER);
  EXPECT(objmon_monitor_notify_one(&monitor) == OBJMON_NOT_OWNER);
  EXPECT(objmon_monitor_notify_all(&monitor) == OBJMON_NOT_OWNER);
  EXPECT(objmon_condition_wait(&changed, &monitor) == OBJMON_NOT_OWNER);
}

/* One side waits on the monitor, and the other on the condition. */
static void take_turns(int side) {
  OK(objmon_monitor_lock(&monitor));
  for (int mine = side; mine < turns; mine += 2) {
    while (turn != mine) {
      OK(side == 0 ? objmon_monitor_wait(&monitor) : objmon_condition_wait(&changed, &monitor));
    }
    ++turn;
    if (mine % 4 < 2) {
      OK(side == 0 ? objmon_condition_notify_one(&changed) : objmon_monitor_notify_one(&monitor));
    } else {
      OK(side == 0 ? objmon_condition_notify_all(&changed) : objmon_monitor_notify_all(&monitor));
    }
  }
  OK(objmon_monitor_unlock(&monitor));
}

static void take_even_turns(void) {
  take_turns(0);
}

static void take_odd_turns(void) {
  take_turns(1);
}

void c_test_monitors_and_conditions(void) {
  OK(objmon_monitor_lock(&monitor));
  OK(objmon_monitor_try_lock(&monitor));
  OK(objmon_monitor_try_lock_for(&monitor, 0));
  c_test_concurrently(meddle_with_held_monitor, nothing);
  EXPECT(objmon_monitor_wait_for(&monitor, brief) == OBJMON_TIMED_OUT);
  EXPECT(objmon_condition_wait_for(&changed, &monitor, -1) == OBJMON_TIMED_OUT);
  for (int level = 0; level < 3; ++level) {
    OK(objmon_monitor_check_held(&monitor));
    OK(objmon_monitor_unlock(&monitor));
  }
  EXPECT(objmon_monitor_unlock(&monitor) == OBJMON_NOT_OWNER);

  EXPECT(objmon_monitor_lock(NULL) == OBJMON_INVALID);
  EXPECT(objmon_condition_notify_all(NULL) == OBJMON_INVALID);
  EXPECT(objmon_condition_wait(NULL, &monitor) == OBJMON_INVALID);
  EXPECT(objmon_condition_wait(&changed, NULL) == OBJMON_INVALID);

  c_test_concurrently(take_even_turns, take_odd_turns);
  EXPECT(turn == turns);
}

static void meddle_with_writer(void) {
  EXPECT(objmon_shared_mutex_try_lock_shared(&mutex) == OBJMON_BUSY);
  EXPECT(objmon_shared_mutex_try_lock_shared_for(&mutex, brief) == OBJMON_TIMED_OUT);
  EXPECT(objmon_shared_mutex_unlock(&mutex) == OBJMON_NOT_OWNER);
  EXPECT(objmon_condition_wait_shared_mutex(&changed, &mutex) == OBJMON_NOT_OWNER);
}

static void meddle_with_reader(void) {
  EXPECT(objmon_shared_mutex_try_lock(&mutex) == OBJMON_BUSY);
  EXPECT(objmon_shared_mutex_try_lock_for(&mutex, brief) == OBJMON_TIMED_OUT);
  EXPECT(objmon_shared_mutex_unlock_shared(&mutex) == OBJMON_NOT_OWNER);
  OK(objmon_shared_mutex_try_lock_shared_for(&mutex, INT64_MAX));
  OK(objmon_shared_mutex_unlock_shared(&mutex));
}

static void read_until_written(void) {
  OK(objmon_shared_mutex_lock_shared(&mutex));
  while (turn != -1) {
    OK(objmon_condition_wait_shared_mutex(&changed, &mutex));
  }
  OK(objmon_shared_mutex_unlock_shared(&mutex));
}

static void write_once(void) {
  OK(objmon_shared_mutex_try_lock_for(&mutex, INT64_MAX));
  turn = -1;
  OK(objmon_shared_mutex_unlock(&mutex));
  OK(objmon_condition_notify_all(&changed));
}

static void expect_deadlocks(void) {
  EXPECT(objmon_shared_mutex_lock(&mutex) == OBJMON_DEADLOCK);
  EXPECT(objmon_shared_mutex_try_lock(&mutex) == OBJMON_DEADLOCK);
  EXPECT(objmon_shared_mutex_try_lock_for(&mutex, brief) == OBJMON_DEADLOCK);
}

void c_test_shared_mutexes(void) {
  OK(objmon_shared_mutex_lock(&mutex));
  expect_deadlocks();
  EXPECT(objmon_shared_mutex_unlock_shared(&mutex) == OBJMON_NOT_OWNER);
  EXPECT(objmon_condition_wait_shared_mutex_for(&changed, &mutex, brief) == OBJMON_TIMED_OUT);
  c_test_concurrently(meddle_with_writer, nothing);
  OK(objmon_shared_mutex_try_lock_shared(&mutex));
  OK(objmon_shared_mutex_unlock(&mutex));

  expect_deadlocks();
  EXPECT(objmon_shared_mutex_unlock(&mutex) == OBJMON_NOT_OWNER);
  c_test_concurrently(meddle_with_reader, nothing);
  OK(objmon_shared_mutex_unlock_shared(&mutex));

  EXPECT(objmon_shared_mutex_lock_shared(NULL) == OBJMON_INVALID);
  c_test_concurrently(read_until_written, write_once);
}

void c_test_lack_of_shared_mutexes(void) {
  EXPECT(objmon_shared_mutex_lock(&mutex) == OBJMON_UNSUPPORTED);
  EXPECT(objmon_shared_mutex_lock_shared(&mutex) == OBJMON_UNSUPPORTED);
}
