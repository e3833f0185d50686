// Linux's system calls.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/platform/linux/calls.hpp>
#include <objmon/platform/posix/system.hpp>
#include <objmon/platform/time.hpp>

namespace objmon::ports {

struct linux_system : posix_system {
  using kernel_time = linux_calls::kernel_time;

  /// A system call that leaves errno alone. Errors are negative.
  template <class... Args>
  static long call(long number, Args... args) noexcept {
    return linux_calls::call(number, args...);
  }

  /// Whether the process has a thread with that id. Signal 0 only asks.
  [[nodiscard]] static bool has_thread(long id) noexcept {
    return call(SYS_tgkill, linux_calls::process_id(), id, 0) != -ESRCH;
  }

  /// Whether the address can be read. The wait ends at once, and for a value that no lock has.
  [[nodiscard]] static bool is_mapped(const void* address) noexcept {
    const std::uintptr_t word = reinterpret_cast<std::uintptr_t>(address) & ~std::uintptr_t{3};
    const kernel_time no_time{0};
    return call(SYS_futex, word, FUTEX_WAIT_PRIVATE, -1, &no_time) != -EFAULT;
  }

  static void wait(arch::atomic<std::uint32_t>& word, std::uint32_t value,
                   nanoseconds at) noexcept {
    if (at >= forever) {
      call(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, nullptr);
    } else if (const nanoseconds length = time_until(at); length > 0) {
      const kernel_time timeout{length};
      call(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, &timeout);
    }
  }

  static void wake_one(arch::atomic<std::uint32_t>& word) noexcept {
    call(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1);
  }
};

}  // namespace objmon::ports
