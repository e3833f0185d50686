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

[[nodiscard]] constexpr spin_outcome outcome_of(look_result last) noexcept {
  if (last == look_result::not_yet) {
    return spin_outcome::exhausted;
  }
  return last == look_result::done ? spin_outcome::succeeded : spin_outcome::cut_short;
}

/// Inline because, after a switch of stacks, the processor mispredicts every return.
template <class Context, class Look>
OBJMON_INLINE spin_outcome make_way(Context& self, spin_phase phase, deadline& limit,
                                    Look& look) noexcept {
  look_result result = look(unread);
  tactic_gate yielding{phase >= spin_phase::queued ? self.fiber.watch_gate : self.fiber.lock_gate};
  if (result != look_result::not_yet || !yielding.pass()) {
    return outcome_of(result);
  }
  fiber_patience patience{self.fiber.thread_of(self).fiber};
  // Starts a relative deadline before the siblings take their time. One that has passed still
  // yields once, or a fiber that polls would never let them run.
  (void)limit.expired();
  do {
    self.fiber.follows_sibling = false;  // A yield with nobody else to run may not resume it.
    (void)self.semaphore.try_yield();
    result = look(unread);
    if (result == look_result::done) {
      yielding.succeed();
    } else if (!patience.lasts(self.fiber.thread_of(self).fiber)) {
      patience.has_paid() ? yielding.succeed() : yielding.fail(3, 10);
      break;
    }
  } while (result == look_result::not_yet && !limit.expired());
  note(result == look_result::done ? tallied::spin_won : tallied::spin_lost);
  return outcome_of(result);
}

}  // namespace objmon::detail
