// The system's services, through the C library.
#pragma once

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <ctime>

#include <objmon/arch/compiler.hpp>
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

struct libc_calls {
  static nanoseconds now(clockid_t clock = CLOCK_MONOTONIC) noexcept {
    timespec time{};
    clock_gettime(clock, &time);
    return nanoseconds{time.tv_sec} * second + time.tv_nsec;
  }

  static void yield() noexcept { sched_yield(); }

  /// Unlike a yield, it lets a thread of lower priority run. It is no cancellation point.
  OBJMON_COLD static void nap() noexcept {
    const preserved_errno preserved;
    int cancellation = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    const timespec length{0, 50 * microsecond};
    nanosleep(&length, nullptr);
    pthread_setcancelstate(cancellation, &cancellation);
  }

  static long process_id() noexcept { return getpid(); }

  /// Whether the caller is known to be the thread that the process began with.
  static bool is_first_thread() noexcept { return false; }

  /// Zeroed pages, or a private copy of a file's.
  static void* map(std::size_t bytes, int file) noexcept {
    return or_null(mmap(nullptr, bytes, protection, flags_for(file), file, 0));
  }

  static void unmap(void* pages, std::size_t bytes) noexcept { munmap(pages, bytes); }

  /// Asks that the child of a fork find these pages zeroed. False if it will not.
  static bool wipe_on_fork(void* /*pages*/, std::size_t /*bytes*/) noexcept { return false; }

  static void print_error(const char* text) noexcept {
    [[maybe_unused]] const auto written = write(STDERR_FILENO, text, __builtin_strlen(text));
  }

  static constexpr int no_file = -1;

 protected:
  static constexpr int protection = PROT_READ | PROT_WRITE;

  static int flags_for(int file) noexcept { return MAP_PRIVATE | (file == no_file ? MAP_ANON : 0); }
  static void* or_null(void* pages) noexcept { return pages == MAP_FAILED ? nullptr : pages; }
};

}  // namespace objmon::ports
