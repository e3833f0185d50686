// Running a function while one mutator is stopped.
//
// Handshakes that share a thread, on either side, take turns in order of arrival. So one that has
// its turn never waits for another, and mutual ones cannot deadlock. The requester has its turn as
// a running mutator, which keeps safepoints, and its own suspension, out of the function.
#pragma once

#include <concepts>
#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/process/attach.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/runtime/mutator.hpp>
#include <objmon/runtime/rendezvous.hpp>
#include <objmon/runtime/world.hpp>
#include <objmon/this_context.hpp>

namespace objmon {
namespace detail {

/// Needs the world's lock. Null unless the thread is alive and inside a mutator_scope.
[[nodiscard]] inline context* find_mutator(const context_handle& handle) noexcept {
  context* found = context_access::find(handle);
  return found != nullptr && found->runtime.has_mutator_scope ? found : nullptr;
}

/// The same, but null for a thread that waits to leave its scope, which new handshakes must not
/// keep there.
[[nodiscard]] inline context* find_staying_mutator(const context_handle& handle) noexcept {
  context* found = find_mutator(handle);
  return found != nullptr && !found->runtime.is_leaving_scope ? found : nullptr;
}

/// Keeps one mutator stopped for a scope. For a running mutator that is not the target.
class stopped_target {
 public:
  stopped_target(context& self, const context_handle& target) noexcept : handle_{target} {
    request_.self = &self;
    while (join_queue() && !await_turn()) {
      // A thread that may be suspended for long must not hold up those behind it.
      leave_queue();
      run_or_stop(self);
    }
    is_stopped_ = has_requested_ && await_arrival();
    self.runtime.handshake_target = request_.target;
  }

  stopped_target(const stopped_target&) = delete;
  stopped_target& operator=(const stopped_target&) = delete;

  ~stopped_target() {
    leave_queue();
    request_.self->runtime.handshake_target = nullptr;
  }

  /// False if the target has ceased to be a mutator first.
  [[nodiscard]] bool is_stopped() const noexcept { return is_stopped_; }

 private:
  [[nodiscard]] static bool conflict(const handshake_request& one,
                                     const handshake_request& other) noexcept {
    return one.involves(other.self) || one.involves(other.target);
  }

  [[nodiscard]] static bool has_turn(const locked_world& world,
                                     const handshake_request& request) noexcept {
    handshake_request* first = world->handshakes.front();
    while (!conflict(*first, request)) {
      first = world->handshakes.after(*first);
    }
    return first == &request;
  }

  /// True if it has to wait for its turn.
  [[nodiscard]] bool join_queue() noexcept {
    const locked_world world;
    request_.target = find_staying_mutator(handle_);
    if (request_.target == nullptr) {
      return false;
    }
    forks_ = world->forks;
    world->handshakes.push_back(request_);
    if (!has_turn(world, request_)) {
      return true;
    }
    request_stop();
    return false;
  }

  /// It counts as stopped meanwhile. False if it has to stay so.
  [[nodiscard]] bool await_turn() noexcept {
    context& self = *request_.self;
    become_safe(self);
    await_world(self, [this](const locked_world& world) {
      return world->forks != forks_ || has_turn(world, request_);
    });
    if (!try_to_run(self)) {
      return false;
    }
    const locked_world world;
    if (world->forks == forks_ && find_staying_mutator(handle_) != nullptr) {
      request_stop();
    }
    return world->forks == forks_;
  }

  /// Needs the world's lock.
  void request_stop() noexcept {
    context& target = *request_.target;
    const std::uint32_t others = target.runtime.stop_requests.load(arch::relaxed);
    set_stop_requests(target, others | mutator_state::in_handshake);
    has_requested_ = true;
  }

  [[nodiscard]] bool await_arrival() noexcept {
    rendezvous meeting{*request_.self};
    bool is_alive = true;
    const auto find_straggler = [&](const locked_world& /*world*/) {
      context* target = find_mutator(handle_);
      is_alive = target != nullptr;
      return is_alive && !meeting.has_arrived(*target) ? target : nullptr;
    };
    return meeting.await(find_straggler, deadline::never()) && is_alive;
  }

  void leave_queue() noexcept {
    locked_world world;
    context* target = request_.target;
    // The child of a fork has dropped every request.
    if (target == nullptr || world->forks != forks_) {
      return;
    }
    ring<handshake_request>& queue = world->handshakes;
    queue.remove(request_);
    if (has_requested_) {
      const std::uint32_t requests = target->runtime.stop_requests.load(arch::relaxed);
      const bool is_resumed = set_stop_requests(*target, requests & ~mutator_state::in_handshake);
      if (is_resumed || target->runtime.is_leaving_scope) {
        world.wake(*target);
      }
    }
    for (handshake_request* each = queue.front(); each != nullptr; each = queue.after(*each)) {
      if (conflict(*each, request_) && has_turn(world, *each)) {
        world.wake(*each->self);
      }
    }
  }

  const context_handle& handle_;
  handshake_request request_;
  std::uint32_t forks_ = 0;
  bool has_requested_ = false;
  bool is_stopped_ = false;
};

/// For a thread that acts for the stopped world. The target is stopped already, but it may be just
/// about to leave its mutator_scope, which a stop allows.
class pinned_target {
 public:
  explicit pinned_target(const context_handle& thread) noexcept {
    const locked_world world;
    forks_ = world->forks;
    target_ = find_mutator(thread);
    if (target_ != nullptr) {
      ++target_->runtime.pins;
    }
  }

  pinned_target(const pinned_target&) = delete;
  pinned_target& operator=(const pinned_target&) = delete;

  ~pinned_target() {
    locked_world world;
    if (target_ != nullptr && world->forks == forks_ && --target_->runtime.pins == 0 &&
        target_->runtime.is_leaving_scope) {
      world.wake(*target_);
    }
  }

  [[nodiscard]] bool is_stopped() const noexcept { return target_ != nullptr; }

 private:
  context* target_ = nullptr;
  std::uint32_t forks_ = 0;
};

/// Reports why not.
[[nodiscard]] inline bool may_make_handshake(context& self) noexcept {
  if (self.runtime.handshake_target != nullptr) {
    report({failure_cause::runtime_misuse, nullptr,
            "a handshake with one thread inside a handshake with another"});
    return false;
  }
  if (forbids_safepoint(self)) {
    report(failure_cause::forbidden_safepoint, nullptr);
    return false;
  }
  return true;
}

[[nodiscard]] inline const context* look_up_mutator(const context_handle& thread) noexcept {
  const locked_world world;
  return find_mutator(thread);
}

enum class handshake_result : std::uint8_t { ran, no_mutator, refused };

template <class Function>
handshake_result try_handshake(const context_handle& thread, Function&& function) {
  context& self = attached_context();
  const auto run_if = [&function](bool is_stopped) {
    if (!is_stopped) {
      return handshake_result::no_mutator;
    }
    (void)static_cast<Function&&>(function)();
    return handshake_result::ran;
  };
  if (self.runtime.acts_for_stopped_world) {
    const pinned_target pinned{thread};
    return run_if(pinned.is_stopped());
  }
  const context* found = look_up_mutator(thread);
  if (found == nullptr || found == self.runtime.handshake_target) {
    return run_if(found != nullptr);
  }
  if (found != &self && !may_make_handshake(self)) {
    return handshake_result::refused;
  }
  const mutator_scope running;
  if (found == &self) {
    return run_if(true);
  }
  safepoint_poll();
  const stopped_target target{self, thread};
  return run_if(target.is_stopped());
}

}  // namespace detail

/// Stops one mutator, calls `function()` on the calling thread, and lets the mutator go on. Other
/// mutators keep running. Returns false, without the call, if the thread has exited, is outside any
/// `mutator_scope` or is waiting to leave its own. It cannot leave that scope until the function
/// has returned or thrown.
///
/// With another thread the call is a poll. The caller is a mutator for the length of it. So the
/// function never overlaps a `stop_the_world`, unless it polls or blocks. Handshakes that share a
/// thread, as caller or as target, are served in order, so mutual ones cannot deadlock. A suspended
/// thread stays suspended. The function just runs if the target is the caller, or if the caller has
/// it stopped already, by `stop_the_world` or by a handshake.
///
/// The function must not wait for the target, or for a lock that the target or any other caller of
/// `handshake` may hold: that caller may be waiting for its turn. A handshake with another thread
/// inside the function is reported as `failure_cause::runtime_misuse`.
template <std::invocable Function>
bool handshake(const context_handle& thread, Function&& function) {
  return detail::try_handshake(thread, static_cast<Function&&>(function)) ==
         detail::handshake_result::ran;
}

}  // namespace objmon
