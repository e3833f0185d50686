// Priority inheritance on FreeRTOS with no mutex of the kernel's, and so with no queue operation
// unless a task has to block.
//
// A mutex of the kernel's does four things to priorities, through functions that task.h declares.
// A monitor makes the same calls at the same moments, so the two can be nested in any order:
//
//   pvTaskIncrementMutexHeldCount        as it is taken
//   xTaskPriorityInherit                 as a task is about to block on it
//   vTaskPriorityDisinheritAfterTimeout  as such a task gives up
//   xTaskPriorityDisinherit              as it is released
//
// The count cannot wait for contention: only the holder can raise it, and without it the release
// of any other mutex would end the holder's inheritance. Nor can vTaskPrioritySet stand in, since
// setting the priority back would drop what the holder has inherited through another mutex.
//
// The word is zero, or the holder's place with the levels beyond the first below it. Only the
// holder writes a word that is held. Steps marked * are each one critical section.
//
//   word        caller  step                                                    word afterwards
//   0           anyone  * counts the hold                                       caller, 0
//   caller, n   holder  locks again                                             caller, n + 1
//   caller, n   holder  unlocks, with n > 0                                     caller, n - 1
//   caller, 0   holder  * wakes all who want the word, and uncounts the hold    0
//   holder, n   other   * joins the holder's contenders, and lends it its       the same
//                         priority; then sleeps
//   any         awake   * leaves the contenders if it is still among them, and  the same
//               again     withdraws its priority; then tries the first row
//
// Invariant: a task is among the contenders of X only while X holds the word that it wants, and
// has lent X its priority. A task that wants a word and is in no such list has been woken, or is
// running. So no wake-up is lost, and no task sleeps behind a holder to which it has lent nothing.
//
// An unlock wakes all contenders, not the most urgent, which may be suspended or about to give up.
// The scheduler then runs them in order of priority, and each that loses lends to the new holder.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/platform/inheritance.hpp>
#include <objmon/platform/rtos/freertos_kernel.hpp>
#include <objmon/platform/rtos/freertos_tasks.hpp>
#include <objmon/platform/time.hpp>

namespace objmon::ports::freertos {

/// A `recursive_inheritor`. The critical sections order all that a monitor guards.
template <class Config>
class lending_inheritor {
  using tasks = task_table<Config>;
  using record = task_record<Config>;

  static constexpr std::uint32_t one_place = tasks::one_place;

 public:
  using guard = section<Config>;

  static constexpr std::uint32_t most_levels = one_place;
  static_assert(tasks::capacity <= 0xFFFF && Config::limits.depth <= most_levels,
                "objmon: the word has no room for that many tasks and levels");

  template <std::uint32_t Levels>
  OBJMON_INLINE static bool try_enter(kernel_word& word) noexcept {
    record* self = tasks::running();
    if (self == nullptr) [[unlikely]] {
      return false;
    }
    const std::uint32_t seen = word.load(arch::relaxed);
    if (seen == 0) {
      return try_take(word, *self);
    }
    // Another task's word is too far from the mark as well.
    if (seen - self->mark >= Levels - 1) [[unlikely]] {
      return false;
    }
    word.store(seen + 1, arch::relaxed);
    return true;
  }

  template <bool (*MayRelease)(const kernel_word&) noexcept>
  OBJMON_INLINE static bool try_leave(kernel_word& word) noexcept {
    record* self = tasks::running();
    if (self == nullptr) [[unlikely]] {
      return false;
    }
    const std::uint32_t seen = word.load(arch::relaxed);
    const std::uint32_t further_levels = seen - self->mark;
    if (further_levels == 0) {
      if (!MayRelease(word)) [[unlikely]] {
        return false;
      }
      release(word, *self);
      return true;
    }
    if (further_levels >= one_place) [[unlikely]] {
      return false;
    }
    word.store(seen - 1, arch::relaxed);
    return true;
  }

  [[nodiscard]] OBJMON_INLINE static std::uint32_t levels(std::uint32_t value,
                                                          std::uint32_t id) noexcept {
    return value != 0 && place_in(value) == id ? value % one_place + 1 : 0;
  }

  OBJMON_INLINE static void set_levels(kernel_word& word, std::uint32_t levels) noexcept {
    word.store(place_in(word.load(arch::relaxed)) * one_place + levels - 1, arch::relaxed);
  }

  [[nodiscard]] static bool is_holder(std::uint32_t value) noexcept {
    const record* self = tasks::caller();
    return self != nullptr && value - self->mark < one_place;
  }

  [[nodiscard]] static std::uint32_t holds() noexcept { return tasks::caller()->holds; }

  static kernel_verdict lock_until(kernel_word& word, nanoseconds at) noexcept {
    record& self = *tasks::caller();
    if (try_take_slowly(word, self)) {
      return kernel_verdict::acquired;
    }
    return at != 0 ? contend(word, at) : kernel_verdict::busy;
  }

  static void unlock(kernel_word& word) noexcept {
    if (record& self = *tasks::caller(); self.is_task()) {
      release(word, self);
    } else {
      mark_free(word, self);
    }
  }

 private:
  OBJMON_INLINE static std::uint32_t place_in(std::uint32_t value) noexcept {
    return value / one_place;
  }

  // These two are all that the start-up code does: it is alone, and has no task to count for.

  OBJMON_INLINE static bool try_mark_held(kernel_word& word, record& self) noexcept {
    if (word.load(arch::relaxed) != 0) [[unlikely]] {
      return false;
    }
    word.store(self.mark, arch::relaxed);
    ++self.holds;
    return true;
  }

  OBJMON_INLINE static void mark_free(kernel_word& word, record& self) noexcept {
    word.store(0, arch::relaxed);
    --self.holds;
  }

  OBJMON_INLINE static bool try_take(kernel_word& word, record& self) noexcept {
    const scoped_section<Config> section;
    if (!try_mark_held(word, self)) [[unlikely]] {
      return false;
    }
    (void)pvTaskIncrementMutexHeldCount();
    return true;
  }

  OBJMON_OUT_OF_LINE static bool try_take_slowly(kernel_word& word, record& self) noexcept {
    return self.is_task() ? try_take(word, self) : try_mark_held(word, self);
  }

  OBJMON_INLINE static void release(kernel_word& word, record& self) noexcept {
    const scoped_section<Config> section;
    mark_free(word, self);
    if (!self.contenders.empty()) [[unlikely]] {
      wake_contenders(&word, self);
    }
    if (xTaskPriorityDisinherit(self.handle()) != pdFALSE) [[unlikely]] {
      guard::request_switch();
    }
  }

  OBJMON_COLD static void wake_contenders(const kernel_word* word, record& holder) noexcept {
    for (record* each = holder.contenders.front(); each != nullptr;) {
      record* next = holder.contenders.after(*each);
      if (each->wanted == word) {
        strike_off(holder, *each);
        each->wake();
      }
      each = next;
    }
  }

  static void strike_off(record& holder, record& contender) noexcept {
    holder.contenders.remove(contender);
    contender.wanted = nullptr;
  }

  OBJMON_COLD static kernel_verdict contend(kernel_word& word, nanoseconds at) noexcept {
    record& self = tasks::sleeper();
    record* holder = nullptr;
    {
      const scoped_section<Config> section;
      if (try_take_slowly(word, self)) {
        return kernel_verdict::acquired;
      }
      holder = tasks::at(place_in(word.load(arch::relaxed)));
      if (holder == nullptr) {
        return kernel_verdict::abandoned;
      }
      holder->contenders.push_back(self);
      self.wanted = &word;
      (void)xTaskPriorityInherit(holder->handle());
    }
    self.sleep_until(at);
    {
      const scoped_section<Config> section;
      if (self.wanted != nullptr) {
        strike_off(*holder, self);
        withdraw_priority(*holder);
      }
    }
    return try_take_slowly(word, self) ? kernel_verdict::acquired : kernel_verdict::busy;
  }

  /// The kernel lowers the holder only if this is the one lock that it holds.
  static void withdraw_priority(record& holder) noexcept {
    UBaseType_t highest = tskIDLE_PRIORITY;
    for (record* each = holder.contenders.front(); each != nullptr;
         each = holder.contenders.after(*each)) {
      const UBaseType_t priority = uxTaskPriorityGetFromISR(each->handle());
      highest = priority > highest ? priority : highest;
    }
    vTaskPriorityDisinheritAfterTimeout(holder.handle(), highest);
  }
};

}  // namespace objmon::ports::freertos
