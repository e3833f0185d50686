// What a fiber scheduler needs so that monitors belong to fibers, and block only the fiber.
#pragma once

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/context.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/fiber_record.hpp>
#include <objmon/core/lifecycle.hpp>
#include <objmon/core/process.hpp>
#include <objmon/core/report.hpp>
#include <objmon/core/scoped_hold.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon {

static_assert(platform::limits.fibers, "objmon: this port's limits leave out fibers");

/// Suspends and resumes one fiber: a binary semaphore on the scheduler. Nothing may throw.
/// - `park_for(length)` runs on the fiber. It returns once `unpark` has been called since it last
///   returned, or the time is up, or sooner. The length may be `forever`.
/// - `unpark()` runs on any thread, under the library's internal locks. It must not switch fibers,
///   use a monitor, or wait for anyone who is making or destroying a context_storage.
/// - `yield()` runs on the fiber, and lets others run.
template <class P>
concept fiber_parker = requires(P& parker, nanoseconds length) {
  parker.park_for(length);
  parker.unpark();
  parker.yield();
};

/// Asks context_storage for the calling thread's own context, instead of a new one.
struct adopt_thread_t {
  explicit adopt_thread_t() = default;
};
inline constexpr adopt_thread_t adopt_thread{};

/// A fiber's identity. Each counts against the limit on live contexts.
class context_storage {
 public:
  /// For a fiber that blocks its thread when it has to wait.
  context_storage() noexcept
      : context_{detail::claim_context(detail::tenant::fiber)}, is_fiber_{true} {}

  /// The parker must outlive this.
  template <fiber_parker Parker>
  explicit context_storage(Parker& parker) noexcept : context_storage{} {
    route_to(parker);
  }

  /// For schedulers that treat a thread's first stack as one more fiber, pinned to that thread.
  /// It keeps its holds. Destroy this before the thread exits.
  template <fiber_parker Parker>
  context_storage(adopt_thread_t /*tag*/, Parker& parker) noexcept : context_{thread_context()} {
    route_to(parker);
  }

  context_storage(const context_storage&) = delete;
  context_storage& operator=(const context_storage&) = delete;

  /// The fiber's exit: any monitor that it still holds is abandoned. If the caller is running as
  /// this fiber, it becomes its thread again.
  ~context_storage() {
    if (is_current()) {
      switch_to(nullptr);
    }
    const bool runs_elsewhere = is_fiber_ && context_.fiber.carrier.load(arch::relaxed) != nullptr;
    {
      detail::context_registry& contexts = detail::process().contexts;
      const detail::scoped_hold hold{contexts.lock};
      (void)context_.semaphore.reroute(&route_, nullptr);
      if (is_fiber_ && !runs_elsewhere) {
        contexts.vacate(context_);
      }
    }
    if (runs_elsewhere) {
      misuse("a context_storage is destroyed while another thread runs it");
    }
  }

  /// Whether the calling thread is acting as this fiber.
  [[nodiscard]] bool is_current() const noexcept { return &context_ == &detail::current_context(); }

 private:
  friend void switch_context(context_storage* next) noexcept;

  static void misuse(const char* message) noexcept {
    detail::report({failure_cause::runtime_misuse, nullptr, message});
  }

  static detail::context& thread_context() noexcept {
    detail::context& running = detail::attached_context();
    return running.fiber.thread_of(running);
  }

  static void switch_to(context_storage* storage) noexcept {
    detail::context& previous = detail::attached_context();
    detail::context& thread = previous.fiber.thread_of(previous);
    detail::context& next = storage != nullptr ? storage->context_ : thread;
    if (&next == &previous) {
      return;
    }
    if (&next != &thread) {
      // Two threads with one identity would both be let into its monitors.
      if (!next.fiber.is_fiber() || next.fiber.carrier.load(arch::relaxed) != nullptr)
          [[unlikely]] {
        misuse("switch_context to a context that another thread is running");
        return;
      }
      next.fiber.carrier.store(&thread, arch::relaxed);
    }
    if (next.semaphore.is_routed()) {
      thread.fiber.note_resumption(next.fiber);
    }
    previous.fiber.carrier.store(nullptr, arch::relaxed);
    platform::bind(next);
  }

  template <class Parker>
  void route_to(Parker& parker) noexcept {
    route_ = {
        &parker,
        [](void* own, nanoseconds at) noexcept {
          const nanoseconds length = at >= forever ? forever : at - platform::now();
          static_cast<Parker*>(own)->park_for(length > 0 ? length : 0);
        },
        [](void* own) noexcept { static_cast<Parker*>(own)->unpark(); },
        [](void* own) noexcept { static_cast<Parker*>(own)->yield(); },
    };
    const bool was_unrouted = [this] {
      const detail::scoped_hold hold{detail::process().contexts.lock};
      return context_.semaphore.reroute(nullptr, &route_);
    }();
    if (!was_unrouted) {
      misuse("a thread's context is adopted twice");
    }
  }

  detail::context& context_;
  bool is_fiber_ = false;
  detail::scheduler_route route_;
};

/// From here on the calling thread acts as that fiber, or with null as itself. A scheduler calls
/// this at every switch of stacks, and must order a fiber's run on one thread before the next.
OBJMON_OUT_OF_LINE inline void switch_context(context_storage* next) noexcept {
  context_storage::switch_to(next);
}

}  // namespace objmon
