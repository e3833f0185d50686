// Detects a thread's exit without running code at that exit.
//
// A TLS destructor would allocate, could run before the user's own, and would dangle once its
// module is unloaded. The kernel marks a robust mutex after the thread's last instruction.
#pragma once

#include <linux/futex.h>
#include <pthread.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/platform/linux/system.hpp>

namespace objmon::ports {

/// Null unless ThreadSanitizer is in the process.
[[gnu::weak, gnu::visibility("default")]] void thread_sanitizer_start() asm("__tsan_init");

/// Only `begin` and `join_child` call the C library.
class robust_life {
 public:
  void begin() noexcept {
    pthread_mutexattr_t robust;
    pthread_mutexattr_init(&robust);
    const bool is_robust = pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST) == 0 &&
                           pthread_mutex_init(&held_for_life_, &robust) == 0;
    pthread_mutexattr_destroy(&robust);
    // A try, so that lock-order checkers draw no edge to this mutex.
    if (!is_robust || pthread_mutex_trylock(&held_for_life_) != 0) {
      set_futex_word(static_cast<int>(linux_system::call(SYS_gettid)));  // For `has_vanished`.
    }
  }

  /// The word names a thread of the parent's, which would seem to have vanished.
  void leave_parent() noexcept { forget(); }

  /// glibc has emptied the list of robust mutexes. musl has not, and would link this one to itself.
  void join_child() noexcept {
    if (is_glibc) {
      begin();
    }
  }

  [[nodiscard]] bool has_ended() noexcept {
    if (!is_marked()) {
      return !are_marks_usual() && has_vanished();
    }
    // The sanitizer has to be shown that the mutex changes hands.
    if (thread_sanitizer_start != nullptr && pthread_mutex_trylock(&held_for_life_) == EOWNERDEAD) {
      pthread_mutex_consistent(&held_for_life_);
      pthread_mutex_unlock(&held_for_life_);
    }
    forget();
    return true;
  }

  /// The same question, put to the kernel, for a thread that may never be marked.
  [[nodiscard]] bool has_vanished() noexcept {
    const int thread = futex_word() & FUTEX_TID_MASK;
    if (thread == 0 || linux_system::has_thread(thread)) {
      return false;
    }
    forget();
    return true;
  }

  /// The kernel's id for the thread, or zero once it has ended.
  [[nodiscard]] std::uint32_t system_id() const noexcept {
    return static_cast<std::uint32_t>(futex_word() & FUTEX_TID_MASK);
  }

  /// Whether it has ended, as one load, which changes nothing.
  [[nodiscard]] OBJMON_INLINE bool is_marked() const noexcept {
    return (futex_word() & FUTEX_OWNER_DIED) != 0;
  }

  /// Whether `is_marked` can be relied on for the caller. Emulators and sandboxes may refuse a
  /// thread its list of robust mutexes.
  [[nodiscard]] static bool will_caller_be_marked() noexcept {
    void* list = nullptr;
    std::size_t size = 0;
    return linux_system::call(SYS_get_robust_list, 0, &list, &size) == 0 &&
           (list != nullptr || !is_glibc);
  }

  /// The answer for the first thread that asks, normally as the module loads.
  [[nodiscard]] static bool are_marks_usual() noexcept {
    if (usual_marks.load(arch::relaxed) == unasked) {
      usual_marks.store(will_caller_be_marked() ? given : withheld, arch::relaxed);
    }
    return usual_marks.load(arch::relaxed) == given;
  }

 private:
#ifdef __GLIBC__
  static constexpr bool is_glibc = true;
#else
  /// musl marks the mutex itself, with no list in the kernel, but only where there could be one.
  static constexpr bool is_glibc = false;
#endif

  static constexpr std::uint32_t unasked = 0;
  static constexpr std::uint32_t given = 1;
  static constexpr std::uint32_t withheld = 2;
  OBJMON_MODULE_LOCAL static constinit inline arch::atomic<std::uint32_t> usual_marks{unasked};

  /// The kernel defines its bits, and each C library's ABI its place.
  using word [[gnu::may_alias]] = int;
  static constexpr int word_index = is_glibc ? 0 : 1;

  [[nodiscard]] OBJMON_INLINE int futex_word() const noexcept {
    // Acquire: partner of the thread's exit, and of the release in `set_futex_word`.
    return __atomic_load_n(reinterpret_cast<const word*>(&held_for_life_) + word_index,
                           __ATOMIC_ACQUIRE);
  }

  /// Until the next `begin`, nothing has ended.
  void forget() noexcept { set_futex_word(0); }

  void set_futex_word(int value) noexcept {
    // Release: partner of the acquire in `futex_word`.
    __atomic_store_n(reinterpret_cast<word*>(&held_for_life_) + word_index, value,
                     __ATOMIC_RELEASE);
  }

  pthread_mutex_t held_for_life_{};
};

}  // namespace objmon::ports
