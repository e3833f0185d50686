// What the Linux and the plain POSIX port have in common.
#pragma once

#include <cstddef>
#include <cstdlib>

#include <objmon/platform/posix/libc_calls.hpp>
#include <objmon/platform/time.hpp>

#ifdef __linux__
#include <objmon/platform/linux/calls.hpp>
#endif

namespace objmon::ports {

#ifdef __linux__
using system_calls = linux_calls;
#else
using system_calls = libc_calls;
#endif

struct posix_system {
  static nanoseconds now() noexcept { return system_calls::now(); }

  /// How long to sleep for a deadline. A day at most, which fits every system's timespec.
  static nanoseconds time_until(nanoseconds at) noexcept {
    return detail::earlier(at - now(), 86'400 * second);
  }

  static void yield() noexcept { system_calls::yield(); }

  static void* allocate(std::size_t bytes) noexcept {
    return system_calls::map(bytes, system_calls::no_file);
  }

  static void deallocate(void* pages, std::size_t bytes) noexcept {
    system_calls::unmap(pages, bytes);
  }

  static void print_error(const char* text) noexcept { system_calls::print_error(text); }

  [[noreturn]] static void abort() noexcept { std::abort(); }
};

}  // namespace objmon::ports
