// Detects a thread's exit without running code at that exit.
//
// A TLS destructor would allocate, could run before the user's own, and would dangle once its
// module is unloaded. The kernel marks a robust mutex after the thread's last instruction.
#pragma once

#include <linux/futex.h>
#include <pthread.h>

#include <cerrno>
#include <cstddef>

#include <objmon/arch/compiler.hpp>
#include <objmon/platform/linux_system.hpp>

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

  /// The same question as one load, which changes nothing.
  [[nodiscard]] OBJMON_INLINE bool is_marked() const noexcept {
    return (futex_word() & FUTEX_OWNER_DIED) != 0;
  }

  /// Whether `is_marked` can be relied on for the caller, which has called `begin`. Emulators and
  /// sandboxes may refuse a thread its list of robust mutexes.
  [[nodiscard]] bool will_be_marked() const noexcept {
    void* list = nullptr;
    std::size_t size = 0;
    linux_system::call(SYS_get_robust_list, 0, &list, &size);
    return (list != nullptr || !is_glibc) && futex_word() == linux_system::call(SYS_gettid);
  }

 private:
#ifdef __GLIBC__
  static constexpr bool is_glibc = true;
#else
  static constexpr bool is_glibc =
      false;  // musl marks the mutex itself, with no list in the kernel
#endif

  /// The kernel defines its bits. `will_be_marked` checks that it is where it is expected.
  [[nodiscard]] OBJMON_INLINE int futex_word() const noexcept {
    using word [[gnu::may_alias]] = int;
    const word* words = reinterpret_cast<const word*>(&held_for_life_);
    // Acquire: partner of the release fence in seat_table::take.
    return __atomic_load_n(words + (is_glibc ? 0 : 1), __ATOMIC_ACQUIRE);
  }

  pthread_mutex_t held_for_life_{};
};

}  // namespace objmon::ports
