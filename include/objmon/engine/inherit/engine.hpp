// The engine of queue::priority_inherit, whose word is a mutex of the kernel's. engine/concept.hpp
// has the contract.
#pragma once

#include <cstdint>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/process/attach.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/queue/inspect.hpp>
#include <objmon/core/queue/park.hpp>
#include <objmon/core/queue/wait.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/engine/concept.hpp>
#include <objmon/engine/inherit/blocked.hpp>
#include <objmon/engine/inherit/holds.hpp>
#include <objmon/engine/reenter.hpp>

namespace objmon::detail {

struct inheriting_engine {
  using tracker = kernel_holds;
  using order_tracker = tracker;
  using word_type = lock_word;

  static constexpr bool deflates = true;

  /// Whether the port has a fast path. That is too long to inline wherever a monitor is locked.
  static constexpr bool has_long_fast_path = recursive_inheritor<inheritor>;

  template <bool Recursive, class Inheritor = inheritor>
  OBJMON_INLINE static bool try_lock_fast([[maybe_unused]] lock_word& word) noexcept {
    if constexpr (has_long_fast_path) {
      constexpr std::uint32_t levels = Recursive ? platform::limits.depth : 1;
      return Inheritor::template try_enter<levels>(word.for_kernel());
    } else {
      return false;
    }
  }

  static attempt try_lock_slow(lock_word& word, bool recursive, acquire_mode need) noexcept {
    context& self = attached_context();
    if (self.fiber.is_fiber()) [[unlikely]] {
      report_fatal(
          {failure_cause::runtime_misuse, &word,
           "a fiber locks a queue::priority_inherit monitor, which only a thread can own"});
    }
    if (tracker::holds(self, word)) {
      return reenter<tracker>(self, word, recursive, need);
    }
    if (take_from_kernel(self, word, 0) != kernel_verdict::acquired) {
      return attempt::contended;
    }
    tracker::add(self, word);
    return attempt::acquired;
  }

  OBJMON_COLD static bool lock_contended(monitor_ref monitor, deadline limit) noexcept {
    if (limit.expired()) {
      return false;
    }
    context& self = current_context();
    const scoped_activity blocked{self, activity::entering, monitor.word};
    return kernel_entrant{self, monitor}.enter(limit);
  }

  template <auto Answer, class Inheritor = inheritor>
  OBJMON_INLINE static bool try_unlock_fast([[maybe_unused]] lock_word& word) noexcept {
    if constexpr (has_long_fast_path) {
      return Inheritor::template try_leave<has_no_awaiters>(word.for_kernel());
    } else {
      return false;
    }
  }

  static constexpr auto answer = +[](slot&, const lock_word*) noexcept {};

  static bool try_unlock_slow(lock_word& word) noexcept {
    context& self = current_context();
    const std::uint32_t levels = tracker::depth(self, word);
    if (levels == 1) {
      tracker::remove(self, word);
      self.inheritance.kernel.unlock(word.for_kernel());
    } else if (levels != 0) {
      tracker::set_depth(self, word, levels - 1);
    }
    return levels != 0;
  }

  static wait_status wait(monitor_ref monitor, wait_request& request) noexcept {
    return detail::wait<tracker, kernel_waiter>(monitor, request);
  }

  [[nodiscard]] static bucket& home(const lock_word& word) noexcept {
    return inheriting_bucket_for(&word);
  }

  [[nodiscard]] static bool may_have_awaiters(const lock_word& word) noexcept {
    return home(word).awaiters.get() != 0;
  }

  [[nodiscard]] static const context* holder(const lock_word& /*word*/) noexcept { return nullptr; }

  /// The word has the kernel's name for its holder, which a thread that has exited may have had
  /// too.
  [[nodiscard]] static context* owner(const lock_word& word) noexcept {
    if (context& self = current_context(); tracker::holds(self, word)) {
      return &self;
    }
    const std::uint32_t value = word.load().bits();
    context_registry& contexts = process().contexts;
    context* found = nullptr;
    contexts.for_each([&](context& each) {
      if (is_named_holder(each.inheritance.kernel, value) &&
          (!contexts.has_ended(each) ||
           (found == nullptr && each.lifecycle.state == lifecycle_state::retired))) {
        found = &each;
      }
    });
    return found;
  }

  [[nodiscard]] static lock_state state(const lock_word& word) noexcept {
    return is_held(word) ? lock_state::thin : lock_state::unlocked;
  }

  [[nodiscard]] static bool is_held(const lock_word& word) noexcept {
    return word.load().bits() != 0;
  }

 private:
  OBJMON_INLINE static bool has_no_awaiters(const kernel_word& word) noexcept {
    return !may_have_awaiters(reinterpret_cast<const lock_word&>(word));
  }
};

}  // namespace objmon::detail
