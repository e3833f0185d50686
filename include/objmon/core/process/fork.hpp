// Repairs the state in the child of a fork.
//
// Other fork handlers may run before ours, and start threads. So the repair falls to whichever
// thread first looks at the state, and has two steps:
//   1. Any thread forgets the queues and internal locks, and retires the contexts that cannot be
//      the forker's. The rest are in doubt.
//   2. The forker knows itself, since no new thread has a context in doubt. It retires the others.
#pragma once

#include <cstdint>
#include <new>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/process/state.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/util/scoped_hold.hpp>

namespace objmon::detail {

/// Under the registry's lock.
template <class Life>
void leave_parent(Life& life) noexcept {
  if constexpr (begins_unlocked<Life>) {
    life.leave_parent();
  } else {
    life.begin();
  }
}

/// With no lock held.
template <class Life>
void join_child(Life& life) noexcept {
  if constexpr (begins_unlocked<Life>) {
    life.join_child();
  }
}

inline void forget_wake_requests(context& survivor) noexcept {
  for (slot& each : survivor.slots) {
    const std::uint32_t requests = each.wake_requests.load(arch::relaxed);
    each.wake_requests.store(requests & slot::must_fence, arch::relaxed);
  }
}

/// The other threads are gone, with the records on their stacks and any internal lock they held.
/// The forker may be running fast paths meanwhile.
OBJMON_COLD inline void forget_other_threads(process_state& state) noexcept {
  ++state.forks;
  state.for_each_bucket([](bucket& each) { each.after_fork(); });
  ::new (&state.biases.lock) platform::lock;
  state.contexts.doubt_threads();
  state.contexts.for_each([](context& each) {
    each.after_fork();
    if (each.lifecycle.state == lifecycle_state::live) {
      forget_wake_requests(each);
    }
  });
}

/// For the thread that forked. False if an earlier call has done it.
OBJMON_COLD inline bool carry_on_as_forker(process_state& state) noexcept {
  context& thread = current_context().thread();
  bool is_kept = false;
  {
    const scoped_hold hold{state.contexts.lock};
    is_kept = forking_port<platform> ? state.contexts.is_in_doubt(thread) : thread.id != 0;
    if (!state.contexts.keep_only(thread)) {
      return false;
    }
    if (is_kept) {
      thread.resume_as_forker();
      if (context& running = current_context(); &running != &thread) {
        running.resume_as_forker();
      }
      leave_parent(thread.lifecycle.life);
    }
  }
  if (is_kept) {
    join_child(thread.lifecycle.life);
  }
  return true;
}

template <forking_port Port>
OBJMON_COLD void catch_up(bool is_forker = false) noexcept {
  auto& state = Port::template process_wide<process_state>();
  bool is_settled = false;
  Port::once_after_fork([&] {
    forget_other_threads(state);
    is_settled = !state.contexts.has_doubts();
  });
  // Only the forker's first look may take the registry's lock: later ones may be made under it.
  if (state.contexts.has_doubts()) {
    const context& thread = current_context().thread();
    // A forker with no context, for which no handler runs, is known only to the system.
    if (is_forker || state.contexts.is_in_doubt(thread) ||
        (thread.id == 0 && Port::is_first_thread())) {
      is_settled = carry_on_as_forker(state);
    }
  }
  if (is_settled) {
    Port::calm_down();
  }
}

}  // namespace objmon::detail
