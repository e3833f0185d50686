// Any POSIX system, macOS among them. There is no process-wide fence, so no monitor is biased.
#pragma once

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <ctime>

#include <objmon/arch/compiler.hpp>
#include <objmon/platform/concept.hpp>
#include <objmon/platform/module.hpp>
#include <objmon/platform/posix/fork_watch.hpp>
#include <objmon/platform/posix/system.hpp>
#include <objmon/platform/posix/threads.hpp>
#include <objmon/platform/time.hpp>

namespace objmon::ports {

class posix_lock {
 public:
  void lock() noexcept { pthread_mutex_lock(&mutex_); }
  void unlock() noexcept { pthread_mutex_unlock(&mutex_); }

 protected:
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
};

class posix_semaphore : posix_lock {
 public:
  OBJMON_OUT_OF_LINE void wait_until(nanoseconds at) noexcept {
    const preserved_errno preserved;
    lock();
    if (const nanoseconds length = posix_system::time_until(at); !is_posted_ && length > 0) {
      sleep_for(length);
    }
    is_posted_ = false;
    unlock();
  }

  void post() noexcept {
    lock();
    is_posted_ = true;
    const bool may_have_sleeper = has_slept_;
    unlock();
    if (may_have_sleeper) {
      pthread_cond_signal(&posted_);
    }
  }

 private:
  static timespec to_timespec(nanoseconds time) noexcept {
    timespec converted{};
    converted.tv_sec = static_cast<std::time_t>(time / second);
    converted.tv_nsec = static_cast<long>(time % second);
    return converted;
  }

  void sleep_for(nanoseconds length) noexcept {
    // These waits are cancellation points, and locking a monitor is not.
    int cancellation = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
#ifdef __APPLE__
    has_slept_ = true;
    const timespec timeout = to_timespec(length);
    pthread_cond_timedwait_relative_np(&posted_, &mutex_, &timeout);
#else
    // Not in the constructor, which has to be constant.
    if (!has_slept_) {
      has_slept_ = true;
      pthread_condattr_t monotonic;
      pthread_condattr_init(&monotonic);
      pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
      pthread_cond_init(&posted_, &monotonic);
      pthread_condattr_destroy(&monotonic);
    }
    const timespec end = to_timespec(posix_system::now() + length);
    pthread_cond_timedwait(&posted_, &mutex_, &end);
#endif
    pthread_setcancelstate(cancellation, &cancellation);
  }

  pthread_cond_t posted_ = PTHREAD_COND_INITIALIZER;
  bool is_posted_ = false;
  bool has_slept_ = false;
};

struct posix_port : forking_system<posix_port> {
  using state = posix_state;

  static constexpr platform_limits limits{.fibers = true};

  using lock = posix_lock;
  using semaphore = posix_semaphore;
  using life = key_life;

  template <class T>
  static T& current() noexcept {
    void* bound = pthread_getspecific(key_life::keys().bound);
    return bound != nullptr ? *static_cast<T*>(bound) : unbound<T>;
  }

  template <class T>
  static void bind(T& object) noexcept {
    key_life::set(key_life::keys().bound, &object);
  }

  template <class T>
  static T& process_wide() noexcept {
    return posix_state::object<T>();
  }

  static bool is_multiprocessor() noexcept { return sysconf(_SC_NPROCESSORS_ONLN) != 1; }

  static int priority() noexcept {
    int policy = 0;
    sched_param parameters{};
    pthread_getschedparam(pthread_self(), &policy, &parameters);
    return parameters.sched_priority;
  }

  static bool enable_heavy_fence() noexcept { return false; }
  static bool heavy_fence() noexcept { return false; }
};

}  // namespace objmon::ports
