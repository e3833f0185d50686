// What the Linux and the plain POSIX port have in common.
#pragma once

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <ctime>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/platform/module.hpp>
#include <objmon/platform/time.hpp>

namespace objmon::ports {

/// Callers of a lock expect it to leave errno alone. For functions that are never inlined: the
/// compiler would keep errno's address while a fiber moves to another thread.
class preserved_errno {
 public:
  preserved_errno() = default;
  preserved_errno(const preserved_errno&) = delete;
  preserved_errno& operator=(const preserved_errno&) = delete;
  ~preserved_errno() { errno = saved_; }

 private:
  int saved_ = errno;
};

struct posix_system {
  static nanoseconds now() noexcept {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return nanoseconds{time.tv_sec} * second + time.tv_nsec;
  }

  /// How long to sleep for a deadline. A day at most, which fits every system's timespec.
  static nanoseconds time_until(nanoseconds at) noexcept {
    return detail::earlier(at - now(), 86'400 * second);
  }

  static void yield() noexcept { sched_yield(); }

  static void* allocate(std::size_t bytes) noexcept {
    void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    return pages == MAP_FAILED ? nullptr : pages;
  }

  static void deallocate(void* pages, std::size_t bytes) noexcept { munmap(pages, bytes); }

  static void print_error(const char* text) noexcept {
    [[maybe_unused]] const auto written = write(STDERR_FILENO, text, __builtin_strlen(text));
  }

  [[noreturn]] static void abort() noexcept { std::abort(); }
};

/// Every module has fork handlers, since the C library drops those of one that is unloaded. The
/// first to run in the child does the work.
template <class State>
class OBJMON_MODULE_LOCAL fork_watch {
 public:
  static bool start(void (*in_child)()) noexcept {
    hook = in_child;
    return pthread_atfork(&prepare, nullptr, &recover) == 0;
  }

 private:
  static void prepare() noexcept { State::joined().is_forking.store(1, arch::relaxed); }

  static void recover() noexcept {
    if (State::joined().is_forking.exchange(0, arch::relaxed) != 0) {
      State::joined().threads.recover_from_fork(hook);
    }
  }

  using function = void (*)();
  static constinit inline function hook = nullptr;
};

}  // namespace objmon::ports
