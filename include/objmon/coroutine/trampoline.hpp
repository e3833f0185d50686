// Resumes the new owners of async mutexes one after another, and not one inside another.
//
// An unlock resumes the next owner, whose unlock would resume the next, until the stack ran out. So
// the outermost unlock runs a loop, and those inside it only add to that loop's list. The list
// belongs to a context and not to a mutex, because a chain of owners may run through many mutexes.
#pragma once

#include <cstddef>
#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/process/attach.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/coroutine/waiter.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/util/fixed_array.hpp>

namespace objmon::detail {

/// It lives on the stack of the unlock that runs it.
class trampoline {
 public:
  explicit trampoline(async_waiter& first) noexcept
      : began_with_scheduler_{first.schedule != nullptr} {
    add(first);
  }

  /// A waiter that has a scheduler need not wait for the running coroutine to suspend, so it gets a
  /// trampoline of its own. That one takes every waiter, in case the scheduler resumes on the spot.
  [[nodiscard]] bool takes(const async_waiter& waiter) const noexcept {
    return waiter.schedule == nullptr || began_with_scheduler_;
  }

  void add(async_waiter& waiter) noexcept {
    waiter.next_to_resume = nullptr;
    (first_ == nullptr ? first_ : last_->next_to_resume) = &waiter;
    last_ = &waiter;
  }

  void run() noexcept {
    while (async_waiter* waiter = first_) {
      first_ = waiter->next_to_resume;
      waiter->resume();
    }
  }

 private:
  async_waiter* first_ = nullptr;
  async_waiter* last_ = nullptr;
  bool began_with_scheduler_;
};

/// The innermost trampoline of one context. Only that context uses it, and it orders nothing.
class running_trampoline {
 public:
  [[nodiscard]] trampoline* get(const context& self) const noexcept {
    const bool is_own = generation_.load(arch::relaxed) == self.lifecycle.generation;
    return is_own ? innermost_.load(arch::relaxed) : nullptr;
  }

  void set(const context& self, trampoline* innermost) noexcept {
    generation_.store(self.lifecycle.generation, arch::relaxed);
    innermost_.store(innermost, arch::relaxed);
  }

 private:
  arch::static_atomic<trampoline*> innermost_{};
  /// An earlier fiber with this id may have been discarded in the middle of a trampoline.
  arch::static_atomic<std::uint32_t> generation_{};
};

/// Indexed by context: a `thread_local` would go wrong when a fiber moves to another thread. Each
/// module has its own table, so a stack has at most two trampolines for each module, and nothing
/// points into a module that has been unloaded. Only the pages in use take up memory.
OBJMON_MODULE_LOCAL inline running_trampoline& running_trampoline_of(const context& self) noexcept {
  // Keeps neighbouring ids off each other's cache lines. As it does not divide the size and is
  // prime, no two ids share an entry.
  constexpr std::size_t stride = 11;
  constexpr std::size_t ids = platform::limits.contexts;
  constexpr std::size_t size = ids % stride != 0 ? ids : ids + 1;
  static constinit fixed_array<running_trampoline, size> table;
  return table[self.id * stride % size];
}

/// For a waiter that has just become the owner of its mutex.
OBJMON_MODULE_LOCAL OBJMON_OUT_OF_LINE inline void resume_owner(async_waiter& owner) noexcept {
  const context& self = attached_context();
  running_trampoline& running = running_trampoline_of(self);
  trampoline* const outer = running.get(self);
  if (outer != nullptr && outer->takes(owner)) {
    outer->add(owner);
    return;
  }
  trampoline own{owner};
  running.set(self, &own);
  own.run();
  running.set(self, outer);
}

}  // namespace objmon::detail
