// A fiber with siblings yields to them instead of following a spin policy.
#pragma once

#include <objmon/arch/compiler.hpp>
#include <objmon/core/context.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/fiber_patience.hpp>
#include <objmon/core/look.hpp>
#include <objmon/core/spin_state.hpp>
#include <objmon/core/tactic_gate.hpp>

namespace objmon::detail {

/// Inline because, after a switch of stacks, the processor mispredicts every return.
template <class Context, class Look>
OBJMON_INLINE bool make_way(Context& self, spin_phase phase, deadline& limit, Look& look) noexcept {
  if (look(unread) == look_result::done) {
    return true;
  }
  tactic_gate yielding{phase >= spin_phase::queued ? self.fiber.watch_gate : self.fiber.lock_gate};
  if (!yielding.pass()) {
    return false;
  }
  fiber_patience patience{self.fiber.thread_of(self).fiber};
  bool is_done = false;
  // Starts a relative deadline before the siblings take their time. One that has passed still
  // yields once, or a fiber that polls would never let them run.
  (void)limit.expired();
  do {
    (void)self.semaphore.try_yield();
    is_done = look(unread) == look_result::done;
    if (is_done || !patience.lasts(self.fiber.thread_of(self).fiber)) {
      is_done || patience.has_paid() ? yielding.succeed() : yielding.fail(3, 10);
      break;
    }
  } while (!limit.expired());
  note(is_done ? tallied::spin_won : tallied::spin_lost);
  return is_done;
}

}  // namespace objmon::detail
