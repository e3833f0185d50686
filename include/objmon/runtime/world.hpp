// The process's mutators, and the requests that they stop.
#pragma once

#include <cstdint>
#include <new>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/context_memory.hpp>
#include <objmon/core/parts/safepoint.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/queue/park.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/waiter.hpp>
#include <objmon/monitor.hpp>
#include <objmon/util/create_once.hpp>

namespace objmon::detail {

static_assert(platform::limits.runtimes, "objmon: this port's limits leave out safepoints");

/// A requester asleep until one context counts as stopped. It lives on the requester's stack.
struct watcher : ring_link<watcher> {
  context* self = nullptr;
  context* target = nullptr;
};

/// A call of `handshake`, from its arrival until its function has returned. It is on that stack.
struct handshake_request : ring_link<handshake_request> {
  context* self = nullptr;
  context* target = nullptr;

  [[nodiscard]] bool involves(const context* thread) const noexcept {
    return thread == self || thread == target;
  }
};

/// Guarded by the registry's lock, which also keeps contexts from changing hands and survives fork.
struct safepoint_state {
  /// Held from before a stop until after it, so that coordinators are served in order.
  basic_object_monitor<bias::none, spin::none, queue::fifo> turn;
  context* coordinator = nullptr;
  std::int32_t workers = 0;
  arch::atomic<std::uint32_t> is_stopped{0};

  /// A mutator is in `stragglers` from a request to stop the world until it is seen to comply.
  ring<mutator_state> mutators;
  ring<mutator_state> stragglers;
  ring<watcher> watchers;
  ring<handshake_request> handshakes;  ///< In order of arrival.

  std::uint64_t moves = 0;  ///< Numbers the moves that leave notes.

  std::uint32_t forks = process().forks;
};

/// Sets a context's stop requests, under the registry's lock. A stopped context left with none runs
/// from this moment, so the next requester has to wait for it: back-to-back stops cannot starve it.
/// True for such a context, which the caller then has to wake.
inline bool set_stop_requests(context& target, std::uint32_t requests) noexcept {
  mutator_state& record = target.runtime;
  // Release: partner of the acquire in has_stop_requests.
  record.stop_requests.store(requests, arch::release);
  if (requests != 0 || record.state.load(arch::relaxed) != run_state::stopped) {
    return false;
  }
  // Release: partner of the acquire in stop_while_requested.
  record.state.store(run_state::running, arch::release);
  return true;
}

inline bool request_world_stop(context& target, bool requested) noexcept {
  const std::uint32_t others =
      target.runtime.stop_requests.load(arch::relaxed) & ~mutator_state::world_stop;
  return set_stop_requests(target, requested ? others | mutator_state::world_stop : others);
}

/// Access to the safepoint state, under its lock.
class locked_world {
 public:
  locked_world() noexcept {
    if (state_ == nullptr) [[unlikely]] {
      report_fatal(failure_cause::out_of_memory, nullptr);
    }
    process_.contexts.lock.lock();
    if (state_->forks != process_.forks) [[unlikely]] {
      recover_from_fork();
    }
  }

  locked_world(const locked_world&) = delete;
  locked_world& operator=(const locked_world&) = delete;

  ~locked_world() {
    process_.contexts.lock.unlock();
    wake_sleeper();
  }

  safepoint_state& operator*() const noexcept { return *state_; }
  safepoint_state* operator->() const noexcept { return state_; }

  /// For a context that does not count as running yet.
  void enrol(context& self) noexcept {
    if (self.runtime.enrolled == nullptr) {
      self.runtime.enrolled = &self;
      state_->mutators.push_back(self.runtime);
    }
    self.runtime.has_mutator_scope = true;
    request_world_stop(self, state_->coordinator != nullptr);
  }

  /// For a context that no longer counts as running.
  void dismiss(context& self) noexcept {
    // A ring needs to know only when it loses its front.
    const bool leads_stragglers = state_->stragglers.front() == &self.runtime;
    ring<mutator_state>& list = leads_stragglers ? state_->stragglers : state_->mutators;
    list.remove(self.runtime);
    self.runtime.enrolled = nullptr;
    self.runtime.has_mutator_scope = false;
    request_world_stop(self, false);
  }

  /// The last to be named is woken only once the lock is free.
  void wake(context& sleeper) noexcept {
    wake_sleeper();
    sleeper_ = &sleeper;
  }

  void wake_watchers_of(const context& target) noexcept {
    const ring<watcher>& all = state_->watchers;
    for (watcher* each = all.front(); each != nullptr; each = all.after(*each)) {
      if (each->target == &target) {
        wake(*each->self);
      }
    }
  }

 private:
  /// The threads that vanished take their requests with them, and may have left a list half linked.
  OBJMON_COLD void recover_from_fork() noexcept {
    if (state_->coordinator == nullptr ||
        state_->coordinator->lifecycle.state != lifecycle_state::live) {
      ::new (&state_->turn) decltype(state_->turn);
      state_->coordinator = nullptr;
      state_->is_stopped.store(0, arch::relaxed);
    }
    state_->workers = 0;
    state_->mutators = {};
    state_->stragglers = {};
    state_->watchers = {};
    state_->handshakes = {};
    state_->forks = process_.forks;
    process_.contexts.for_each([this](context& each) {
      each.runtime.enrolled = nullptr;
      each.runtime.pins = 0;
      if (each.lifecycle.state != lifecycle_state::live || !each.runtime.has_mutator_scope) {
        each.runtime.stop_requests.store(0, arch::relaxed);
        return;
      }
      each.runtime.enrolled = &each;
      state_->mutators.push_back(each.runtime);
      // A stop that the forker has made goes on for its sibling fibers. Any other ends for them.
      const bool must_stop = state_->coordinator != nullptr && state_->coordinator != &each;
      if (set_stop_requests(each, must_stop ? mutator_state::world_stop : 0)) {
        wake(each);
      }
    });
  }

  void wake_sleeper() noexcept {
    if (sleeper_ != nullptr) {
      sleeper_->parker.unpark();
    }
  }

  process_state& process_ = process();
  safepoint_state* state_ = create_once<safepoint_state, context_memory>(process_.safepoints);
  context* sleeper_ = nullptr;
};

/// Sleeps until `is_done(world)`. Whoever may have made that true has to wake the caller.
template <class IsDone>
void await_world(context& self, IsDone is_done) noexcept {
  for (;;) {
    if (locked_world world; is_done(world)) {
      return;
    }
    sleep_until(self, forever);
  }
}

template <class Visit>
void for_each_context_in(const ring<mutator_state>& list, Visit visit) noexcept {
  for (mutator_state* each = list.front(); each != nullptr; each = list.after(*each)) {
    visit(*each->enrolled);
  }
}

}  // namespace objmon::detail
