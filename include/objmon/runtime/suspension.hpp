// Stopping one mutator.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/core/context.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/lifecycle.hpp>
#include <objmon/runtime/mutator.hpp>
#include <objmon/runtime/rendezvous.hpp>
#include <objmon/runtime/world.hpp>
#include <objmon/this_context.hpp>

namespace objmon {
namespace detail {

/// Needs the world's lock. Null unless the thread is alive and suspended.
[[nodiscard]] inline context* find_suspended(const context_handle& handle) noexcept {
  context* target = context_access::find(handle);
  const bool is_suspended =
      target != nullptr &&
      target->runtime.stop_requests.load(arch::relaxed) >= runtime_record::one_suspension;
  return is_suspended ? target : nullptr;
}

}  // namespace detail

/// Returns once the thread cannot run as a mutator, which lasts until a `resume` for each
/// `suspend`. One that is no mutator just now runs on until it would become one. For a mutator the
/// call is a poll, so it can suspend itself. False if the thread has exited.
inline bool suspend(const context_handle& thread) noexcept {
  detail::context& self = detail::attached_context();
  const detail::blocking_region region{self};
  {
    const detail::locked_world world;
    detail::context* target = detail::context_access::find(thread);
    if (target == nullptr) {
      return false;
    }
    const std::uint32_t before = target->runtime.stop_requests.load(arch::relaxed);
    detail::set_stop_requests(*target, before + detail::runtime_record::one_suspension);
  }
  detail::rendezvous meeting{self};
  const auto find_straggler = [&](detail::locked_world& /*world*/) {
    detail::context* target = detail::find_suspended(thread);
    const bool is_late = target != nullptr && target != &self && !meeting.has_arrived(*target);
    return is_late ? target : nullptr;
  };
  return meeting.await(find_straggler, detail::deadline::never());
}

/// Undoes one `suspend`. False if there is none to undo, or the thread has exited.
inline bool resume(const context_handle& thread) noexcept {
  detail::locked_world world;
  detail::context* target = detail::find_suspended(thread);
  if (target == nullptr) {
    return false;
  }
  const std::uint32_t before = target->runtime.stop_requests.load(arch::relaxed);
  if (detail::set_stop_requests(*target, before - detail::runtime_record::one_suspension)) {
    world.wake(*target);
  }
  world.wake_watchers_of(*target);  // A suspender may have nothing left to wait for.
  return true;
}

}  // namespace objmon
