// What a mutator writes: the scopes that say whether it may stop, and the poll.
#pragma once

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/process/attach.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/runtime/transitions.hpp>
#include <objmon/runtime/world.hpp>

namespace objmon {
namespace detail {

/// For a context that counts as stopped. It waits for a handshake's function to return, since that
/// may be using what the thread will free next.
inline void stop_being_mutator(context& self) noexcept {
  await_world(self, [&self](locked_world& world) {
    const std::uint32_t requests = self.runtime.stop_requests.load(arch::relaxed);
    self.runtime.is_leaving_scope =
        (requests & mutator_state::in_handshake) != 0 || self.runtime.pins != 0;
    if (self.runtime.is_leaving_scope) {
      return false;
    }
    world.dismiss(self);
    return true;
  });
  catch_up_with_moves(self);
}

}  // namespace detail

/// Makes the calling thread a mutator for a scope, so that every `stop_the_world` waits for it to
/// stop. If the world is stopped, the constructor waits until it resumes. Scopes nest, also inside
/// a `safe_region`, and must end on the thread that began them.
class mutator_scope {
 public:
  [[nodiscard]] mutator_scope() noexcept {
    if (!is_active_) {
      return;
    }
    if (is_outermost_) {
      detail::locked_world{}.enrol(self_);
    }
    self_.runtime.hooks = &detail::mutator_hooks;
    detail::run_or_stop(self_);
  }

  mutator_scope(const mutator_scope&) = delete;
  mutator_scope& operator=(const mutator_scope&) = delete;

  ~mutator_scope() {
    if (!is_active_) {
      return;
    }
    if (&self_ != &detail::current_context() || self_.runtime.hooks == nullptr) {
      detail::report({failure_cause::runtime_misuse, nullptr,
                      "a mutator_scope ends on another thread, or before a scope inside it"});
      return;
    }
    self_.runtime.hooks = nullptr;
    detail::become_safe(self_);
    if (is_outermost_) {
      detail::stop_being_mutator(self_);
    }
  }

 private:
  detail::context& self_ = detail::attached_context();
  bool is_active_ = self_.runtime.hooks == nullptr && !self_.runtime.acts_for_stopped_world;
  bool is_outermost_ = !self_.runtime.has_mutator_scope;
};

/// Stops a mutator here for as long as the world is stopped or it is suspended. Call it in loops:
/// taking a lock that does not block is not a poll.
OBJMON_INLINE void safepoint_poll() noexcept {
  detail::context& self = detail::current_context();
  if ((self.runtime.stop_requests.load(arch::relaxed) | self.runtime.unchecked_holds.count()) != 0)
      [[unlikely]] {
    detail::answer_poll(self);
  }
}

/// A scope around blocking or foreign code. The mutator runs on but counts as stopped, so it must
/// leave alone whatever safepoints protect. The end of the scope is a `safepoint_poll`. It does
/// nothing on a thread that is not a mutator.
class safe_region {
 public:
  [[nodiscard]] OBJMON_INLINE safe_region() noexcept {
    if (hooks_ == nullptr) {
      return;
    }
    if (detail::forbids_safepoint(self_)) [[unlikely]] {
      hooks_ = nullptr;
      detail::report(failure_cause::forbidden_safepoint, nullptr);
      return;
    }
    self_.runtime.hooks = nullptr;
    detail::enter_region(self_);
  }

  safe_region(const safe_region&) = delete;
  safe_region& operator=(const safe_region&) = delete;

  OBJMON_INLINE ~safe_region() {
    if (hooks_ != nullptr) {
      self_.runtime.hooks = hooks_;
      detail::leave_region(self_);
    }
  }

 private:
  detail::context& self_ = detail::current_context();
  const detail::safepoint_hooks* hooks_ = self_.runtime.hooks;
};

/// Asserts that the caller does not stop within a scope. A poll, a `safe_region`, or blocking with
/// a safepoint check is reported as `failure_cause::forbidden_safepoint`, in every build and
/// whether or not a stop is pending.
class no_safepoint_scope {
 public:
  [[nodiscard]] OBJMON_INLINE no_safepoint_scope() noexcept {
    self_.runtime.unchecked_holds.enter_scope();
  }
  no_safepoint_scope(const no_safepoint_scope&) = delete;
  no_safepoint_scope& operator=(const no_safepoint_scope&) = delete;
  OBJMON_INLINE ~no_safepoint_scope() { self_.runtime.unchecked_holds.leave_scope(); }

 private:
  detail::context& self_ = detail::attached_context();
};

namespace detail {

/// A safe region for the library's own long sleeps, which spares requesters the heavy fence.
class blocking_region {
 public:
  explicit blocking_region(context& self) noexcept {
    if (self.runtime.state.load(arch::relaxed) == run_state::in_region) {
      become_safe(self);
    }
  }

 private:
  safe_region region_;
};

}  // namespace detail
}  // namespace objmon
