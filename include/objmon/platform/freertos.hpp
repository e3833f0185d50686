// FreeRTOS on one Cortex-M core. docs/embedded.md shows how to set it up.
#pragma once

// clang-format off: the kernel's other headers need this one first
#include <FreeRTOS.h>
// clang-format on
#include <semphr.h>
#include <task.h>

#include <cstddef>
#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/cortex_m.hpp>
#include <objmon/platform/concept.hpp>
#include <objmon/platform/inheritance.hpp>
#include <objmon/platform/rtos/microcontroller.hpp>
#include <objmon/platform/time.hpp>

static_assert(configSUPPORT_STATIC_ALLOCATION && configUSE_MUTEXES && INCLUDE_uxTaskPriorityGet &&
                  INCLUDE_xTaskGetSchedulerState,
              "objmon: set configSUPPORT_STATIC_ALLOCATION, configUSE_MUTEXES, "
              "INCLUDE_uxTaskPriorityGet and INCLUDE_xTaskGetSchedulerState in FreeRTOSConfig.h");

#if defined(configNUMBER_OF_CORES) && configNUMBER_OF_CORES > 1
#error "objmon: the FreeRTOS port is for one core"
#endif

namespace objmon::ports {

struct freertos_clock {
  /// Rounded down, so that the clock is never ahead.
  static constexpr nanoseconds tick = second / configTICK_RATE_HZ;

  static nanoseconds now() noexcept {
    TimeOut_t time;
    vTaskSetTimeOutState(&time);
    constexpr std::uint64_t ticks_per_overflow = std::uint64_t{portMAX_DELAY} + 1;
    const auto overflows = static_cast<std::uint64_t>(time.xOverflowCount);
    return static_cast<nanoseconds>(overflows * ticks_per_overflow + time.xTimeOnEntering) * tick;
  }

  /// Rounds up. A longer time than the kernel can count comes back early, which is allowed.
  static TickType_t ticks_until(nanoseconds at) noexcept {
    if (at >= forever) {
      return portMAX_DELAY;
    }
    const nanoseconds length = at == 0 ? 0 : at - now();
    const auto ticks = static_cast<std::uint64_t>(length > 0 ? length + tick - 1 : 0) / tick;
    return ticks < portMAX_DELAY ? static_cast<TickType_t>(ticks) : portMAX_DELAY - 1;
  }
};

/// A critical section, in a task or a handler.
class freertos_lock {
 public:
  void lock() noexcept {
    if (arch::cortex_m::in_interrupt()) {
      before_ = taskENTER_CRITICAL_FROM_ISR();
    } else {
      taskENTER_CRITICAL();
    }
  }

  void unlock() const noexcept {
    if (arch::cortex_m::in_interrupt()) {
      taskEXIT_CRITICAL_FROM_ISR(before_);
    } else {
      taskEXIT_CRITICAL();
    }
  }

 private:
  UBaseType_t before_ = 0;
};

/// Not a task notification, whose first index stream buffers use. The first sleep makes the
/// kernel's semaphore, which neither a constant initializer nor an interrupt handler can do.
class freertos_semaphore {
 public:
  void wait_until(nanoseconds at) noexcept {
    if (handle_ == nullptr) {
      taskENTER_CRITICAL();
      handle_ = xSemaphoreCreateBinaryStatic(&storage_);
      taskEXIT_CRITICAL();
      return;  // Early, in case a post has come already.
    }
    xSemaphoreTake(handle_, freertos_clock::ticks_until(at));
  }

  void post() noexcept {
    freertos_lock section;
    section.lock();
    SemaphoreHandle_t made = handle_;
    section.unlock();
    if (made == nullptr) {
      return;
    }
    if (arch::cortex_m::in_interrupt()) {
      BaseType_t outranks = pdFALSE;
      xSemaphoreGiveFromISR(made, &outranks);
      portYIELD_FROM_ISR(outranks);
    } else {
      xSemaphoreGive(made);
    }
  }

 private:
  StaticSemaphore_t storage_{};
  SemaphoreHandle_t handle_ = nullptr;
};

/// A monitor borrows one of `Count` kernel mutexes while tasks hold it or queue for it. Its word is
/// that mutex's place, plus one.
template <std::uint32_t Count>
class freertos_inheritor {
 public:
  using guard = freertos_lock;

  static kernel_verdict lock_until(kernel_word& word, nanoseconds at) noexcept {
    loan* borrowed = join(word);
    if (borrowed == nullptr) {
      return kernel_verdict::exhausted;
    }
    if (xSemaphoreTake(borrowed->handle, freertos_clock::ticks_until(at)) == pdTRUE) {
      borrowed->holder = xTaskGetCurrentTaskHandle();
      return kernel_verdict::acquired;
    }
    taskENTER_CRITICAL();
    leave(word, *borrowed);
    taskEXIT_CRITICAL();
    return kernel_verdict::busy;
  }

  static bool is_holder(std::uint32_t value) noexcept {
    return value <= Count && loans[value - 1].holder == xTaskGetCurrentTaskHandle();
  }

  static void unlock(kernel_word& word) noexcept {
    // No other task may find the mutex returned to the pool and yet held.
    vTaskSuspendAll();
    loan& borrowed = loans[word.load(arch::relaxed) - 1];
    borrowed.holder = nullptr;
    leave(word, borrowed);
    xSemaphoreGive(borrowed.handle);
    xTaskResumeAll();
  }

 private:
  struct loan {
    StaticSemaphore_t storage;
    SemaphoreHandle_t handle;
    TaskHandle_t holder;
    std::uint32_t users;
  };

  static loan* join(kernel_word& word) noexcept {
    taskENTER_CRITICAL();
    std::uint32_t place = word.load(arch::relaxed);
    for (std::uint32_t index = 0; place == 0 && index < Count; ++index) {
      place = loans[index].users == 0 ? index + 1 : 0;
    }
    loan* borrowed = place != 0 ? &loans[place - 1] : nullptr;
    if (borrowed != nullptr) {
      word.store(place, arch::relaxed);
      ++borrowed->users;
      if (borrowed->handle == nullptr) {
        borrowed->handle = xSemaphoreCreateMutexStatic(&borrowed->storage);
      }
    }
    taskEXIT_CRITICAL();
    return borrowed;
  }

  static void leave(kernel_word& word, loan& borrowed) noexcept {
    if (--borrowed.users == 0) {
      word.store(0, arch::relaxed);
    }
  }

  static constinit inline loan loans[Count]{};
};

/// What `freertos_port` needs to be told. Every member is static.
///
/// | Member | Contract |
/// |---|---|
/// | `limits` | A `platform_limits`, as from `microcontroller_limits` |
/// | `arena_bytes` | The size of the static memory from which contexts come |
/// | `mutexes` | How many monitors may be held or queued for at one time |
/// | `local_storage_index` | Which of each task's thread-local storage pointers objmon may use |
/// | `print_error(text)`, `abort()` | For the default failure handler |
template <class C>
concept freertos_config = requires(const char* text) {
  { C::limits } -> std::convertible_to<platform_limits>;
  { C::arena_bytes } -> std::convertible_to<std::size_t>;
  { C::mutexes } -> std::convertible_to<std::uint32_t>;
  { C::local_storage_index } -> std::convertible_to<BaseType_t>;
  C::print_error(text);
  C::abort();
};

/// The port for FreeRTOS on one Cortex-M core, from `<objmon/platform/freertos.hpp>`.
template <freertos_config Config>
class freertos_port : public microcontroller<freertos_lock, Config::arena_bytes> {
  static_assert(Config::local_storage_index < configNUM_THREAD_LOCAL_STORAGE_POINTERS,
                "objmon: raise configNUM_THREAD_LOCAL_STORAGE_POINTERS in FreeRTOSConfig.h");

 public:
  static constexpr platform_limits limits = [] {
    platform_limits chosen = Config::limits;
    chosen.clock_step = freertos_clock::tick;
    return chosen;
  }();

  using semaphore = freertos_semaphore;
  using inheritor = freertos_inheritor<Config::mutexes>;
  using defaults = real_time_defaults<queue::priority_inherit>;

  static bool is_outside_task() noexcept {
    return arch::cortex_m::in_interrupt() || xTaskGetSchedulerState() == taskSCHEDULER_NOT_STARTED;
  }

  template <class T>
  static T& current() noexcept {
    return freertos_port::template bound_or_sentinel<T>(
        is_outside_task()
            ? nullptr
            : pvTaskGetThreadLocalStoragePointer(nullptr, Config::local_storage_index));
  }

  template <class T>
  static void bind(T& object) noexcept {
    vTaskSetThreadLocalStoragePointer(nullptr, Config::local_storage_index, &object);
  }

  static nanoseconds now() noexcept { return freertos_clock::now(); }
  static void yield() noexcept { taskYIELD(); }
  static int priority() noexcept { return static_cast<int>(uxTaskPriorityGet(nullptr)); }
  static void print_error(const char* text) noexcept { Config::print_error(text); }
  [[noreturn]] static void abort() noexcept { Config::abort(); }
};

}  // namespace objmon::ports
