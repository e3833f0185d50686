// Stopping one mutator.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/process/attach.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/runtime/mutator.hpp>
#include <objmon/runtime/rendezvous.hpp>
#include <objmon/runtime/world.hpp>
#include <objmon/this_context.hpp>

namespace objmon {
namespace detail {

[[nodiscard]] inline bool is_suspended(const context& thread) noexcept {
  return thread.runtime.stop_requests.load(arch::relaxed) >= mutator_state::one_suspension;
}

/// Needs the world's lock. Null unless the thread is alive and suspended.
[[nodiscard]] inline context* find_suspended(const context_handle& handle) noexcept {
  context* target = context_access::find(handle);
  return target != nullptr && is_suspended(*target) ? target : nullptr;
}

enum class suspension_request : std::uint8_t { made, target_exited, caller_suspended };

/// A caller that has to stop makes no request. Suspensions thus never form a cycle, in which each
/// thread would stop before it could resume the next.
[[nodiscard]] inline suspension_request request_suspension(const context_handle& handle,
                                                           const context* stoppable) noexcept {
  const locked_world world;
  context* target = context_access::find(handle);
  if (target == nullptr) {
    return suspension_request::target_exited;
  }
  if (stoppable != nullptr && is_suspended(*stoppable)) {
    return suspension_request::caller_suspended;
  }
  const std::uint32_t before = target->runtime.stop_requests.load(arch::relaxed);
  set_stop_requests(*target, before + mutator_state::one_suspension);
  return suspension_request::made;
}

}  // namespace detail

/// Stops one mutator, and returns once it counts as stopped. That lasts until there has been a
/// `resume` for each `suspend`, and is independent of safepoints. A thread that is not a mutator
/// just now runs on until it would become one. Returns false if the thread has exited.
///
/// For a mutator the call is a poll, so it can suspend itself. A mutator that is being suspended
/// stops before its own call takes effect, so threads that suspend each other cannot deadlock.
inline bool suspend(const context_handle& thread) noexcept {
  detail::context& self = detail::attached_context();
  const bool can_stop = self.runtime.has_mutator_scope && !self.runtime.acts_for_stopped_world &&
                        !detail::forbids_safepoint(self);
  detail::suspension_request request{};
  while ((request = detail::request_suspension(thread, can_stop ? &self : nullptr)) ==
         detail::suspension_request::caller_suspended) {
    const mutator_scope even_in_a_region;
    detail::stop_while_requested(self);
  }
  const detail::blocking_region region{self};
  if (request == detail::suspension_request::target_exited) {
    return false;
  }
  detail::rendezvous meeting{self};
  const auto find_straggler = [&](detail::locked_world& /*world*/) {
    detail::context* target = detail::find_suspended(thread);
    const bool is_late = target != nullptr && target != &self && !meeting.has_arrived(*target);
    return is_late ? target : nullptr;
  };
  return meeting.await(find_straggler, detail::deadline::never());
}

/// Undoes one `suspend`. Returns false if there is none to undo, or the thread has exited.
inline bool resume(const context_handle& thread) noexcept {
  detail::locked_world world;
  detail::context* target = detail::find_suspended(thread);
  if (target == nullptr) {
    return false;
  }
  const std::uint32_t before = target->runtime.stop_requests.load(arch::relaxed);
  if (detail::set_stop_requests(*target, before - detail::mutator_state::one_suspension)) {
    world.wake(*target);
  }
  world.wake_watchers_of(*target);  // A suspender may have nothing left to wait for.
  return true;
}

}  // namespace objmon
