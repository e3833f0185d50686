// Gives a thread its context, and keeps the state right as the process loads and forks.
#pragma once

#include <cstdint>
#include <new>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/context.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/fence.hpp>
#include <objmon/core/fork.hpp>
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

/// Without the memory, lookups are merely slower.
OBJMON_COLD inline void spread_buckets() noexcept {
  using chains = bucket::spread_chains;
  auto* memory =
      static_cast<chains*>(platform::allocate(platform::limits.buckets * sizeof(chains)));
  if (memory == nullptr) {
    return;
  }
  for (bucket& each : process().buckets) {
    chains& empty = *::new (memory++) chains;
    const scoped_hold hold{each.lock};
    each.spread(empty);
  }
}

OBJMON_COLD inline context& claim_from_registry(tenant kind) noexcept {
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

inline context& claim_context(tenant kind) noexcept {
  context& claimed = claim_from_registry(kind);
  if (bucket::spreads && claimed.id == bucket::threads_to_spread_at && claimed.generation == 0) {
    spread_buckets();
  }
  return claimed;
}

OBJMON_COLD inline context& attach_thread() noexcept {
  context& self = claim_context(tenant::thread);
  platform::bind(self);
  if constexpr (begins_unlocked<platform::life>) {
    self.life.begin();
  }
  process().processors.look();
  return self;
}

/// The caller's own context.
inline context& attached_context() noexcept {
  catch_up_with_fork();
  context& self = current_context();
  return self.id != 0 ? self : attach_thread();
}

/// Whether this is the child of a fork, and the holder is one of the threads that it lacks.
template <class Inheritor>
[[nodiscard]] bool was_lost_in_fork(Inheritor& kernel, kernel_word& word) noexcept {
  if constexpr (requires { kernel.holder_stayed_behind(word); }) {
    if (process().forks == 0 || !kernel.holder_stayed_behind(word)) {
      return false;
    }
    // The holder may be the forker, which has yet to adopt its holds.
    context_registry& contexts = process().contexts;
    const scoped_hold hold{contexts.lock};
    contexts.for_each([&](context& each) {
      const Inheritor& in_parent = each.kernel;
      if constexpr (requires { in_parent.pass_to_forker(word); }) {
        if (contexts.is_in_doubt(each)) {
          in_parent.pass_to_forker(word);
        }
      }
    });
    return kernel.holder_stayed_behind(word);
  } else {
    return false;
  }
}

template <class Port>
OBJMON_MODULE_LOCAL bool start_module() noexcept {
  // Makes the state at load time, because enabling the heavy fence takes milliseconds once the
  // process has threads.
  constexpr auto on_load = [] { (void)process(); };
  if constexpr (forking_port<Port>) {
    return Port::start(on_load, [] { catch_up<Port>(true); }) &&
           Port::around_fork([] { process().contexts.begin_fork(calling_thread()); },
                             [] { process().contexts.end_fork(calling_thread()); });
  } else {
    return Port::start(on_load, [] {
      forget_other_threads(process());
      (void)carry_on_as_forker(process());
    });
  }
}

/// Monitors work before this has run.
OBJMON_MODULE_LOCAL inline const bool module_started = start_module<platform>();

}  // namespace objmon::detail

// A port on which modules share the state defines this macro.
#ifdef OBJMON_DEFINE_MODULE
namespace objmon::detail {

/// Goes up with every release that changes the meaning of the word or of anything shared.
inline constexpr std::uint32_t protocol_version = 3;

constexpr std::uint32_t shared_layout(platform_limits limits = platform::limits) noexcept {
  return ports::hash_layout(protocol_version, sizeof(context), sizeof(process_state),
                            limits.contexts, limits.contexts_per_chunk, limits.depth, limits.slots,
                            limits.buckets, limits.spin_memories, limits.bias_classes);
}

}  // namespace objmon::detail

OBJMON_DEFINE_MODULE(objmon::detail::context, objmon::detail::shared_layout())
#endif
