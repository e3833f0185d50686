// FreeRTOS's headers, its critical section and its clock.
#pragma once

// clang-format off: the kernel's other headers need this one first
#include <FreeRTOS.h>
// clang-format on
#include <semphr.h>
#include <task.h>

#include <cstdint>
#include <type_traits>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/arch/cpu.hpp>
#include <objmon/platform/time.hpp>

static_assert(configUSE_MUTEXES && INCLUDE_uxTaskPriorityGet && INCLUDE_xTaskGetSchedulerState,
              "objmon: set configUSE_MUTEXES, INCLUDE_uxTaskPriorityGet and "
              "INCLUDE_xTaskGetSchedulerState in FreeRTOSConfig.h");

// Those kernels differ in their critical sections, and in who locks around inheritance.
#if defined(configNUM_CORES) && configNUM_CORES > 1 && \
    (!defined(configNUMBER_OF_CORES) || configNUMBER_OF_CORES != configNUM_CORES)
#error "objmon: several cores need FreeRTOS 11 or later, and configNUMBER_OF_CORES set to match"
#elif defined(portUSING_MPU_WRAPPERS) && portUSING_MPU_WRAPPERS
// There a task cannot count on masking interrupts, and its handle may not be the kernel's own.
#error "objmon: the FreeRTOS port does not support the kernel's MPU wrappers"
#elif defined(ESP_PLATFORM)
#error "objmon: the FreeRTOS port does not support ESP-IDF's variant of the kernel"
#endif

#if defined(configNUMBER_OF_CORES) && configNUMBER_OF_CORES > 1 && defined(OBJMON_ONE_CORE_ATOMICS)
#error "objmon: several Cortex-M0 cores need -DOBJMON_ATOMICS='<objmon/arch/std_atomics.hpp>'"
#endif

namespace objmon::ports::freertos {

#ifdef configNUMBER_OF_CORES
inline constexpr bool has_several_cores = configNUMBER_OF_CORES > 1;
#else
inline constexpr bool has_several_cores = false;
#endif

#if defined(__unix__) || defined(__APPLE__) || defined(_WIN32)
inline constexpr bool is_simulator = true;
#else
inline constexpr bool is_simulator = false;
#endif

/// The kernel has no call for this that every processor shares.
template <class Config, class Cpu = arch::cpu>
OBJMON_INLINE bool in_interrupt() noexcept {
  if constexpr (requires { Config::in_interrupt(); }) {
    return Config::in_interrupt();
  } else if constexpr (is_simulator) {
    return false;
  } else {
    static_assert(
        requires { Cpu::in_interrupt(); },
        "objmon: on this processor the FreeRTOS config needs `static bool in_interrupt()`. It may "
        "return false if no handler ever calls objmon");
    return Cpu::in_interrupt();
  }
}

/// Without what the task inherits, if the kernel can tell: a waiter is about to lose that. The
/// caller may be in a critical section, which on one core only the FromISR forms leave alone.
OBJMON_INLINE UBaseType_t own_priority_of(TaskHandle_t task) noexcept {
#if tskKERNEL_VERSION_MAJOR >= 11
  return has_several_cores ? uxTaskBasePriorityGet(task) : uxTaskBasePriorityGetFromISR(task);
#else
  return uxTaskPriorityGetFromISR(task);
#endif
}

// The two critical sections below serve tasks and handlers, and nest. Inside one, call only those
// of the kernel's functions that neither switch tasks nor end a critical section, such as the
// FromISR forms, and leave the switch to `request_switch`.

/// For any processor, and any number of cores.
template <class Config>
class portable_section {
 public:
  void lock() noexcept {
    if (in_interrupt<Config>()) {
      before_ = taskENTER_CRITICAL_FROM_ISR();
    } else {
      taskENTER_CRITICAL();
    }
    ++depth;
  }

  void unlock() const noexcept {
    const bool switches = --depth == 0 && is_switch_wanted;
    if (switches) {
      is_switch_wanted = false;
    }
    if (in_interrupt<Config>()) {
      taskEXIT_CRITICAL_FROM_ISR(before_);
      portYIELD_FROM_ISR(switches ? pdTRUE : pdFALSE);
    } else {
      taskEXIT_CRITICAL();
      if (switches) {
        taskYIELD();
      }
    }
  }

  /// Some processors would switch at once, so it waits for the end of the outermost section.
  static void request_switch() noexcept { is_switch_wanted = configUSE_PREEMPTION != 0; }

 private:
  static constinit inline std::uint32_t depth = 0;
  static constinit inline bool is_switch_wanted = false;

  UBaseType_t before_ = 0;
};

/// On one Cortex-M core a task may mask as a handler does, which is a quarter of the work.
class masking_section {
 public:
  OBJMON_INLINE void lock() noexcept { before_ = taskENTER_CRITICAL_FROM_ISR(); }
  OBJMON_INLINE void unlock() const noexcept { taskEXIT_CRITICAL_FROM_ISR(before_); }

  /// PendSV stays pending until interrupts are unmasked.
  static void request_switch() noexcept { portYIELD_FROM_ISR(configUSE_PREEMPTION); }

 private:
  UBaseType_t before_ = 0;
};

template <class Cpu>
concept is_cortex_m = requires { Cpu::mask_interrupts(); };

template <class Config>
using section = std::conditional_t<is_cortex_m<arch::cpu> && !has_several_cores, masking_section,
                                   portable_section<Config>>;

/// A critical section for a scope.
template <class Config>
class scoped_section : section<Config> {
 public:
  OBJMON_INLINE scoped_section() noexcept { this->lock(); }
  scoped_section(const scoped_section&) = delete;
  scoped_section& operator=(const scoped_section&) = delete;
  OBJMON_INLINE ~scoped_section() { this->unlock(); }
};

/// Extends the tick count, which wraps. A whole lap goes uncounted if nobody reads the clock in it.
/// So no timed sleep lasts more than half of one, and a timeout can never come early.
template <class Config>
class clock {
 public:
  /// Rounded down, so that the clock is never ahead.
  static constexpr std::uint32_t tick = second / configTICK_RATE_HZ;

  OBJMON_OUT_OF_LINE static nanoseconds now() noexcept {
    const scoped_section<Config> section;
    const TickType_t count = xTaskGetTickCountFromISR();
    reading += static_cast<nanoseconds>(static_cast<TickType_t>(count - last_count)) * tick;
    last_count = count;
    return reading;
  }

  /// Rounds up, except that a sleep of many seconds may come back a little early, which is allowed.
  /// That spares a small processor the routine for long division.
  static TickType_t ticks_until(nanoseconds at) noexcept {
    if (at >= forever) {
      return portMAX_DELAY;
    }
    const nanoseconds left = at == 0 ? 0 : at - now();
    if (left <= 0) {
      return 0;
    }
    auto length = static_cast<std::uint64_t>(left) + tick - 1;
    std::uint64_t scale = 1;
    for (; length > UINT32_MAX; length /= 2) {
      scale *= 2;
    }
    const std::uint64_t ticks = static_cast<std::uint32_t>(length) / tick * scale;
    return ticks < longest_sleep ? static_cast<TickType_t>(ticks) : longest_sleep;
  }

 private:
  static constexpr TickType_t longest_sleep = portMAX_DELAY / 2;

  static constinit inline nanoseconds reading = 0;
  static constinit inline TickType_t last_count = 0;
};

}  // namespace objmon::ports::freertos
