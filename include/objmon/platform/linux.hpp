// Linux: futexes, membarrier and anonymous pages.
#pragma once

#include <fcntl.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstdint>

#include <objmon/arch/compiler.hpp>
#include <objmon/platform/address_wait.hpp>
#include <objmon/platform/concept.hpp>
#include <objmon/platform/linux/modules.hpp>
#include <objmon/platform/linux/numa.hpp>
#include <objmon/platform/linux/pi_futex.hpp>
#include <objmon/platform/linux/robust_life.hpp>
#include <objmon/platform/linux/semaphore.hpp>
#include <objmon/platform/linux/system.hpp>
#include <objmon/platform/module.hpp>
#include <objmon/platform/posix/fork_watch.hpp>
#include <objmon/util/fixed_array.hpp>
#include <objmon/util/message.hpp>

namespace objmon::ports {

/// `Choice::binding` finds the process's state and the calling thread's context. As an argument of
/// its own, a binding that is local to each module would make the whole port so.
template <class Choice>
class basic_linux_port : public forking_system<basic_linux_port<Choice>> {
  using binding = typename Choice::binding;

 public:
  using state = typename binding::state;

  static constexpr platform_limits limits{.fibers = true};

  using lock = address_lock<linux_system>;
  using semaphore = futex_semaphore;
  using life = robust_life;
  using inheritor = pi_futex;

  template <class T>
  OBJMON_INLINE static T& current() noexcept {
    return binding::template current<T>();
  }

  template <class T>
  static void bind(T& object) noexcept {
    binding::bind(&object);
  }

  template <class T>
  static T& process_wide() noexcept {
    return state::template object<T>();
  }

  OBJMON_MODULE_LOCAL static bool start(void (*on_load)(), void (*in_fork_child)()) noexcept {
    (void)robust_life::are_marks_usual();  // Before any sandbox can forbid the question.
    return forking_system<basic_linux_port>::start(on_load, in_fork_child);
  }

  /// True once the threads that have asked have had two processors between them.
  static bool is_multiprocessor() noexcept {
    unsigned long allowed[sizeof(cpu_set_t) / sizeof(long)]{};
    // The call fails only where the processors outnumber the set.
    if (linux_system::call(SYS_sched_getaffinity, 0, sizeof allowed, allowed) < 0) {
      return true;
    }
    arch::atomic<std::uint32_t>& first = state::joined().threads.first_processor;
    std::uint32_t number = 0;
    for (const unsigned long each : allowed) {
      for (unsigned long rest = each; rest != 0; rest &= rest - 1) {
        const std::uint32_t own = number + static_cast<std::uint32_t>(__builtin_ctzl(rest)) + 1;
        std::uint32_t seen = 0;
        if (!first.compare_exchange_strong(seen, own, arch::relaxed, arch::relaxed) &&
            seen != own) {
          return true;
        }
      }
      number += 8 * sizeof each;
    }
    return false;
  }

  /// Under SCHED_DEADLINE a yield gives up the rest of the period, so there it does nothing.
  static void yield() noexcept {
    constexpr long deadline_policy = 6;
    if ((linux_system::call(SYS_sched_getscheduler, 0) & ~SCHED_RESET_ON_FORK) != deadline_policy) {
      linux_system::yield();
    }
  }

  static std::uint32_t numa_node() noexcept { return linux_numa::node(); }

  static bool is_mapped(const void* address) noexcept { return linux_system::is_mapped(address); }

  /// Leaves `name` as it is if there is no such thread.
  static void read_thread_name(std::uint32_t id, detail::fixed_array<char, 16>& name) noexcept {
    detail::message<40> path;
    path.text("/proc/self/task/").number(static_cast<std::intptr_t>(id)).text("/comm");
    const long file = linux_system::call(SYS_openat, AT_FDCWD, path.c_str(), O_RDONLY | O_CLOEXEC);
    if (file < 0) {
      return;
    }
    if (const long size = linux_system::call(SYS_read, file, &name[0], sizeof name); size > 0) {
      name[size - 1] = '\0';  // In the place of the newline.
    }
    linux_system::call(SYS_close, file);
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
    return membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) &&
           membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
  }

  /// Some kernels, such as gVisor, make the child of a fork register anew.
  static bool heavy_fence() noexcept {
    return membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) || enable_heavy_fence();
  }

 private:
  static bool membarrier(int command) noexcept {
    // The kernel may be short of memory for a moment; any other refusal is final.
    for (int attempt = 0; may_call_membarrier && attempt < 100; ++attempt) {
      const long result = linux_system::call(SYS_membarrier, command, 0, 0);
      if (result != -ENOMEM) {
        return result == 0;
      }
      yield();
    }
    return false;
  }
};

struct shared_with_modules {
  using binding = linux_binding;
};

class linux_port : public basic_linux_port<shared_with_modules> {};

}  // namespace objmon::ports
