// Detects a thread's exit without running code at that exit.
//
// A TLS destructor would allocate, could run before the user's own, and would dangle once its
// module is unloaded. The kernel marks a robust mutex after the thread's last instruction.
#pragma once

#include <pthread.h>

#include <cerrno>

namespace objmon::ports {

class robust_life {
 public:
  void begin() noexcept {
    pthread_mutexattr_t robust;
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&held_for_life_, &robust);
    pthread_mutexattr_destroy(&robust);
    // A try, so that lock-order checkers draw no edge to this mutex.
    [[maybe_unused]] const int cannot_fail = pthread_mutex_trylock(&held_for_life_);
  }

  [[nodiscard]] bool has_ended() noexcept {
    if (pthread_mutex_trylock(&held_for_life_) != EOWNERDEAD) {
      return false;
    }
    pthread_mutex_consistent(&held_for_life_);
    pthread_mutex_unlock(&held_for_life_);
    return true;
  }

 private:
  pthread_mutex_t held_for_life_{};
};

}  // namespace objmon::ports
