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
#include <objmon/core/context.hpp>
#include <objmon/core/process_state.hpp>
#include <objmon/core/scoped_hold.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

/// The caller's own context even while it runs a fiber, or the stand-in.
[[nodiscard]] inline context& calling_thread() noexcept {
  context& running = current_context();
  return running.fiber.thread_of(running);
}

/// The kernel knows the thread that forked by a new name.
template <class Inheritor>
void adopt_holds(Inheritor& kernel, const spill_table& held) noexcept {
  if constexpr (requires(kernel_word& word) { kernel.adopt(word); }) {
    const Inheritor in_parent = kernel;
    kernel = {};
    for (const depth_entry& each : held) {
      if (!is_inheriting_key(each.word)) {
        continue;
      }
      kernel_word& word = word_of_key(each.word)->for_kernel();
      if constexpr (requires { kernel.adopt(word, in_parent); }) {
        kernel.adopt(word, in_parent);
      } else {
        kernel.adopt(word);
      }
    }
  }
}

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
  for (bucket& each : state.buckets) {
    each.after_fork();
  }
  for (guest_list& each : state.guest_lists) {
    ::new (&each) guest_list;
  }
  ::new (&state.biases.lock) platform::lock;
  state.contexts.doubt_threads();
  state.contexts.for_each([&state](context& each) {
    const bool was_blocked = each.current_activity() != activity::running;
    each.semaphore.recover_from_fork(was_blocked, state.handler);
    if (each.tenure == tenancy::live) {
      forget_wake_requests(each);
    }
  });
}

/// For the thread that forked. False if an earlier call has done it.
OBJMON_COLD inline bool carry_on_as_forker(process_state& state) noexcept {
  context& thread = calling_thread();
  bool is_kept = false;
  {
    const scoped_hold hold{state.contexts.lock};
    is_kept = forking_port<platform> ? state.contexts.is_in_doubt(thread) : thread.id != 0;
    if (!state.contexts.keep_only(thread)) {
      return false;
    }
    if (is_kept) {
      adopt_holds(thread.kernel, thread.spilled_levels);
      current_context().semaphore.carry_on_after_fork();
      leave_parent(thread.life);
    }
  }
  if (is_kept) {
    join_child(thread.life);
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
    const context& thread = calling_thread();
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
