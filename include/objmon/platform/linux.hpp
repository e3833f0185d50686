// Linux: futexes, membarrier and anonymous pages.
#pragma once

#include <linux/membarrier.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <cerrno>

#include <objmon/arch/compiler.hpp>
#include <objmon/platform/address_wait.hpp>
#include <objmon/platform/concept.hpp>
#include <objmon/platform/linux_modules.hpp>
#include <objmon/platform/linux_system.hpp>
#include <objmon/platform/module.hpp>
#include <objmon/platform/pi_futex.hpp>
#include <objmon/platform/posix_system.hpp>
#include <objmon/platform/robust_life.hpp>

namespace objmon::ports {

class linux_port : public posix_system {
 public:
  static constexpr platform_limits limits{.fibers = true};

  using lock = address_lock<linux_system>;
  using semaphore = address_semaphore<linux_system>;
  using life = robust_life;
  using inheritor = pi_futex;

  template <class T>
  OBJMON_INLINE static T& current() noexcept {
    return linux_binding::current<T>();
  }

  template <class T>
  static void bind(T& object) noexcept {
    linux_binding::bind(&object);
  }

  template <class T>
  static T& process_wide() noexcept {
    return linux_binding::state::object<T>();
  }

  OBJMON_MODULE_LOCAL static bool start(void (*on_load)(), void (*in_fork_child)()) noexcept {
    (void)linux_binding::state::joined();
    on_load();
    return fork_watch<linux_binding::state>::start(in_fork_child);
  }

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

}  // namespace objmon::ports
