// Linux's priority-inheriting futex. The word is the holder's thread id, and two kernel flags.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstdint>
#include <ctime>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/platform/inheritance.hpp>
#include <objmon/platform/linux/system.hpp>
#include <objmon/platform/time.hpp>

namespace objmon::ports {

class pi_futex {
 public:
  class guard;

  kernel_verdict lock_until(kernel_word& word, nanoseconds at) noexcept {
    std::uint32_t seen = 0;
    // Acquire: partner of the releases in `unlock`.
    if (word.compare_exchange_strong(seen, id(), arch::acquire, arch::relaxed)) [[likely]] {
      return kernel_verdict::acquired;
    }
    return at == 0 ? kernel_verdict::busy : block(word, at);
  }

  [[nodiscard]] bool is_holder(std::uint32_t value) noexcept {
    return (value & FUTEX_TID_MASK) == id();
  }

  /// The same for another thread, while this object's may be finding out its id.
  [[nodiscard]] bool is_named_in(std::uint32_t value) const noexcept {
    const std::uint32_t holder = value & FUTEX_TID_MASK;
    return holder != 0 && holder == __atomic_load_n(&id_, __ATOMIC_RELAXED);
  }

  void unlock(kernel_word& word) noexcept {
    std::uint32_t alone = id();
    // Release: partner of the acquires in `lock_until` and `block`.
    if (!word.compare_exchange_strong(alone, 0, arch::release, arch::relaxed)) [[unlikely]] {
      // The same partners. The kernel orders its own hand-over, but ThreadSanitizer cannot see it.
      word.fetch_add(0, arch::release);
      linux_system::call(SYS_futex, &word, FUTEX_UNLOCK_PI_PRIVATE);
    }
  }

  /// In the child of a fork, for each word that the thread held under its old id.
  void adopt(kernel_word& word) noexcept { word.store(id(), arch::relaxed); }

  /// The same, unless the monitor has been made anew or freed.
  void adopt(kernel_word& word, const pi_futex& in_parent) noexcept {
    in_parent.pass_to_forker(word);
    (void)id();  // The next fork has to know it.
  }

  /// For any thread, if this object's held the word at the fork. No sanitizer is to see the look,
  /// since the monitor may be gone.
  [[gnu::no_sanitize_address, gnu::no_sanitize_thread]] void pass_to_forker(
      kernel_word& word) const noexcept {
    auto* bits = reinterpret_cast<std::uint32_t*>(&word);
    if (id_ == 0 || !linux_system::is_mapped(bits)) {
      return;
    }
    // The thread that forked has the id of its new process.
    const auto forker = static_cast<std::uint32_t>(linux_calls::process_id());
    if (std::uint32_t seen = __atomic_load_n(bits, __ATOMIC_RELAXED);
        (seen & ~FUTEX_WAITERS) == id_) {
      __atomic_compare_exchange_n(bits, &seen, forker, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    }
  }

  /// In the child of a fork. The kernel would queue the caller behind the parent's thread.
  static bool holder_stayed_behind(kernel_word& word) noexcept {
    const auto holder = [&word] { return word.load(arch::relaxed) & FUTEX_TID_MASK; };
    const std::uint32_t seen = holder();
    // The second look is for a holder that has unlocked and exited meanwhile.
    return seen != 0 && !linux_system::has_thread(static_cast<long>(seen)) && holder() == seen;
  }

 private:
  /// FUTEX_LOCK_PI2, which has a monotonic timeout from Linux 5.14 on.
  static constexpr int lock_pi_monotonic = 13 | FUTEX_PRIVATE_FLAG;

  std::uint32_t id() noexcept {
    if (id_ == 0) [[unlikely]] {
      id_ = static_cast<std::uint32_t>(linux_system::call(SYS_gettid));
    }
    return id_;
  }

  static bool owner_died(kernel_word& word) noexcept {
    // Acquire: partner of the releases in `unlock`.
    return (word.load(arch::acquire) & FUTEX_OWNER_DIED) != 0;
  }

  OBJMON_COLD static kernel_verdict block(kernel_word& word, nanoseconds at) noexcept {
    const long result = owner_died(word) ? -ESRCH : enter_kernel(word, at);
    // The kernel gives a dead holder's mutex to the next in line. That thread keeps it unused.
    if (result == -ESRCH || (result == 0 && owner_died(word))) {
      return kernel_verdict::abandoned;
    }
    if (result != 0 && result != -ETIMEDOUT) {
      // Such as a deadlock, which the kernel refuses to join and another's timeout may yet end.
      kernel_word unchanging{0};
      linux_system::wait(unchanging, 0, detail::earlier(at, linux_system::now() + millisecond));
    }
    return result == 0 ? kernel_verdict::acquired : kernel_verdict::busy;
  }

  static long enter_kernel(kernel_word& word, nanoseconds at) noexcept {
    if (at >= forever) {
      return linux_system::call(SYS_futex, &word, FUTEX_LOCK_PI_PRIVATE, 0, nullptr);
    }
    const nanoseconds length = linux_system::time_until(at);
    const long result = call_until(word, lock_pi_monotonic, linux_system::now() + length);
    if (result != -ENOSYS) {
      return result;
    }
    return call_until(word, FUTEX_LOCK_PI_PRIVATE, linux_calls::now(CLOCK_REALTIME) + length);
  }

  static long call_until(kernel_word& word, int operation, nanoseconds at) noexcept {
    const linux_system::kernel_time timeout{at};
    return linux_system::call(SYS_futex, &word, operation, 0, &timeout);
  }

  std::uint32_t id_ = 0;
};

/// Asks the kernel for the caller's id each time, so that it serves a thread with no context.
class pi_futex::guard {
 public:
  void lock() noexcept {
    pi_futex caller;
    while (caller.lock_until(word_, forever) != kernel_verdict::acquired) {
    }
    holder_ = caller;
  }

  void unlock() noexcept { pi_futex{holder_}.unlock(word_); }

 private:
  kernel_word word_{0};
  pi_futex holder_;
};

}  // namespace objmon::ports
