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
  /// The task's handle. Null while the record is free.
  detail::published<void*> task{};
  void* context = nullptr;
  /// Names the task in a word. It counts from one.
  std::uint32_t place = 0;
  /// How many monitors with priority inheritance it holds.
  std::uint32_t holds = 0;
  /// Tasks that are blocked on one of those, in order of arrival.
  detail::ring<task_record> contenders{};
  /// Not null while this task is among the contenders of `lent_to`.
  const kernel_word* wanted = nullptr;
  task_record* lent_to = nullptr;
  OBJMON_NO_UNIQUE_ADDRESS
  std::conditional_t<has_notification<Config>, notification_bell<Config>, semaphore_bell<Config>>
      bell{};

  [[nodiscard]] TaskHandle_t handle() const noexcept {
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

/// One record for each task that has a context, and one for the code that runs before the scheduler.
template <class Config>
class task_table {
 public:
  using record = task_record<Config>;

  static constexpr std::uint32_t capacity = Config::limits.contexts;

  /// Null in a handler, before the scheduler runs, and for a task that has no context yet.
  [[nodiscard]] OBJMON_INLINE static record* running() noexcept {
    if (in_interrupt<Config>()) [[unlikely]] {
      return nullptr;
    }
    TaskHandle_t task = xTaskGetCurrentTaskHandle();
    // Only a task itself puts its handle in a record, so a match is right on any core.
    record* guess = latest.get();
    return guess->task.get() == task ? guess : look_up(task);
  }

  /// The same, but the start-up code has a record too.
  [[nodiscard]] OBJMON_OUT_OF_LINE static record* caller() noexcept {
    record* own = running();
    return own == nullptr && is_starting_up() ? &start_up : own;
  }

  /// For a caller that is about to block.
  [[nodiscard]] OBJMON_OUT_OF_LINE static record& sleeper() noexcept {
    if (xTaskGetSchedulerState() != taskSCHEDULER_RUNNING) {
      Config::print_error("objmon: blocking while the scheduler is not running\n");
      Config::abort();
    }
    return *caller();
  }

  [[nodiscard]] static bool is_task(const record& any) noexcept { return &any != &start_up; }

  /// Null unless a task has that place.
  [[nodiscard]] static record* at(std::uint32_t place) noexcept {
    const bool exists = place - 1 < capacity && records[place - 1].task.get() != nullptr;
    return exists ? &records[place - 1] : nullptr;
  }

  /// In the critical section in which the caller has got its context, so a record is free.
  static void enrol(void* context) noexcept {
    record* own = &start_up;
    if (!is_starting_up()) {
      own = &records[0];
      while (own->task.get() != nullptr) {
        ++own;
      }
      own->task.set(xTaskGetCurrentTaskHandle());
      own->place = static_cast<std::uint32_t>(own - &records[0]) + 1;
      vTaskSetThreadLocalStoragePointer(nullptr, Config::local_storage_index, own);
    }
    own->context = context;
  }

  /// The record of a task that the kernel is deleting, or null.
  [[nodiscard]] static record* of_deleted(void* task) noexcept {
    return static_cast<record*>(pvTaskGetThreadLocalStoragePointer(static_cast<TaskHandle_t>(task),
                                                                   Config::local_storage_index));
  }

  /// The start-up code's record, if it still has a context though the scheduler has started.
  [[nodiscard]] static record* of_finished_start_up() noexcept {
    return start_up.context != nullptr && !is_starting_up() ? &start_up : nullptr;
  }

  static void vacate(record& ended) noexcept {
    ended.context = nullptr;
    if (is_task(ended)) {
      ended.task.set(nullptr);
    }
  }

 private:
  OBJMON_OUT_OF_LINE static bool is_starting_up() noexcept {
    return !in_interrupt<Config>() && xTaskGetSchedulerState() == taskSCHEDULER_NOT_STARTED;
  }

  /// Before the scheduler runs, the kernel names no task or one that has yet to start.
  OBJMON_OUT_OF_LINE static record* look_up(TaskHandle_t task) noexcept {
    if (task == nullptr) {
      return nullptr;
    }
    auto* own =
        static_cast<record*>(pvTaskGetThreadLocalStoragePointer(task, Config::local_storage_index));
#ifndef OBJMON_FREERTOS_HOOKS
    // A deleted task's record still has its handle, and `latest` may give it to the next task at
    // that address. So this has to do the same.
    for (std::uint32_t index = 0; own == nullptr && index < capacity; ++index) {
      own = records[index].task.get() == task ? &records[index] : nullptr;
    }
#endif
    if (own != nullptr) {
      latest.set(own);
    }
    return own;
  }

  static constinit inline detail::fixed_array<record, capacity> records{};
  /// Its `task` is no handle, and is not null either.
  static constinit inline record start_up{
      {}, detail::published<void*>{&records}, nullptr, capacity + 1};
  /// Whoever was last looked up. It saves a call to the kernel until another task runs.
  static constinit inline detail::published<record*> latest{&start_up};
};

/// A `sleep_semaphore`, for a task that has a context.
template <class Config>
class semaphore {
 public:
  void wait_until(nanoseconds at) noexcept {
    task_record<Config>& self = task_table<Config>::sleeper();
    self.bell.prepare();
    if (!exchange_sleeper(&self)) {
      self.sleep_until(at);
    }
    (void)exchange_sleeper(nullptr);
  }

  void post() noexcept {
    const scoped_section<Config> section;
    is_posted_ = true;
    if (sleeper_ != nullptr) {
      sleeper_->wake();
    }
  }

 private:
  /// Consumes a post, and returns whether there was one.
  bool exchange_sleeper(task_record<Config>* next) noexcept {
    const scoped_section<Config> section;
    const bool was_posted = is_posted_;
    is_posted_ = false;
    sleeper_ = next;
    return was_posted;
  }

  task_record<Config>* sleeper_ = nullptr;
  bool is_posted_ = false;
};

}  // namespace objmon::ports::freertos
