// These tests know only pthreads. They run once on glibc and once under objmon-run, and expect the
// same of both.
#pragma once

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <utility>

#include <doctest/doctest.h>

#include "run/thread.hpp"
#include "support/child.hpp"
#include "support/threads.hpp"

namespace pthreads {

using support::expect;
using support::on_another_thread;

/// What the build says that this run is for.
inline bool is_on_objmon() {
  return std::getenv("EXPECT_OBJMON") != nullptr;  // NOLINT(concurrency-mt-unsafe): nobody sets any
}

enum class flavour { plain, adaptive, recursive, checked, robust, shared, inheriting };

inline pthread_mutex_t* init(pthread_mutex_t* mutex, flavour kind) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  const int types[]{PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ADAPTIVE_NP, PTHREAD_MUTEX_RECURSIVE,
                    PTHREAD_MUTEX_ERRORCHECK};
  if (kind == flavour::robust) {
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  } else if (kind == flavour::shared) {
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  } else if (kind == flavour::inheriting) {
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
  } else {
    pthread_mutexattr_settype(&attributes, types[static_cast<int>(kind)]);
  }
  expect(pthread_mutex_init(mutex, &attributes) == 0);
  return mutex;
}

inline constexpr flavour all_flavours[]{flavour::plain,     flavour::adaptive, flavour::recursive,
                                        flavour::checked,   flavour::robust,   flavour::shared,
                                        flavour::inheriting};

inline bool is_free(pthread_mutex_t* mutex) {
  return on_another_thread(
      [&] { return pthread_mutex_trylock(mutex) == 0 && pthread_mutex_unlock(mutex) == 0; });
}

inline timespec soon(clockid_t clock) {
  timespec when{};
  clock_gettime(clock, &when);
  when.tv_nsec += 2'000'000;
  when.tv_sec += when.tv_nsec / 1'000'000'000;
  when.tv_nsec %= 1'000'000'000;
  return when;
}

inline bool has_come(clockid_t clock, timespec when) {
  timespec now{};
  clock_gettime(clock, &now);
  return std::pair{now.tv_sec, now.tv_nsec} >= std::pair{when.tv_sec, when.tv_nsec};
}

inline constexpr timespec long_ago{-1, 0};
inline constexpr timespec far_off{INT64_MAX, 999'999'999};
inline constexpr timespec malformed{0, 1'000'000'000};

}  // namespace pthreads
