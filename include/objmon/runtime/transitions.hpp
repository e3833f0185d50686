// A mutator's side of the protocol: how it moves between the states in core/parts/safepoint.hpp.
#pragma once

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/parts/safepoint.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/queue/park.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/monitor/sanitized_holds.hpp>
#include <objmon/runtime/catch_up.hpp>
#include <objmon/runtime/world.hpp>

namespace objmon::detail {

[[nodiscard]] OBJMON_INLINE bool has_stop_requests(const context& self) noexcept {
  // Acquire: partner of the release in set_stop_requests.
  return self.runtime.stop_requests.load(arch::acquire) != 0;
}

/// Follows a change of state that relies on the requester's heavy fence.
[[nodiscard]] OBJMON_INLINE bool may_carry_on_unfenced(const context& self) noexcept {
  arch::compiler_fence();  // Partner of the heavy fences in rendezvous and disable_bias.
  return !has_stop_requests(self) && self.runtime.detours.get() == 0;
}

/// Returns running.
OBJMON_COLD inline void stop_while_requested(context& self) noexcept {
  arch::atomic<std::uint32_t>& state = self.runtime.state;
  sanitized_holds::hide_all();
  if (locked_world world; has_stop_requests(self)) {
    state.store(run_state::stopped, arch::relaxed);
    world.wake_watchers_of(self);
  } else {
    state.store(run_state::running, arch::relaxed);
  }
  // Acquire: partner of the release in set_stop_requests.
  while (state.load(arch::acquire) == run_state::stopped) {
    sleep_until(self, forever);
  }
  catch_up_with_moves(self);
}

OBJMON_OUT_OF_LINE inline void become_safe(context& self) noexcept {
  sanitized_holds::hide_all();
  // Release: partner of the acquire in rendezvous::has_arrived.
  self.runtime.state.store(run_state::safe, arch::release);
  arch::full_fence();  // Partner of the full fence in rendezvous::await.
  if (has_stop_requests(self)) [[unlikely]] {
    locked_world{}.wake_watchers_of(self);
  }
}

/// After false the context still shows `running`, and must stop or become safe.
[[nodiscard]] inline bool claim_to_run(context& self) noexcept {
  self.runtime.state.store(run_state::running, arch::relaxed);
  arch::full_fence();  // Partner of the full fence in rendezvous::await.
  if (has_stop_requests(self)) [[unlikely]] {
    return false;
  }
  catch_up_with_moves(self);
  return true;
}

[[nodiscard]] inline bool try_to_run(context& self) noexcept {
  if (claim_to_run(self)) [[likely]] {
    return true;
  }
  become_safe(self);
  return false;
}

OBJMON_OUT_OF_LINE inline void run_or_stop(context& self) noexcept {
  if (claim_to_run(self)) [[likely]] {
    return;
  }
  if (forbids_safepoint(self)) {
    // The world may already be stopped, so there is no choice but to stop.
    report(failure_cause::forbidden_safepoint, nullptr);
  }
  stop_while_requested(self);
}

inline constexpr safepoint_hooks mutator_hooks{&become_safe, &try_to_run, &run_or_stop};

OBJMON_INLINE void enter_region(context& self) noexcept {
  sanitized_holds::hide_all();
  // Release: partner of the acquire in rendezvous::has_arrived.
  self.runtime.state.store(run_state::in_region, arch::release);
  if (!may_carry_on_unfenced(self)) [[unlikely]] {
    become_safe(self);
  }
}

/// A context that has shown `safe` meanwhile has promised to leave with a full fence.
OBJMON_INLINE void leave_region(context& self) noexcept {
  if (self.runtime.state.load(arch::relaxed) == run_state::in_region) [[likely]] {
    self.runtime.state.store(run_state::running, arch::relaxed);
    if (may_carry_on_unfenced(self)) [[likely]] {
      sanitized_holds::show_hidden();
      return;
    }
  }
  run_or_stop(self);
}

OBJMON_COLD inline void answer_poll(context& self) noexcept {
  if (forbids_safepoint(self)) {
    report(failure_cause::forbidden_safepoint, nullptr);
  } else if (self.runtime.hooks != nullptr) {
    stop_while_requested(self);
  }
}

}  // namespace objmon::detail
