// Resumes the new owners of async mutexes one after another, and not one inside another.
//
// An unlock resumes the next owner, whose unlock would resume the next, until the stack ran out. So
// the outermost unlock runs a loop, and those inside it only add to that loop's list. The list
// belongs to a context and not to a mutex, because a chain of owners may run through many mutexes.
#pragma once

#include <objmon/arch/compiler.hpp>
#include <objmon/core/process/attach.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/coroutine/waiter.hpp>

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

/// For a waiter that has just become the owner of its mutex.
OBJMON_OUT_OF_LINE inline void resume_owner(async_waiter& owner) noexcept {
  trampoline*& running = attached_context().coroutines.running;
  trampoline* const outer = running;
  if (outer != nullptr && outer->takes(owner)) {
    outer->add(owner);
    return;
  }
  trampoline own{owner};
  running = &own;
  own.run();
  running = outer;
}

}  // namespace objmon::detail
