// Where a thread runs, and how much CPU time it has used.
#pragma once

#include <pthread.h>
#include <sched.h>

#include <cstddef>
#include <ctime>

#include "harness/require.hpp"

namespace bench {

// Two cache lines, because many CPUs fetch them in pairs.
inline constexpr std::size_t apart = 128;

inline double cpu_seconds(pthread_t thread) {
  clockid_t clock{};
  timespec used{};
  require(pthread_getcpuclockid(thread, &clock) == 0 && clock_gettime(clock, &used) == 0,
          "every thread works until the run is over");
  return static_cast<double>(used.tv_sec) + (static_cast<double>(used.tv_nsec) / 1e9);
}

inline cpu_set_t allowed_cores() {
  cpu_set_t allowed{};
  require(sched_getaffinity(0, sizeof allowed, &allowed) == 0, "the cores can be listed");
  return allowed;
}

// Keeps the caller, and the threads that it starts meanwhile, on one of the cores that it may use.
// Indices wrap around.
class pinned {
 public:
  explicit pinned(int index) {
    cpu_set_t chosen{};
    int to_skip = index % CPU_COUNT(&allowed_);
    for (std::size_t core = 0; core < CPU_SETSIZE; ++core) {
      if (CPU_ISSET(core, &allowed_) && to_skip-- == 0) {
        CPU_SET(core, &chosen);
      }
    }
    move_to(chosen);
  }
  pinned(const pinned&) = delete;
  ~pinned() { move_to(allowed_); }

 private:
  static void move_to(const cpu_set_t& cores) {
    require(sched_setaffinity(0, sizeof cores, &cores) == 0, "a thread can choose its cores");
  }

  cpu_set_t allowed_ = allowed_cores();
};

}  // namespace bench
