// The system's services, straight from Linux.
//
// A program may replace any function of the C library with one that locks a monitor. Called from
// the midst of a lock, that would recurse or deadlock. OBJMON_LIBC_CALLS calls them all the same.
#pragma once

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <type_traits>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/arch/system_call.hpp>
#include <objmon/platform/linux/vdso.hpp>
#include <objmon/platform/posix/libc_calls.hpp>
#include <objmon/platform/time.hpp>

#if defined(OBJMON_SYSTEM_CALL_ARGUMENTS) && !defined(OBJMON_LIBC_CALLS)
#define OBJMON_DIRECT_CALLS
#endif

namespace objmon::ports {

// A sanitizer has to hear of pages. These are its own functions, and null where there is none.
[[gnu::weak, gnu::visibility("default")]] void* sanitizer_mmap(void*, std::size_t, int, int, int,
                                                               long) asm("__interceptor_mmap");
[[gnu::weak, gnu::visibility("default")]] int sanitizer_munmap(void*, std::size_t) asm(
    "__interceptor_munmap");

class linux_calls : public libc_calls {
 public:
  /// The kernel's timespec holds longs whatever time_t is.
  struct kernel_time {
    explicit kernel_time(nanoseconds time) noexcept
        : seconds{static_cast<long>(time / second)}, fraction{static_cast<long>(time % second)} {}

    long seconds;
    long fraction;
  };

  /// A system call that leaves errno alone. Errors are negative.
  template <class... Args>
  static long call(long number, Args... args) noexcept {
#ifdef OBJMON_DIRECT_CALLS
    static_assert(sizeof...(args) <= OBJMON_SYSTEM_CALL_ARGUMENTS);
    return arch::system_call(number, as_long(args)...);
#else
    return call_through_libc(number, as_long(args)...);
#endif
  }

  static bool is_first_thread() noexcept { return call(SYS_gettid) == call(SYS_getpid); }

  static bool wipe_on_fork(void* pages, std::size_t bytes) noexcept {
    constexpr int advice = 18;  // MADV_WIPEONFORK, from Linux 4.14 on.
    // qemu-user accepts any advice, even one that does not exist, and ignores it.
    return call(SYS_madvise, pages, bytes, advice) == 0 && call(SYS_madvise, pages, bytes, -1) != 0;
  }

#ifdef OBJMON_DIRECT_CALLS
  /// Checks of an indirect call would look for a type's signature in front of the kernel's code.
#ifdef __clang__
  [[clang::no_sanitize("function", "cfi-icall")]]
#endif
  static nanoseconds now(clockid_t clock = CLOCK_MONOTONIC) noexcept {
    kernel_time time{0};
    const clock_function known = clock_reader.load(arch::relaxed);
    if ((known != nullptr ? known : find_clock())(clock, &time) != 0) [[unlikely]] {
      ask_kernel_for_time(clock, &time);
    }
    return nanoseconds{time.seconds} * second + time.fraction;
  }

  static void yield() noexcept { call(SYS_sched_yield); }

  static void nap() noexcept {
    const kernel_time length{50 * microsecond};
    call(SYS_nanosleep, &length, nullptr);
  }

  static long process_id() noexcept { return call(SYS_getpid); }

  static void* map(std::size_t bytes, int file) noexcept {
    if (sanitizer_mmap != nullptr) {
      return or_null(sanitizer_mmap(nullptr, bytes, protection, flags_for(file), file, 0));
    }
#if defined(__i386__)
    const long arguments[]{0, as_long(bytes), protection, flags_for(file), file, 0};
    const long result = call(SYS_mmap, arguments);
#elif defined(SYS_mmap2)
    const long result = call(SYS_mmap2, nullptr, bytes, protection, flags_for(file), file, 0);
#else
    const long result = call(SYS_mmap, nullptr, bytes, protection, flags_for(file), file, 0);
#endif
    return result < 0 && result >= -4095 ? nullptr : reinterpret_cast<void*>(result);
  }

  static void unmap(void* pages, std::size_t bytes) noexcept {
    if (sanitizer_munmap != nullptr) {
      sanitizer_munmap(pages, bytes);
    } else {
      call(SYS_munmap, pages, bytes);
    }
  }

  static void print_error(const char* text) noexcept {
    call(SYS_write, STDERR_FILENO, text, __builtin_strlen(text));
  }
#endif

 private:
  template <class Argument>
  static long as_long(Argument argument) noexcept {
    if constexpr (std::is_integral_v<Argument> || std::is_enum_v<Argument>) {
      return static_cast<long>(argument);
    } else {
      return reinterpret_cast<long>(argument);
    }
  }

#ifdef OBJMON_DIRECT_CALLS
  using clock_function = int (*)(clockid_t, kernel_time*);

  OBJMON_MODULE_LOCAL static int ask_kernel_for_time(clockid_t clock, kernel_time* time) noexcept {
    return static_cast<int>(call(SYS_clock_gettime, clock, time));
  }

  OBJMON_MODULE_LOCAL OBJMON_COLD static clock_function find_clock() noexcept {
    const preserved_errno preserved;
#ifdef __aarch64__
    const std::uintptr_t found = elf::find_in_vdso("__kernel_clock_gettime");
#else
    const std::uintptr_t found = elf::find_in_vdso("__vdso_clock_gettime");
#endif
    const auto reader = found != 0 ? reinterpret_cast<clock_function>(found) : &ask_kernel_for_time;
    clock_reader.store(reader, arch::relaxed);
    return reader;
  }

  OBJMON_MODULE_LOCAL static constinit inline arch::atomic<clock_function> clock_reader{};
#else
  template <class... Longs>
  OBJMON_OUT_OF_LINE static long call_through_libc(long number, Longs... arguments) noexcept {
    const preserved_errno preserved;
    const long result = syscall(number, arguments...);
    return result < 0 ? -errno : result;
  }
#endif
};

}  // namespace objmon::ports
