// Priority inheritance on FreeRTOS through its mutexes, and so through its documented API alone.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/platform/inheritance.hpp>
#include <objmon/platform/rtos/freertos_kernel.hpp>
#include <objmon/platform/rtos/freertos_tasks.hpp>
#include <objmon/platform/time.hpp>
#include <objmon/util/fixed_array.hpp>

namespace objmon::ports::freertos {

/// A monitor borrows one of the kernel's mutexes while tasks hold it or queue for it. Its word is
/// that mutex's place, plus one. Suspending the scheduler guards the pool, on any number of cores.
template <class Config>
class pool_inheritor {
  static_assert(configSUPPORT_STATIC_ALLOCATION || Config::kernel_mutexes == 0,
                "objmon: kernel_mutexes needs configSUPPORT_STATIC_ALLOCATION");

  using tasks = task_table<Config>;
  using record = task_record<Config>;

 public:
  using guard = section<Config>;

  static kernel_verdict lock_until(kernel_word& word, nanoseconds at) noexcept {
    record& self = at == 0 ? *tasks::caller() : tasks::sleeper();
    loan* borrowed = join(self, word);
    if (borrowed == nullptr) {
      return kernel_verdict::exhausted;
    }
    // The start-up code is alone, and the kernel would take it for a task that has yet to run.
    if (!self.is_task() ||
        xSemaphoreTake(borrowed->handle, clock<Config>::ticks_until(at)) == pdTRUE) {
      borrowed->holder.set(&self);
      return kernel_verdict::acquired;
    }
    vTaskSuspendAll();
    leave(self, word, *borrowed);
    (void)xTaskResumeAll();
    return kernel_verdict::busy;
  }

  static bool is_holder(std::uint32_t value) noexcept {
    return value <= count && loans[value - 1].holder.get() == tasks::caller();
  }

  static void unlock(kernel_word& word) noexcept {
    record& self = *tasks::caller();
    // No other task may find the mutex returned to the pool and yet held.
    vTaskSuspendAll();
    loan& borrowed = loans[word.load(arch::relaxed) - 1];
    borrowed.holder.set(nullptr);
    leave(self, word, borrowed);
    if (self.is_task()) {
      (void)xSemaphoreGive(borrowed.handle);
    }
    (void)xTaskResumeAll();
  }

 private:
  static constexpr std::uint32_t count = Config::kernel_mutexes;

  struct loan {
    StaticSemaphore_t storage;
    SemaphoreHandle_t handle;
    detail::published<record*> holder;
    std::uint32_t users;
  };

  static loan* join(record& self, kernel_word& word) noexcept {
    vTaskSuspendAll();
    std::uint32_t place = word.load(arch::relaxed);
    for (std::uint32_t index = 0; place == 0 && index < count; ++index) {
      place = loans[index].users == 0 ? index + 1 : 0;
    }
    loan* borrowed = place != 0 ? &loans[place - 1] : nullptr;
    if (borrowed != nullptr) {
      word.store(place, arch::relaxed);
      ++borrowed->users;
      ++self.holds;
#if configSUPPORT_STATIC_ALLOCATION
      if (borrowed->handle == nullptr) {
        borrowed->handle = xSemaphoreCreateMutexStatic(&borrowed->storage);
      }
#endif
    }
    (void)xTaskResumeAll();
    return borrowed;
  }

  static void leave(record& self, kernel_word& word, loan& borrowed) noexcept {
    --self.holds;
    if (--borrowed.users == 0) {
      word.store(0, arch::relaxed);
    }
  }

  static constinit inline detail::fixed_array<loan, count> loans{};
};

}  // namespace objmon::ports::freertos
