// Linux's system calls.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/platform/posix_system.hpp>
#include <objmon/platform/time.hpp>

namespace objmon::ports {

struct linux_system : posix_system {
  /// The kernel's timespec holds longs whatever time_t is.
  struct kernel_time {
    explicit kernel_time(nanoseconds time) noexcept
        : seconds{static_cast<long>(time / second)}, fraction{static_cast<long>(time % second)} {}

    long seconds;
    long fraction;
  };

  /// A system call that leaves errno alone. Errors are negative.
  template <class... Args>
  OBJMON_OUT_OF_LINE static long call(long number, Args... args) noexcept {
    const preserved_errno preserved;
    const long result = syscall(number, args...);
    return result < 0 ? -errno : result;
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
