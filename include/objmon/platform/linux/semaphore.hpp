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

#ifdef __i386__
// A group's calls have six arguments, which is one more than `linux_system::call` takes here.
using futex_semaphore = address_semaphore<linux_system>;
#else
class futex_group {
 public:
  [[nodiscard]] std::uint32_t ticket() const noexcept { return wakes_.load(arch::relaxed); }

  void sleep_until(std::uint32_t ticket, std::uint32_t bit, nanoseconds at) noexcept {
    // Unlike FUTEX_WAIT, this takes a point on the monotonic clock.
    const linux_system::kernel_time end{at};
    linux_system::call(SYS_futex, &wakes_, FUTEX_WAIT_BITSET_PRIVATE, ticket,
                       at < forever ? &end : nullptr, nullptr, bit);
  }

  void wake(std::uint32_t bits) noexcept {
    wakes_.fetch_add(1, arch::relaxed);
    linux_system::call(SYS_futex, &wakes_, FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, nullptr, nullptr,
                       bits);
  }

 private:
  arch::atomic<std::uint32_t> wakes_{0};
};

struct futex_semaphore : address_semaphore<linux_system> {
  using group = futex_group;
};
#endif

}  // namespace objmon::ports
