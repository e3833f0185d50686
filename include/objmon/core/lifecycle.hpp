// Gives a thread its context, and keeps the state right as the process loads and forks.
#pragma once

#include <cstdint>
#include <new>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/context.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/fence.hpp>
#include <objmon/core/process.hpp>
#include <objmon/core/report.hpp>
#include <objmon/core/scoped_hold.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

template <class Port>
[[nodiscard]] bool is_outside_task() noexcept {
  if constexpr (interruptible_port<Port>) {
    return Port::is_outside_task();
  } else {
    return false;
  }
}

OBJMON_COLD inline context& claim_context(tenant kind) noexcept {
  // The stand-in fails every fast path, so whatever needs a context comes here.
  if (is_outside_task<platform>()) {
    report_fatal(failure_cause::outside_task, nullptr);
  }
  context_registry& contexts = process().contexts;
  failure_cause cause = failure_cause::out_of_memory;
  {
    const scoped_hold hold{contexts.lock};
    if (context* self = contexts.claim(kind)) {
      if (heavy_fence_works()) {
        self->biased_word.set(word_value{tag::biased, self->id}.bits());
      } else {
        require_fences(*self);
        renounce_bias(*self);
      }
      self->thin_holds.sample_after(0);
      return *self;
    }
    if (contexts.is_full()) {
      cause = failure_cause::context_limit;
    }
  }
  report_fatal(cause, nullptr);
}

OBJMON_COLD inline context& attach_thread() noexcept {
  context& self = claim_context(tenant::thread);
  platform::bind(self);
  return self;
}

/// The caller's own context.
inline context& attached_context() noexcept {
  context& self = current_context();
  return self.id != 0 ? self : attach_thread();
}

/// The kernel knows the thread that forked by a new name.
template <class Inheritor>
void adopt_holds(Inheritor& kernel, const spill_table& held) noexcept {
  if constexpr (requires(kernel_word& word) { kernel.adopt(word); }) {
    kernel = {};
    for (const depth_entry& each : held) {
      if (is_inheriting_key(each.word)) {
        kernel.adopt(word_of_key(each.word)->for_kernel());
      }
    }
  }
}

/// Whether this is the child of a fork, and the holder is one of the threads that it lacks.
template <class Inheritor>
[[nodiscard]] bool was_lost_in_fork(Inheritor& kernel, kernel_word& word) noexcept {
  if constexpr (requires { kernel.holder_stayed_behind(word); }) {
    return process().forks != 0 && kernel.holder_stayed_behind(word);
  } else {
    return false;
  }
}

inline void forget_wake_requests(context& survivor) noexcept {
  for (slot& each : survivor.slots) {
    const std::uint32_t requests = each.wake_requests.load(arch::relaxed);
    each.wake_requests.store(requests & slot::must_fence, arch::relaxed);
  }
}

/// The other threads are gone, with the records on their stacks and any internal lock they held.
OBJMON_COLD inline void forget_other_threads() noexcept {
  process_state& state = process();
  ++state.forks;
  for (bucket& each : state.buckets) {
    ::new (&each) bucket;
  }
  for (guest_list& each : state.guest_lists) {
    ::new (&each) guest_list;
  }
  ::new (&state.biases.lock) platform::lock;
  context& running = current_context();
  state.contexts.keep_only(running.fiber.thread_of(running));
  state.contexts.for_each([&running](context& each) {
    const bool was_blocked = &each != &running && each.current_activity() != activity::running;
    each.semaphore.recover_from_fork(was_blocked);
    if (each.tenure == tenancy::live) {
      forget_wake_requests(each);
      adopt_holds(each.kernel, each.spilled_levels);
    }
  });
}

/// Makes the state at load time, because enabling the heavy fence takes milliseconds once the
/// process has threads. Monitors work before this has run.
OBJMON_MODULE_LOCAL inline const bool module_started =
    platform::start([] { (void)process(); }, &forget_other_threads);

}  // namespace objmon::detail

// A port on which modules share the state defines this macro.
#ifdef OBJMON_DEFINE_MODULE
namespace objmon::detail {

/// Goes up with every release that changes the meaning of the word or of anything shared.
inline constexpr std::uint32_t protocol_version = 2;

constexpr std::uint32_t shared_layout(platform_limits limits = platform::limits) noexcept {
  return ports::hash_layout(protocol_version, sizeof(context), sizeof(process_state),
                            limits.contexts, limits.contexts_per_chunk, limits.depth, limits.slots,
                            limits.buckets, limits.spin_memories, limits.bias_classes);
}

}  // namespace objmon::detail

OBJMON_DEFINE_MODULE(objmon::detail::context, objmon::detail::shared_layout())
#endif
