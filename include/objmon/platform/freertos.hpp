// FreeRTOS, on any processor. docs/embedded.md shows how to set it up.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include <objmon/arch/compiler.hpp>
#include <objmon/platform/concept.hpp>
#include <objmon/platform/rtos/freertos_kernel.hpp>
#include <objmon/platform/rtos/freertos_lending.hpp>
#include <objmon/platform/rtos/freertos_pool.hpp>
#include <objmon/platform/rtos/freertos_tasks.hpp>
#include <objmon/platform/rtos/microcontroller.hpp>
#include <objmon/platform/time.hpp>

namespace objmon::ports {

/// What `freertos_port` needs to be told. Every member is static.
///
/// | Member | Contract |
/// |---|---|
/// | `limits` | A `platform_limits`, as from `microcontroller_limits` |
/// | `local_storage_index` | Which of each task's thread-local storage pointers objmon may use |
/// | `print_error(text)`, `abort()` | For the default failure handler |
/// | `notification_index` | Optional: which notification of each task objmon may use. Not 0 |
/// | `in_interrupt()` | Whether the caller is a handler. Optional on a Cortex-M or a simulator |
/// | `kernel_mutexes` | Optional: monitors borrow from a pool of that many kernel mutexes |
/// | `arena_bytes` | Optional: the size of the static memory for tables that grow |
template <class C>
concept freertos_config = requires(const char* text) {
  { C::limits } -> std::convertible_to<platform_limits>;
  { C::local_storage_index } -> std::convertible_to<BaseType_t>;
  C::print_error(text);
  C::abort();
};

namespace freertos {

template <class Config>
concept has_pool = requires { Config::kernel_mutexes; };

using deletion_hook = void (*)(void* task) noexcept;

/// Set as the first context is claimed.
inline constinit deletion_hook on_task_deleted = nullptr;

#ifdef OBJMON_FREERTOS_HOOKS
/// The kernel calls it in a critical section.
extern "C" OBJMON_KEEP inline void objmon_task_deleted(void* task) {
  if (on_task_deleted != nullptr) {
    on_task_deleted(task);
  }
}
#endif

template <class Config>
constexpr bool check_notification() noexcept {
  if constexpr (has_notification<Config>) {
    static_assert(0 < Config::notification_index &&
                      Config::notification_index < configTASK_NOTIFICATION_ARRAY_ENTRIES,
                  "objmon: notification_index must be below configTASK_NOTIFICATION_ARRAY_ENTRIES, "
                  "and not 0, which stream buffers use");
    static_assert(
        sees_every_deletion || !has_notification<Config>,
        "objmon: include <objmon/platform/freertos_hooks.h> at the end of "
        "FreeRTOSConfig.h, and call objmon_task_deleted in any traceTASK_DELETE of your own");
  }
  return true;
}

}  // namespace freertos

/// The port for FreeRTOS, from `<objmon/platform/freertos.hpp>`.
template <freertos_config Config>
class freertos_port : public microcontroller<freertos::section<Config>, Config> {
  static_assert(Config::local_storage_index < configNUM_THREAD_LOCAL_STORAGE_POINTERS,
                "objmon: raise configNUM_THREAD_LOCAL_STORAGE_POINTERS in FreeRTOSConfig.h");
  static_assert(freertos::check_notification<Config>());

  using tasks = freertos::task_table<Config>;

 public:
  static constexpr platform_limits limits = [] {
    platform_limits chosen = Config::limits;
    chosen.clock_step = freertos::clock<Config>::tick;
    return chosen;
  }();

  using semaphore = freertos::semaphore<Config>;
  using inheritor = std::conditional_t<freertos::has_pool<Config>, freertos::pool_inheritor<Config>,
                                       freertos::lending_inheritor<Config>>;
  using defaults = real_time_defaults<queue::priority_inherit>;

  static bool is_outside_task() noexcept { return freertos::in_interrupt<Config>(); }

  /// Pure but for its cache, which lets the compiler drop repeated calls.
  template <class T>
  [[gnu::pure]] OBJMON_OUT_OF_LINE static T& current() noexcept {
    const auto* own = tasks::caller();
    return freertos_port::template bound_or_sentinel<T>(own != nullptr ? own->context : nullptr);
  }

  template <class T>
  static void bind(T& object) noexcept {
    tasks::enrol(&object, object.id);
  }

  /// The start-up code counts as a task that has ended once the scheduler runs.
  template <auto OnExit>
  static void announce_exits() noexcept {
    const freertos::scoped_section<Config> section;
#ifdef OBJMON_FREERTOS_HOOKS
    freertos::on_task_deleted = [](void* task) noexcept { end<OnExit>(tasks::of(task)); };
#endif
    end<OnExit>(tasks::of_finished_start_up());
  }

  static void count_call(int change) noexcept {
    if (auto* own = tasks::caller()) {
      own->holds += static_cast<std::uint32_t>(change);
    }
  }

  static constexpr bool is_multiprocessor() noexcept { return freertos::has_several_cores; }
  static constexpr bool enable_heavy_fence() noexcept { return !is_multiprocessor(); }
  static constexpr bool heavy_fence() noexcept { return !is_multiprocessor(); }

  static nanoseconds now() noexcept { return freertos::clock<Config>::now(); }
  static void yield() noexcept { taskYIELD(); }

  static int priority() noexcept {
    TaskHandle_t task = xTaskGetCurrentTaskHandle();
    return task != nullptr ? static_cast<int>(freertos::own_priority_of(task)) : 0;
  }

  static void print_error(const char* text) noexcept { Config::print_error(text); }
  [[noreturn]] static void abort() noexcept { Config::abort(); }

 private:
  template <auto OnExit>
  static void end(typename tasks::record* ended) noexcept {
    if (ended != nullptr) {
      OnExit(ended->context, ended->holds != 0);
      tasks::vacate(*ended);
    }
  }
};

}  // namespace objmon::ports
