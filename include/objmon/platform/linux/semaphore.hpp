// Where threads sleep on Linux: each on a futex of its own, or several on one.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>

#include <climits>
#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/platform/address_wait.hpp>
#include <objmon/platform/linux/system.hpp>
#include <objmon/platform/time.hpp>

namespace objmon::ports {

class futex_group {
 public:
  [[nodiscard]] std::uint32_t ticket() const noexcept { return wakes_.load(arch::relaxed); }

#if defined(OBJMON_DIRECT_CALLS) && OBJMON_SYSTEM_CALL_ARGUMENTS == 6
  void sleep_until(std::uint32_t ticket, std::uint32_t bit, nanoseconds at) noexcept {
    const linux_system::kernel_time end{at};
    linux_system::call(SYS_futex, &wakes_, FUTEX_WAIT_BITSET_PRIVATE, ticket,
                       at < forever ? &end : nullptr, nullptr, bit);
  }

  void wake(std::uint32_t bits) noexcept {
    wakes_.fetch_add(1, arch::relaxed);
    linux_system::call(SYS_futex, &wakes_, FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, nullptr, nullptr,
                       bits);
  }
#else
  // Those calls have six arguments, and one is a point on the kernel's own clock, which the C
  // library's may not match. Without the bits, every wake-up is for the whole group.
  void sleep_until(std::uint32_t ticket, std::uint32_t /*bit*/, nanoseconds at) noexcept {
    linux_system::wait(wakes_, ticket, at);
  }

  void wake(std::uint32_t /*bits*/) noexcept {
    wakes_.fetch_add(1, arch::relaxed);
    linux_system::call(SYS_futex, &wakes_, FUTEX_WAKE_PRIVATE, INT_MAX);
  }
#endif

 private:
  arch::atomic<std::uint32_t> wakes_{0};
};

struct futex_semaphore : address_semaphore<linux_system> {
  using group = futex_group;
};

}  // namespace objmon::ports
