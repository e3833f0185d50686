// What the FreeRTOS port keeps for each task, and how it puts one to sleep.
#pragma once

#include <cstdint>
#include <type_traits>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/platform/inheritance.hpp>
#include <objmon/platform/rtos/freertos_kernel.hpp>
#include <objmon/platform/time.hpp>
#include <objmon/util/fixed_array.hpp>
#include <objmon/util/published.hpp>
#include <objmon/util/ring.hpp>

namespace objmon::ports::freertos {

template <class Config>
concept has_notification = requires { Config::notification_index; };

// Two ways to wake a task. Each remembers a `ring` that comes before the `await`.

template <class Config>
struct notification_bell {
  static void await(TickType_t ticks) noexcept {
    (void)ulTaskNotifyTakeIndexed(Config::notification_index, pdTRUE, ticks);
  }
  static void ring(TaskHandle_t task, BaseType_t& outranks) noexcept {
    vTaskNotifyGiveIndexedFromISR(task, Config::notification_index, &outranks);
  }
  static void prepare() noexcept {}
};

/// For a program that has no notification to spare.
template <class Config>
class semaphore_bell {
  static_assert(configSUPPORT_STATIC_ALLOCATION || has_notification<Config>,
                "objmon: give the FreeRTOS config a notification_index, or else set "
                "configSUPPORT_STATIC_ALLOCATION");

 public:
  void await(TickType_t ticks) noexcept { (void)xSemaphoreTake(handle_, ticks); }
  void ring(TaskHandle_t /*task*/, BaseType_t& outranks) noexcept {
    (void)xSemaphoreGiveFromISR(handle_, &outranks);
  }

  /// Outside any critical section.
  void prepare() noexcept {
#if configSUPPORT_STATIC_ALLOCATION
    if (handle_ == nullptr) {
      handle_ = xSemaphoreCreateBinaryStatic(&storage_);
    }
#endif
  }

 private:
  StaticSemaphore_t storage_{};
  SemaphoreHandle_t handle_ = nullptr;
};

/// Written in a critical section. A task may read its own without one.
template <class Config>
struct task_record : detail::ring_link<task_record<Config>> {
  /// The task's handle. Null while the record is free, or is the start-up code's.
  detail::published<void*> task{};
  void* context = nullptr;
  /// The value of a word that the task holds once.
  std::uint32_t mark = 0;
  /// How many monitors with priority inheritance it holds, and calls that count as holds. Only the
  /// task itself changes it.
  std::uint32_t holds = 0;
  /// Tasks that are blocked on one of those, in order of arrival.
  detail::ring<task_record> contenders{};
  /// Not null while this task is among another's contenders.
  const kernel_word* wanted = nullptr;
  OBJMON_NO_UNIQUE_ADDRESS
  std::conditional_t<has_notification<Config>, notification_bell<Config>, semaphore_bell<Config>>
      bell{};

  [[nodiscard]] OBJMON_INLINE bool is_task() const noexcept { return task.get() != nullptr; }

  [[nodiscard]] OBJMON_INLINE TaskHandle_t handle() const noexcept {
    return static_cast<TaskHandle_t>(task.get());
  }

  /// In a critical section.
  OBJMON_OUT_OF_LINE void wake() noexcept {
    BaseType_t outranks = pdFALSE;
    bell.ring(handle(), outranks);
    if (outranks != pdFALSE) {
      section<Config>::request_switch();
    }
  }

  /// May return early.
  OBJMON_OUT_OF_LINE void sleep_until(nanoseconds at) noexcept {
    bell.await(clock<Config>::ticks_until(at));
  }
};

#ifdef OBJMON_FREERTOS_HOOKS
extern "C" {
OBJMON_KEEP inline constinit objmon_switch_state objmon_switches{nullptr, 1};
}
#endif

consteval bool mentions(const char* text, const char* name) {
  while (*text != '\0' && __builtin_strncmp(text, name, __builtin_strlen(name)) != 0) {
    ++text;
  }
  return *text != '\0';
}

// These go by what the kernel's hooks say now, since a tracing tool may have replaced them.
#define OBJMON_QUOTE(...) #__VA_ARGS__
#define OBJMON_EXPANSION_OF(...) OBJMON_QUOTE(__VA_ARGS__)
inline constexpr bool sees_every_switch =
    !has_several_cores &&
    mentions(OBJMON_EXPANSION_OF(traceTASK_SWITCHED_IN()), "objmon_switches.record = 0");
inline constexpr bool sees_every_deletion =
    INCLUDE_vTaskDelete == 0 ||
    mentions(OBJMON_EXPANSION_OF(traceTASK_DELETE(task)), "objmon_task_deleted");
#undef OBJMON_EXPANSION_OF
#undef OBJMON_QUOTE

/// One record for each context. The code that runs before the scheduler has one, as if it were a
/// task.
template <class Config>
class task_table {
 public:
  using record = task_record<Config>;

  static constexpr std::uint32_t capacity = Config::limits.contexts;
  /// A word has its holder's place in its high bits. Places count from one.
  static constexpr std::uint32_t one_place = capacity <= 0xFF ? 1U << 24 : 1U << 16;

  /// The running task's record, if it is at hand. That is never so in a handler.
  [[nodiscard]] OBJMON_INLINE static record* remembered() noexcept {
    if (in_interrupt<Config>()) [[unlikely]] {
      return nullptr;
    }
    if constexpr (sees_every_switch) {
      return static_cast<record*>(latest());
    } else {
      // Only a task itself puts its handle in a record, so a match is right on any core.
      auto* guess = static_cast<record*>(latest());
      return guess != nullptr && guess->task.get() == xTaskGetCurrentTaskHandle() ? guess : nullptr;
    }
  }

  /// Has the running task's record remembered. Null in a handler, before the scheduler runs, and
  /// for a task that has no context yet.
  OBJMON_OUT_OF_LINE static record* look_up() noexcept {
    // Before the scheduler runs, the kernel names no task or one that has yet to start.
    TaskHandle_t task = in_interrupt<Config>() ? nullptr : xTaskGetCurrentTaskHandle();
    if (task == nullptr) {
      return nullptr;
    }
    record* own = of(task);
    if constexpr (!sees_every_deletion) {
      // A deleted task's record still has its handle, so `remembered` may give it to the next task
      // at that address. This has to agree.
      for (std::uint32_t index = 0; own == nullptr && index < capacity; ++index) {
        own = records[index].task.get() == task ? &records[index] : nullptr;
      }
    }
    remember(own);
    return own;
  }

  [[nodiscard]] OBJMON_INLINE static record* running() noexcept {
    record* own = remembered();
    return OBJMON_USUALLY(own != nullptr) ? own : look_up();
  }

  /// Null in a handler, and for a task or start-up code that has no context yet.
  [[nodiscard]] OBJMON_INLINE static record* caller() noexcept {
    record* own = running();
    return OBJMON_USUALLY(own != nullptr) ? own : of_start_up();
  }

  /// For a caller that is about to block.
  [[nodiscard]] OBJMON_OUT_OF_LINE static record& sleeper() noexcept {
    if (xTaskGetSchedulerState() != taskSCHEDULER_RUNNING) {
      Config::print_error("objmon: blocking while the scheduler is not running\n");
      Config::abort();
    }
    record& own = *caller();
    own.bell.prepare();
    return own;
  }

  /// Null unless a task has that place.
  [[nodiscard]] static record* at(std::uint32_t place) noexcept {
    return place - 1 < capacity && records[place - 1].is_task() ? &records[place - 1] : nullptr;
  }

  /// The record of a task that exists, or null.
  [[nodiscard]] OBJMON_INLINE static record* of(void* task) noexcept {
    return static_cast<record*>(pvTaskGetThreadLocalStoragePointer(static_cast<TaskHandle_t>(task),
                                                                   Config::local_storage_index));
  }

  /// The start-up code's record, if it still has one though the scheduler has started.
  [[nodiscard]] static record* of_finished_start_up() noexcept {
    return is_starting_up() ? nullptr : start_up.get();
  }

  /// In the critical section in which the caller has got its context. Its place is that one's id.
  static void enrol(void* context, std::uint32_t place) noexcept {
    record& own = records[place - 1];
    own.context = context;
    own.mark = place * one_place;
    if (is_starting_up()) {
      start_up.set(&own);
    } else {
      require_hooks_in_kernel();
      own.task.set(xTaskGetCurrentTaskHandle());
      vTaskSetThreadLocalStoragePointer(nullptr, Config::local_storage_index, &own);
    }
  }

  static void vacate(record& ended) noexcept {
    if (!ended.is_task()) {
      start_up.set(nullptr);
    }
    ended.task.set(nullptr);
  }

 private:
  OBJMON_OUT_OF_LINE static bool is_starting_up() noexcept {
    return !in_interrupt<Config>() && xTaskGetSchedulerState() == taskSCHEDULER_NOT_STARTED;
  }

  OBJMON_OUT_OF_LINE static record* of_start_up() noexcept {
    return is_starting_up() ? start_up.get() : nullptr;
  }

  /// Or else every task would pass for the first that was remembered.
  static void require_hooks_in_kernel() noexcept {
#ifdef OBJMON_FREERTOS_HOOKS
    if (sees_every_switch && objmon_switches.awaits_first != 0) {
      Config::print_error("objmon: the kernel was built with no hooks\n");
      Config::abort();
    }
#endif
  }

  OBJMON_INLINE static void* latest() noexcept {
#ifdef OBJMON_FREERTOS_HOOKS
    if constexpr (sees_every_switch) {
      return objmon_switches.record;
    }
#endif
    return last_looked_up.get();
  }

  /// A switch just before the store does no harm: the caller is running again when it stores.
  OBJMON_INLINE static void remember(record* own) noexcept {
#ifdef OBJMON_FREERTOS_HOOKS
    if constexpr (sees_every_switch) {
      objmon_switches.record = own;
      return;
    }
#endif
    last_looked_up.set(own);
  }

  static constinit inline detail::fixed_array<record, capacity> records{};
  static constinit inline detail::published<record*> start_up{};
  static constinit inline detail::published<record*> last_looked_up{};
};

/// A `sleep_semaphore`, for a task that has a context. It is that task's bell, once it has learnt
/// whose it is. So a sleep for a lock may use up a post, which does no harm: every sleeper first
/// looks whether what it awaits has happened, and takes no lock between that and its sleep.
template <class Config>
class semaphore {
 public:
  OBJMON_OUT_OF_LINE void wait_until(nanoseconds at) noexcept {
    task_record<Config>& self = task_table<Config>::sleeper();
    if (owner_ == &self) {
      self.sleep_until(at);
    } else {
      // The early return stands for any post so far.
      const scoped_section<Config> section;
      owner_ = &self;
    }
  }

  // NOLINTNEXTLINE(readability-make-member-function-const): it changes the semaphore's state
  OBJMON_INLINE void post() noexcept {
    const scoped_section<Config> section;
    if (owner_ != nullptr && owner_->is_task()) {
      owner_->wake();
    }
  }

 private:
  task_record<Config>* owner_ = nullptr;
};

}  // namespace objmon::ports::freertos
