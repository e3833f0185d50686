// What a program can tell the run-time checks of lock order.
#pragma once

#include <objmon/arch/compiler.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/lockers/proof.hpp>
#include <objmon/lockers/ranked.hpp>
#include <objmon/monitor/access.hpp>
#include <objmon/monitor/call_site.hpp>
#include <objmon/monitor/hooks.hpp>
#include <objmon/ranks/worlds.hpp>

namespace objmon {

/// Puts the calling thread or fiber in a *world* for a scope. The run-time check compares a lock's
/// rank only with those of the locks that were taken in the same world, so that two simulations, or
/// two libraries, can each have their own order. Ranks do not rule out a deadlock between worlds.
///
/// Any address names a world. Code outside every scope is in the world of null. The scope is a
/// `lock_proof` that allows every rank.
class order_scope {
 public:
  /// What lockers read to learn which ranks are allowed.
  using proof_type = assume_no_locks_t::proof_type;

  /// Enters the world. Locks that the caller took in it earlier, and still holds, count again.
  [[nodiscard]] OBJMON_INLINE explicit order_scope(
      const void* world, detail::call_site site = detail::call_site::here()) noexcept
      : world_{world},
        has_entered_{site.checks != detail::checking::off || detail::order_learner::enabled ||
                     has_lists()},
        previous_{has_entered_ ? detail::enter_world(world) : nullptr} {}

  order_scope(const order_scope&) = delete;
  order_scope& operator=(const order_scope&) = delete;

  /// Returns to the world that the caller was in.
  OBJMON_INLINE ~order_scope() {
    if (has_lists()) {
      leave();
    }
  }

 private:
  /// False until a file with the checks has taken a ranked lock on this context.
  OBJMON_INLINE static bool has_lists() noexcept {
    return detail::current_context().ranks.held != nullptr;
  }

  OBJMON_OUT_OF_LINE void leave() noexcept {
    if (!has_entered_) {
      detail::own_ranks().world = world_;  // The list was made inside this scope.
    }
    detail::enter_world(previous_);
  }

  const void* world_;
  bool has_entered_;
  const void* previous_;
};

/// Makes a lock start afresh in the order that `OBJMON_CHECK_ORDER` learns, as its constructor
/// does. Call it for one that begins as zeroed or copied bytes, where another may have been.
/// Without the macro it does nothing.
template <lockable Lock>
OBJMON_INLINE void forget_order(const Lock& lock) noexcept {
  detail::order_learner::forget(detail::monitor_access::word(lock));
}

}  // namespace objmon
