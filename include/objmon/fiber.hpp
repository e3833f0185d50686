// What a fiber scheduler needs so that monitors belong to fibers, and block only the fiber.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/parts/fiber.hpp>
#include <objmon/core/process/attach.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/fiber/scheduler_link.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/util/scoped_hold.hpp>

namespace objmon {

static_assert(platform::limits.fibers, "objmon: this port's limits leave out fibers");

namespace detail {
class scheduler_storage;
}  // namespace detail

/// How a scheduler suspends and resumes one fiber: a binary semaphore. Nothing may throw.
/// - `park_for(length)` runs on the fiber. It returns once `unpark` has been called since it last
///   returned, or the time is up, or sooner. The length is in nanoseconds, and may be `forever`.
/// - `unpark()` runs on any thread, under the library's internal locks. It must not switch fibers,
///   use a monitor, or wait for anyone who is making or destroying a context_storage.
/// - `yield()` runs on the fiber, and lets others run.
template <class P>
concept fiber_parker = requires(P& parker, nanoseconds length) {
  parker.park_for(length);
  parker.unpark();
  parker.yield();
};

/// The type of `adopt_thread`.
struct adopt_thread_t {
  explicit adopt_thread_t() = default;
};

/// Asks a `context_storage` to stand for the calling thread, instead of a new fiber.
inline constexpr adopt_thread_t adopt_thread{};

/// A fiber's identity as an owner of monitors. A scheduler keeps one for each fiber and passes it
/// to `switch_context`, so that fibers of one thread exclude each other, and a fiber keeps its
/// locks when it moves to another thread. It cannot be copied or moved, and counts as a thread
/// against the limit on live threads.
class context_storage {
 public:
  /// For a fiber that blocks its thread when it has to wait.
  context_storage() noexcept
      : context_{detail::claim_context(detail::context_kind::fiber)}, is_fiber_{true} {}

  /// For a fiber that suspends through `parker` when it has to wait, so that its thread can run
  /// others. The parker must outlive this object.
  template <fiber_parker Parker>
  explicit context_storage(Parker& parker) noexcept : context_storage{} {
    connect(parker);
  }

  /// For schedulers that treat a thread's first stack as one more fiber, pinned to that thread.
  /// The fiber keeps the monitors that the thread holds. Destroy this object before the thread
  /// exits. A second one for the same thread is reported as `runtime_misuse`.
  template <fiber_parker Parker>
  context_storage(adopt_thread_t /*tag*/, Parker& parker) noexcept : context_{thread_context()} {
    connect(parker);
  }

  context_storage(const context_storage&) = delete;
  context_storage& operator=(const context_storage&) = delete;

  /// The fiber's exit: a monitor that it still holds stays locked, and is reported as `abandoned`
  /// to those who block on it. If the caller is acting as this fiber, it becomes its thread again.
  /// Destroying a storage that another thread is running is reported as `runtime_misuse`.
  ~context_storage() {
    if (is_current()) {
      switch_to(nullptr);
    }
    const bool runs_elsewhere = is_fiber_ && context_.fiber.carrier.load(arch::relaxed) != nullptr;
    {
      detail::context_registry& contexts = detail::process().contexts;
      const detail::scoped_hold hold{contexts.lock};
      (void)context_.parker.replace_scheduler(&link_, nullptr);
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
  friend detail::scheduler_storage;

  static void misuse(const char* message) noexcept {
    detail::report({failure_cause::runtime_misuse, nullptr, message});
  }

  static detail::context& thread_context() noexcept { return detail::attached_context().thread(); }

  static void switch_to(context_storage* storage) noexcept {
    detail::context& previous = detail::attached_context();
    detail::context& thread = previous.thread();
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
      next.fiber.last_carrier.store(&thread, arch::relaxed);
    }
    if (next.parker.scheduler() != nullptr) {
      detail::fiber_turns& turns = thread.fiber.turns;
      next.parker.set_follows_sibling(turns.last_resumed != &next);
      turns.last_resumed = &next;
      ++turns.all;
    }
    previous.fiber.carrier.store(nullptr, arch::relaxed);
    platform::bind(next);
  }

  template <class Parker>
  void connect(Parker& parker) noexcept {
    link_.connect(parker);
    const bool was_first = [this] {
      const detail::scoped_hold hold{detail::process().contexts.lock};
      return context_.parker.replace_scheduler(nullptr, &link_);
    }();
    if (!was_first) {
      misuse("a thread's context is adopted twice");
    }
  }

  detail::context& context_;
  bool is_fiber_ = false;
  detail::scheduler_link link_{context_};
};

/// From here on the calling thread acts as that fiber, or with null as itself. A scheduler calls
/// this at every switch of stacks. A fiber's run on one thread must happen before its run on the
/// next. Switching to a fiber that another thread is running is reported as `runtime_misuse`.
OBJMON_OUT_OF_LINE inline void switch_context(context_storage* next) noexcept {
  context_storage::switch_to(next);
}

namespace detail {

/// The identity of a scheduler's own code, on the thread that makes it.
class scheduler_storage : public context_storage {
 public:
  scheduler_storage() noexcept { context_.fiber.is_scheduler = true; }

  [[nodiscard]] bool shares_thread_with_caller() const noexcept {
    return &current_context().thread() == &thread_;
  }

  /// Whether it has been seen to use a monitor. Only for its thread.
  [[nodiscard]] bool has_locked() const noexcept {
    return context_.thin_holds.locks() != inherited_locks_;
  }

 private:
  friend class scheduler_scope;

  /// Unlike `switch_context`, these two give no fiber a turn.
  void enter() noexcept {
    context_.fiber.carrier.store(&thread_, arch::relaxed);
    platform::bind(context_);
  }

  void return_to(context& interrupted) noexcept {
    if (&interrupted != &context_) {
      context_.fiber.carrier.store(nullptr, arch::relaxed);
      platform::bind(interrupted);
    }
  }

  context& thread_ = thread_context();
  std::uint32_t inherited_locks_ = context_.thin_holds.locks();
};

/// Acts as the scheduler for a scope, in which no stacks are switched.
class scheduler_scope {
 public:
  explicit scheduler_scope(scheduler_storage& scheduler) noexcept : scheduler_{scheduler} {
    scheduler_.enter();
  }
  scheduler_scope(const scheduler_scope&) = delete;
  scheduler_scope& operator=(const scheduler_scope&) = delete;
  ~scheduler_scope() { scheduler_.return_to(interrupted_); }

 private:
  scheduler_storage& scheduler_;
  context& interrupted_ = current_context();
};

/// Returns once every `unpark` that had begun has returned, after which whatever they reach can go.
OBJMON_COLD inline void await_unparks() noexcept {
  context_registry& contexts = process().contexts;
  const scoped_hold hold{contexts.lock};
  contexts.for_each([](context& each) { (void)each.parker.replace_scheduler(nullptr, nullptr); });
}

}  // namespace detail

}  // namespace objmon
