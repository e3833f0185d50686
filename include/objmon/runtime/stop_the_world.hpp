// What a coordinator writes: stopping every mutator for a scope.
#pragma once

#include <cstddef>
#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/process/attach.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/monitor.hpp>
#include <objmon/monitor/annotations.hpp>
#include <objmon/runtime/catch_up.hpp>
#include <objmon/runtime/mutator.hpp>
#include <objmon/runtime/rendezvous.hpp>
#include <objmon/runtime/world.hpp>
#include <objmon/util/fixed_array.hpp>
#include <objmon/util/message.hpp>

namespace objmon {
namespace detail {

/// Holds monitors of any types, taken in the order given.
class monitor_holds {
 public:
  static constexpr std::size_t capacity = 8;

  template <monitor_type... Monitors>
  explicit monitor_holds(Monitors&... monitors) noexcept {
    static_assert(sizeof...(Monitors) <= capacity, "objmon: stop_the_world takes at most 8 locks");
    static_assert((Monitors::policies::safepoint_check::may_check && ...),
                  "objmon: a thread blocked on a safepoint_check::never lock would hang this stop. "
                  "Leave the lock out: nobody stops while holding it");
    (take(monitors), ...);
  }

  monitor_holds(const monitor_holds&) = delete;
  monitor_holds& operator=(const monitor_holds&) = delete;

  ~monitor_holds() {
    while (count_ != 0) {
      const hold& last = holds_[--count_];
      last.unlock(last.monitor);
    }
  }

 private:
  struct hold {
    void* monitor;
    void (*unlock)(void*);
  };

  template <class Monitor>
  void take(Monitor& monitor) noexcept OBJMON_TSA(no_thread_safety_analysis) {
    monitor.lock();
    holds_[count_++] = {&monitor, &release<Monitor>};
  }

  template <class Monitor>
  static void release(void* monitor) noexcept OBJMON_TSA(no_thread_safety_analysis) {
    static_cast<Monitor*>(monitor)->unlock();
  }

  fixed_array<hold, capacity> holds_{};
  std::size_t count_ = 0;
};

/// A duration that saturates.
struct endless {
  struct period {
    static constexpr int num = 1;
    static constexpr int den = 1;
  };

  static constexpr nanoseconds count() noexcept { return forever; }
};

OBJMON_COLD inline void report_stragglers(const rendezvous& meeting) noexcept {
  message<900> names;
  std::intptr_t count = 0;
  {
    const locked_world world;
    for_each_context_in(world->stragglers, [&](context& each) {
      if (&each == world->coordinator || meeting.has_arrived(each)) {
        return;
      }
      names.text(count++ == 0 ? "thread " : ", thread ").number(each.id);
      if (!each.runtime.name.empty()) {
        names.text(" \"").text(each.runtime.name.c_str()).text("\"");
      }
      if (const lock_word* monitor = each.pending_monitor.get()) {
        names.text(" (blocked on ").address(monitor).text(")");
      }
    });
  }
  if (count != 0) {
    message<1000> text;
    text.text(describe(failure_cause::safepoint_timeout)).text(", ").number(count);
    text.text(" in all: ").text(names.c_str());
    report({failure_cause::safepoint_timeout, nullptr, text.c_str()});
  }
}

/// A timed lock that never runs out. ThreadSanitizer would take a plain one for a lock-order
/// inversion with any monitor that a coordinator holds both before and inside its stop.
[[nodiscard]] inline safepoint_state& await_turn() noexcept {
  safepoint_state& state = *locked_world{};
  (void)state.turn.try_lock_for(endless{});
  return state;
}

/// For the holder of the turn.
inline void stop_mutators(context& self, deadline limit) noexcept {
  {
    const locked_world world;
    world->coordinator = &self;
    world->stragglers = world->mutators;
    world->mutators = {};
    for_each_context_in(world->stragglers,
                        [&](context& each) { request_world_stop(each, &each != &self); });
  }
  rendezvous meeting{self};
  const auto find_straggler = [&](locked_world& world) -> context* {
    while (mutator_state* next = world->stragglers.front()) {
      if (next->enrolled != &self && !meeting.has_arrived(*next->enrolled)) {
        return next->enrolled;
      }
      world->stragglers.remove(*next);
      world->mutators.push_back(*next);
    }
    world->is_stopped.store(1, arch::relaxed);
    return nullptr;
  };
  if (!meeting.await(find_straggler, limit)) {
    report_stragglers(meeting);
    (void)meeting.await(find_straggler, deadline::never());
  }
}

/// Returns those that were asleep, linked by `next_to_wake`.
[[nodiscard]] inline context* release_mutators() noexcept {
  const locked_world world;
  world->is_stopped.store(0, arch::relaxed);
  world->coordinator = nullptr;
  context* first = nullptr;
  context** end = &first;
  for_each_context_in(world->mutators, [&end](context& each) {
    if (request_world_stop(each, false)) {
      *end = &each;
      end = &each.runtime.next_to_wake;
    }
  });
  *end = nullptr;
  return first;
}

inline void act_for_stopped_world(context& self) noexcept {
  self.runtime.read_notes = &read_notes;
  self.runtime.acts_for_stopped_world = true;
}

inline void count_workers(std::int32_t change) noexcept {
  const locked_world world;
  world->workers += change;
}

[[nodiscard]] inline bool has_workers() noexcept {
  const locked_world world;
  return world->workers > 0;
}

/// For the holder of the turn.
inline void resume_mutators() noexcept {
  if (has_workers()) {
    report({failure_cause::runtime_misuse, nullptr, "a gc_worker_scope outlives its safepoint"});
  }
  // Outside the lock, because each thread that wakes may take the caller's processor.
  for (context* each = release_mutators(); each != nullptr; each = each->runtime.next_to_wake) {
    each->parker.unpark();
  }
}

}  // namespace detail

/// Stops every mutator but the caller for a scope. Any thread may make one. Those that ask at once
/// are served in order, and one stop inside another adds nothing. A stopped thread runs between any
/// two stops, so stopping in a loop starves nobody. For a mutator both ends are polls, since
/// another coordinator may come first or next.
class stop_the_world {
 public:
  /// Takes up to 8 locks in the order given, and then waits until every other mutator has stopped.
  /// So no thread is stopped inside one of those locks, and `gc_mutex_locker` can skip them.
  ///
  /// If one coordinator passes a lock, every coordinator that takes that lock must pass it, in the
  /// same order. The locks must not move. A mutator that blocked on one with `no_safepoint_check`
  /// would hang the stop, so passing a `safepoint_check::never` lock does not compile.
  template <monitor_type... Monitors>
  [[nodiscard]] explicit stop_the_world(Monitors&... locks) noexcept : locks_{locks...} {
    stop([] { return detail::deadline::never(); });
  }

  /// The same, but reports `failure_cause::safepoint_timeout` if mutators take longer than
  /// `timeout` to stop. The message gives each late thread's id and name, and the monitor that it
  /// is blocked on.
  template <duration_like Duration, monitor_type... Monitors>
  [[nodiscard]] explicit stop_the_world(const Duration& timeout, Monitors&... locks) noexcept
      : locks_{locks...} {
    stop([&timeout] { return detail::deadline::after(timeout); });
  }

  stop_the_world(const stop_the_world&) = delete;
  stop_the_world& operator=(const stop_the_world&) = delete;

  ~stop_the_world() {
    if (state_ != nullptr) {
      self_.runtime.acts_for_stopped_world = false;
      detail::catch_up_with_moves(self_);
      detail::resume_mutators();
      state_->turn.unlock();
    }
  }

 private:
  /// The time spent behind other coordinators does not count against the deadline.
  template <class MakeDeadline>
  void stop(MakeDeadline make_deadline) noexcept {
    if (self_.runtime.acts_for_stopped_world) {
      return;
    }
    state_ = &detail::await_turn();
    detail::stop_mutators(self_, make_deadline());
    detail::act_for_stopped_world(self_);
  }

  detail::context& self_ = detail::attached_context();
  detail::blocking_region region_{self_};
  detail::monitor_holds locks_;
  detail::safepoint_state* state_ = nullptr;  ///< Null inside another stop.
};

/// Lets the caller work for the thread that has stopped the world: `gc_mutex_locker` takes no lock
/// for it, and nothing stops it. The scope must end before the stop does.
class gc_worker_scope {
 public:
  [[nodiscard]] explicit gc_worker_scope(const stop_the_world& /*proof*/) noexcept {
    detail::count_workers(+1);
    detail::act_for_stopped_world(self_);
  }

  gc_worker_scope(const gc_worker_scope&) = delete;
  gc_worker_scope& operator=(const gc_worker_scope&) = delete;

  ~gc_worker_scope() {
    self_.runtime.acts_for_stopped_world = acted_before_;
    detail::count_workers(-1);
  }

 private:
  detail::context& self_ = detail::attached_context();
  bool acted_before_ = self_.runtime.acts_for_stopped_world;
};

/// Whether every mutator is stopped. Only the coordinator and its workers can rely on the answer.
[[nodiscard]] inline bool at_safepoint() noexcept {
  if (detail::current_context().runtime.acts_for_stopped_world) {
    return true;
  }
  const auto* state = detail::find_created<detail::safepoint_state>(detail::process().safepoints);
  if (state == nullptr || state->is_stopped.load(arch::relaxed) == 0) {
    return false;
  }
  // The child of a fork may have lost the coordinator. The lock also orders the mutators' work
  // before the caller's.
  const detail::locked_world world;
  return world->is_stopped.load(arch::relaxed) != 0;
}

}  // namespace objmon
