// Cortex-M with a scheduler of your own. docs/embedded.md shows how to use it.
#pragma once

#include <concepts>
#include <cstdint>

#include <objmon/arch/compiler.hpp>
#include <objmon/arch/cortex_m.hpp>
#include <objmon/platform/concept.hpp>
#include <objmon/platform/inheritance.hpp>
#include <objmon/platform/rtos/microcontroller.hpp>
#include <objmon/platform/time.hpp>

namespace objmon::ports {

/// What `bare_metal_port` needs from your scheduler. Every member is static.
///
/// | Member | Contract |
/// |---|---|
/// | `limits` | A `platform_limits`, as from `microcontroller_limits` |
/// | `task`, `running()` | Your type of task, and the current one |
/// | `local(task)` | A `void*&` in the task, for the port. It starts as null |
/// | `block_running_until(at)` | Blocks the current task until it is woken or the time has come |
/// | `wake(task)` | May come from an interrupt handler, and for a task that is awake |
/// | `now()` | Monotonic `nanoseconds` |
/// | `yield()` | Lets other tasks run |
/// | `priority()` | The current task's priority; higher is more urgent |
/// | `print_error(text)`, `abort()` | For the default failure handler |
/// | `inheritor` | Optional: a `priority_inheritor` |
/// | `arena_bytes` | Optional: the size of the static memory for tables that grow |
///
/// `block_running_until` and `wake` are called with interrupts masked, and must leave the switch
/// pending until they are unmasked, as PendSV does. Tasks that follow each other may share the
/// value of `local`, and so a context. Without an `inheritor` the default queue is
/// `queue::priority`.
template <class K>
concept bare_metal_kernel = requires(typename K::task& task, nanoseconds at, const char* text) {
  { K::limits } -> std::convertible_to<platform_limits>;

  { K::running() } -> std::same_as<typename K::task&>;
  { K::local(task) } -> std::same_as<void*&>;

  K::block_running_until(at);
  K::wake(task);

  { K::now() } -> std::same_as<nanoseconds>;
  K::yield();
  { K::priority() } -> std::same_as<int>;
  K::print_error(text);
  K::abort();
};

class masking_lock {
 public:
  OBJMON_INLINE void lock() noexcept { before_ = arch::cortex_m::mask_interrupts(); }
  OBJMON_INLINE void unlock() const noexcept { arch::cortex_m::restore_interrupts(before_); }

 private:
  std::uint32_t before_ = 0;
};

/// Before blocking: under an outer mask the switch would never come.
template <bare_metal_kernel Kernel>
void require_unmasked(const arch::masked_interrupts& own) noexcept {
  if (own.is_nested()) {
    Kernel::print_error("objmon: blocking with interrupts masked\n");
    Kernel::abort();
  }
}

template <bare_metal_kernel Kernel>
class masking_semaphore {
 public:
  void wait_until(nanoseconds at) noexcept {
    block_unless_posted(at);
    arch::cortex_m::take_pending_interrupts();
    const arch::masked_interrupts masked;
    sleeper_ = nullptr;
    posted_ = false;
  }

  void post() noexcept {
    const arch::masked_interrupts masked;
    posted_ = true;
    if (sleeper_ != nullptr) {
      Kernel::wake(*sleeper_);
    }
  }

 private:
  void block_unless_posted(nanoseconds at) noexcept {
    const arch::masked_interrupts masked;
    require_unmasked<Kernel>(masked);
    if (!posted_) {
      sleeper_ = &Kernel::running();
      Kernel::block_running_until(at);
    }
  }

  typename Kernel::task* sleeper_ = nullptr;
  bool posted_ = false;
};

template <class Kernel>
struct kernel_scheduling {
  using defaults = real_time_defaults<queue::priority>;
};

/// A kernel that has mutexes with priority inheritance offers them as its `inheritor`.
template <inheriting_port Kernel>
struct kernel_scheduling<Kernel> {
  using inheritor = typename Kernel::inheritor;
  using defaults = real_time_defaults<queue::priority_inherit>;
};

/// The port for one Cortex-M core with a scheduler of your own, from
/// `<objmon/platform/bare_metal.hpp>`.
template <bare_metal_kernel Kernel>
class bare_metal_port : public microcontroller<masking_lock, Kernel>,
                        public kernel_scheduling<Kernel> {
 public:
  static constexpr platform_limits limits = Kernel::limits;

  using semaphore = masking_semaphore<Kernel>;

  static bool is_outside_task() noexcept { return arch::cortex_m::in_interrupt(); }

  /// A handler gets the sentinel, so that it cannot pass for the task that it interrupted.
  template <class T>
  static T& current() noexcept {
    return bare_metal_port::template bound_or_sentinel<T>(
        is_outside_task() ? nullptr : Kernel::local(Kernel::running()));
  }

  template <class T>
  static void bind(T& object) noexcept {
    Kernel::local(Kernel::running()) = &object;
  }

  static nanoseconds now() noexcept { return Kernel::now(); }
  static void yield() noexcept { Kernel::yield(); }
  static int priority() noexcept { return Kernel::priority(); }
  static void print_error(const char* text) noexcept { Kernel::print_error(text); }
  [[noreturn]] static void abort() noexcept { Kernel::abort(); }
};

}  // namespace objmon::ports
