// Linux: futexes, membarrier and anonymous pages.
#pragma once

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <new>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/platform/address_wait.hpp>
#include <objmon/platform/concept.hpp>
#include <objmon/platform/robust_life.hpp>
#include <objmon/platform/time.hpp>

namespace objmon::ports {

struct linux_system {
  /// A system call that leaves errno alone, as callers of a lock expect. Errors are negative.
  template <class... Args>
  static long call(long number, Args... args) noexcept {
    const int saved = errno;
    const long result = syscall(number, args...);
    const long outcome = result < 0 ? -errno : result;
    errno = saved;
    return outcome;
  }

  static nanoseconds now() noexcept {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return nanoseconds{time.tv_sec} * second + time.tv_nsec;
  }

  static void wait(arch::atomic<std::uint32_t>& word, std::uint32_t value,
                   nanoseconds at) noexcept {
    if (at >= forever) {
      call(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, nullptr);
      return;
    }
    // The kernel's timespec holds longs whatever time_t is; a day fits on 32-bit systems.
    const nanoseconds length = detail::earlier(at - now(), 86'400 * second);
    if (length > 0) {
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

class linux_port {
 public:
  static constexpr platform_limits limits{};

  using lock = address_lock<linux_system>;
  using semaphore = address_semaphore<linux_system>;
  using life = robust_life;

  template <class T>
  OBJMON_INLINE static T& current() noexcept {
    return *bound<T>;
  }

  template <class T>
  static void bind(T& object) noexcept {
    bound<T> = &object;
  }

  template <class T>
  static T& process_wide() noexcept {
    // Acquire: partner of the release in create.
    T* object = instance<T>.load(arch::acquire);
    return object != nullptr ? *object : create<T>();
  }

  static bool start(void (*on_load)(), void (*in_fork_child)()) noexcept {
    on_load();
    return pthread_atfork(nullptr, nullptr, in_fork_child) == 0;
  }

  static nanoseconds now() noexcept { return linux_system::now(); }

  static void yield() noexcept { sched_yield(); }

  static bool is_multiprocessor() noexcept {
    cpu_set_t allowed{};
    // The call fails only where the processors outnumber the set.
    return linux_system::call(SYS_sched_getaffinity, 0, sizeof allowed, &allowed) < 0 ||
           CPU_COUNT(&allowed) > 1;
  }

  /// Real-time priorities (1 to 99) rank above every nice level (-40 to -1).
  static int priority() noexcept {
    sched_param realtime{};
    linux_system::call(SYS_sched_getparam, 0, &realtime);
    if (realtime.sched_priority > 0) {
      return realtime.sched_priority;
    }
    return static_cast<int>(linux_system::call(SYS_getpriority, PRIO_PROCESS, 0)) - 41;
  }

  static bool enable_heavy_fence() noexcept {
    return membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) && heavy_fence();
  }

  static bool heavy_fence() noexcept { return membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED); }

  static void* allocate(std::size_t bytes) noexcept {
    void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? nullptr : pages;
  }

  static void deallocate(void* pages, std::size_t bytes) noexcept { munmap(pages, bytes); }

  static void print_error(const char* text) noexcept {
    linux_system::call(SYS_write, STDERR_FILENO, text, std::strlen(text));
  }

  [[noreturn]] static void abort() noexcept { std::abort(); }

 private:
  static bool membarrier(int command) noexcept {
    // The kernel may be short of memory for a moment; any other refusal is final.
    for (int attempt = 0; attempt < 100; ++attempt) {
      const long result = linux_system::call(SYS_membarrier, command, 0, 0);
      if (result != -ENOMEM) {
        return result == 0;
      }
      yield();
    }
    return false;
  }

  template <class T>
  OBJMON_COLD static T& create() noexcept {
    void* pages = allocate(sizeof(T));
    if (pages == nullptr) {
      print_error("objmon: the system has no memory for the process-wide state\n");
      abort();
    }
    T* made = new (pages) T;
    T* first = nullptr;
    // Release: partner of the acquires here and in process_wide.
    if (instance<T>.compare_exchange_strong(first, made, arch::acq_rel, arch::acquire)) {
      return *made;
    }
    deallocate(pages, sizeof(T));
    return *first;
  }

  template <class T>
  static constinit inline T unbound{};

  template <class T>
  static constinit inline thread_local T* bound = &unbound<T>;

  template <class T>
  static constinit inline arch::atomic<T*> instance{};
};

}  // namespace objmon::ports
