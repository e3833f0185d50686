// Gives a thread its context, and keeps the state right as the process loads and forks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/process/fence.hpp>
#include <objmon/core/process/fork.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/util/scoped_hold.hpp>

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
  constexpr std::size_t count = platform::limits.buckets + process_state::inheriting_count;
  auto* memory = static_cast<chains*>(platform::allocate(count * sizeof(chains)));
  if (memory == nullptr) {
    return;
  }
  process().for_each_bucket([&memory](bucket& each) {
    chains& empty = *::new (memory++) chains;
    const scoped_hold hold{each.lock};
    each.spread(empty);
  });
}

/// For an `announcing_port`. The task's stack may hold a wait node, and is about to be freed.
inline void on_exit(void* bound, bool holds_in_port) noexcept {
  context& ended = *static_cast<context*>(bound);
  context_registry& contexts = process().contexts;
  {
    const scoped_hold hold{contexts.lock};
    contexts.vacate(ended);
  }
  if (holds_in_port || ended.lifecycle.state == lifecycle_state::retired ||
      ended.current_activity() != activity::running) {
    report_fatal(failure_cause::task_ended, ended.pending_monitor.get());
  }
}

template <class Port>
void listen_for_exits() noexcept {
  if constexpr (announcing_port<Port>) {
    Port::template announce_exits<on_exit>();
  }
}

OBJMON_COLD inline context& claim_from_registry(context_kind kind) noexcept {
  // The sentinel fails every fast path, so whatever needs a context comes here.
  if (is_outside_task<platform>()) {
    report_fatal(failure_cause::outside_task, nullptr);
  }
  listen_for_exits<platform>();
  context_registry& contexts = process().contexts;
  failure_cause cause = failure_cause::out_of_memory;
  {
    const scoped_hold hold{contexts.lock};
    if (context* self = contexts.claim(kind)) {
      if (!heavy_fence_works()) {
        require_fences(*self);
        renounce_bias(*self);
      }
      self->thin_holds.sample_after(0);
      // In the same step, or a task that is deleted in between would keep the context for good.
      if (announcing_port<platform> && kind == context_kind::thread) {
        platform::bind(*self);
      }
      return *self;
    }
    if (contexts.is_full()) {
      cause = failure_cause::context_limit;
    }
  }
  report_fatal(cause, nullptr);
}

inline context& claim_context(context_kind kind) noexcept {
  context& claimed = claim_from_registry(kind);
  if (bucket::spreads && claimed.id == bucket::threads_to_spread_at &&
      claimed.lifecycle.generation == 0) {
    spread_buckets();
  }
  return claimed;
}

OBJMON_COLD inline context& attach_thread() noexcept {
  context& self = claim_context(context_kind::thread);
  if constexpr (!announcing_port<platform>) {
    platform::bind(self);
  }
  if constexpr (begins_unlocked<platform::life>) {
    self.lifecycle.life.begin();
  }
  process().processors.ask();
  return self;
}

/// The caller's own context.
inline context& attached_context() noexcept {
  catch_up_with_fork();
  context& self = current_context();
  return self.id != 0 ? self : attach_thread();
}

template <class Port>
OBJMON_MODULE_LOCAL bool start_module() noexcept {
  // Makes the state at load time, because enabling the heavy fence takes milliseconds once the
  // process has threads.
  constexpr auto on_load = [] { (void)process(); };
  if constexpr (forking_port<Port>) {
    return Port::start(on_load, [] { catch_up<Port>(true); }) &&
           Port::around_fork([] { process().contexts.begin_fork(current_context().thread()); },
                             [] { process().contexts.end_fork(current_context().thread()); });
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
                            limits.buckets, limits.spin_memories, limits.bias_classes,
                            limits.reader_seats);
}

}  // namespace objmon::detail

OBJMON_DEFINE_MODULE(objmon::detail::context, objmon::detail::shared_layout())
#endif
