// The record that the library keeps for each thread or fiber.
//
// Each optional feature keeps its data in a part of its own, from core/parts. A part may have these
// hooks, which `context` calls for all alike:
//
//   reset()                 the context is about to pass to a new thread or fiber
//   after_fork(was_blocked) in the child of a fork, for every context
//   resume_as_forker(self)  after that, for the context that forked
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/arch/cpu.hpp>
#include <objmon/core/depth_table.hpp>
#include <objmon/core/parts/coroutine.hpp>
#include <objmon/core/parts/fiber.hpp>
#include <objmon/core/parts/foreign_locks.hpp>
#include <objmon/core/parts/inheritance.hpp>
#include <objmon/core/parts/observer.hpp>
#include <objmon/core/parts/parker.hpp>
#include <objmon/core/parts/rank.hpp>
#include <objmon/core/parts/reader.hpp>
#include <objmon/core/parts/safepoint.hpp>
#include <objmon/core/thread/slot.hpp>
#include <objmon/core/thread/spin_history.hpp>
#include <objmon/core/thread/thin_counts.hpp>
#include <objmon/core/word.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/util/fixed_array.hpp>
#include <objmon/util/published.hpp>

namespace objmon::detail {

enum class activity : std::uint8_t { running, entering, waiting, timed_waiting };

enum class lifecycle_state : std::uint8_t {
  live,
  vacant,   ///< Its thread has exited; the id awaits reuse.
  retired,  ///< Its thread exited holding a monitor, so no other may ever have the id.
};

/// Guarded by the registry's lock.
struct context_lifecycle {
  lifecycle_state state = lifecycle_state::live;
  OBJMON_NO_UNIQUE_ADDRESS platform::life life;
  std::uint32_t generation = 0;  ///< Tells apart the threads that have had this id.
  context* next_vacant = nullptr;
};

/// Contexts are never freed, so a late wake-up or a read of a dead owner's slots is harmless.
/// Until a thread is attached it has the sentinel, a default-constructed context. That fails every
/// fast path, which therefore needs no test for null.
struct alignas(arch::cpu::cache_line) context {
  /// First, so that a slot's address needs no further offset.
  fixed_array<slot, platform::limits.slots> slots;

  // The words that the fast paths compare with.
  std::uint32_t thin_word = word_value::impossible().bits();
  /// Its payload is the context's epoch. Others change it under the registry's lock.
  published<std::uint32_t> biased_word{word_value::impossible().bits()};

  thin_counts thin_holds;
  context_id id = 0;
  OBJMON_NO_UNIQUE_ADDRESS reader_part reader;
  published<std::uint32_t> activity_code;
  published<const lock_word*> pending_monitor;
  spill_table spilled_levels;
  std::uint32_t hashes_made = 0;
  published<std::uint32_t> grants_in_epoch;  ///< A hint, which a race may blur.
  OBJMON_NO_UNIQUE_ADDRESS history_table<platform::limits.spin_memories> histories;

  rank_part ranks;
  coroutine_part coroutines;
  OBJMON_NO_UNIQUE_ADDRESS observer_part observers;
  OBJMON_NO_UNIQUE_ADDRESS inheritance_part inheritance;
  OBJMON_NO_UNIQUE_ADDRESS foreign_lock_part foreign_locks;

  // Other threads write to the rest.
  alignas(arch::cpu::cache_line) parker_part parker;
  arch::atomic<std::uint32_t> interrupted{0};
  arch::atomic<std::uint32_t> renounced_bias{0};
  arch::atomic<std::uint32_t> oldest_live_epoch{0};  ///< See engine/tiered/epoch.hpp.
  OBJMON_NO_UNIQUE_ADDRESS safepoint_part runtime;
  OBJMON_NO_UNIQUE_ADDRESS fiber_part fiber;
  context_lifecycle lifecycle;

  [[nodiscard]] OBJMON_INLINE slot& slot_for(const lock_word* word) noexcept {
    return slots[lock_word::quick_index_of<platform::limits.slots>(word)];
  }

  /// Whether this context holds a biased or thin word that has the value `seen`.
  [[nodiscard]] bool shows_hold(const lock_word* word, word_value seen) noexcept {
    return seen.owner() == id && (seen.is(tag::thin) || slot_for(word).holds(word));
  }

  [[nodiscard]] activity current_activity() const noexcept {
    return static_cast<activity>(activity_code.get());
  }

  void set_activity(activity now, const lock_word* monitor) noexcept {
    pending_monitor.set(monitor);
    activity_code.set(static_cast<std::uint32_t>(now));
  }

  /// The thread's own context, even while it runs this fiber. For the caller's context.
  [[nodiscard]] context& thread() noexcept { return fiber.thread_of(*this); }

  /// For the caller's context: whether `other` was suspended on the same thread.
  [[nodiscard]] bool shares_thread_with(const context& other) noexcept {
    return &other != this && (&other == &thread() || other.fiber.last_ran_on(thread()));
  }

  /// For the caller's context: whether its sleep blocks a thread on which `other` was suspended.
  [[nodiscard]] bool blocks(const context& other) noexcept {
    return parker.scheduler() == nullptr && shares_thread_with(other);
  }

  void reset() noexcept {
    interrupted.store(0, arch::relaxed);
    if constexpr (announcing_port<platform>) {
      set_activity(activity::running, nullptr);  // A deleted task may have run on, on another core.
    }
    histories = {};
    for_each_part([](auto& part) {
      if constexpr (requires { part.reset(); }) {
        part.reset();
      }
    });
  }

  void after_fork() noexcept {
    for_each_part([was_blocked = current_activity() != activity::running](auto& part) {
      if constexpr (requires { part.after_fork(true); }) {
        part.after_fork(was_blocked);
      }
    });
  }

  void resume_as_forker() noexcept {
    for_each_part([self = this](auto& part) {
      if constexpr (requires(context& whole) { part.resume_as_forker(whole); }) {
        part.resume_as_forker(*self);
      }
    });
  }

 private:
  template <class Visit>
  void for_each_part(Visit visit) noexcept {
    visit(reader);
    visit(ranks);
    visit(coroutines);
    visit(observers);
    visit(inheritance);
    visit(foreign_locks);
    visit(parker);
    visit(runtime);
    visit(fiber);
  }
};

/// The caller's context, or the sentinel.
OBJMON_INLINE context& current_context() noexcept {
  return platform::current<context>();
}

/// Counts it for the observers of whichever monitor the caller is busy with.
OBJMON_INLINE void count_event(slow_event what) noexcept {
  if constexpr (platform::limits.observable) {
    if (context& self = current_context(); self.id != 0) {
      self.observers.count(what);
    }
  }
}

}  // namespace objmon::detail
