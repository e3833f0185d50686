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
      // The kernel's timespec holds longs whatever time_t is.
      const struct {
        long seconds;
        long fraction;
      } timeout{static_cast<long>(length / second), static_cast<long>(length % second)};
      call(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, &timeout);
    }
  }

  static void wake_one(arch::atomic<std::uint32_t>& word) noexcept {
    call(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1);
  }
};

}  // namespace objmon::ports
