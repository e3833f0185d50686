// The record that the library keeps for each thread.
#pragma once

#include <cstdint>
#include <type_traits>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/arch/cpu.hpp>
#include <objmon/core/depth_table.hpp>
#include <objmon/core/fiber_record.hpp>
#include <objmon/core/fixed_array.hpp>
#include <objmon/core/runtime_record.hpp>
#include <objmon/core/slot.hpp>
#include <objmon/core/tally.hpp>
#include <objmon/core/thin_tally.hpp>
#include <objmon/core/unchecked_holds.hpp>
#include <objmon/core/word.hpp>
#include <objmon/platform/inheritance.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon {

/// What a spin policy remembers about one thread's dealings with one monitor, from one spin to the
/// next. It goes back to zeros when the thread has contended for too many other monitors.
struct spin_memory {
  /// Eight words for the policy to use as it likes. They start at zero, and all phases share them.
  detail::fixed_array<std::uint32_t, 8> values{};
};

namespace detail {

/// A value that one thread writes and others may read: no read-modify-write, and no ordering.
template <class T>
class published {
 public:
  published() = default;
  constexpr explicit published(T value) noexcept : value_{value} {}

  [[nodiscard]] OBJMON_INLINE T get() const noexcept { return value_.load(arch::relaxed); }
  OBJMON_INLINE void set(T value) noexcept { value_.store(value, arch::relaxed); }

 private:
  arch::atomic<T> value_{};
};

using inheritor = inheritor_of<platform>::type;

struct context;
struct held_ranks;

/// How the blocking call takes part in safepoints. Contexts that never stop have none.
struct safepoint_hooks {
  /// From here on, the context counts as stopped.
  void (*enter_blocked)(context&) noexcept;
  /// Makes it count as running again, unless it has to stay stopped.
  bool (*try_resume)(context&) noexcept;
  /// Sleeps until it may run, and makes it count as running.
  void (*await_resume)(context&) noexcept;
};

enum class activity : std::uint8_t { running, entering, waiting, timed_waiting };

enum class tenancy : std::uint8_t {
  live,
  vacant,   ///< Its thread has exited; the id awaits reuse.
  retired,  ///< Its thread exited holding a monitor, so no other may ever have the id.
};

struct contention_history {
  const lock_word* monitor = nullptr;
  const void* policy = nullptr;
  nanoseconds last_contended = 0;
  spin_memory memory;
  bool last_wait_was_long = false;
};

template <std::uint32_t Size>
class history_table {
 public:
  [[nodiscard]] contention_history& at(const lock_word& word) noexcept {
    return entries_[lock_word::quick_index_of<Size>(&word)];
  }

 private:
  fixed_array<contention_history, Size> entries_;
};

/// Remembers nothing: each look is at a new history.
template <>
class history_table<0> {
 public:
  [[nodiscard]] static contention_history at(const lock_word& /*word*/) noexcept { return {}; }
};

/// Contexts are never freed, so a late wake-up or a look at a dead owner's slots is harmless.
/// A default-constructed one stands in until a thread is attached: it fails every fast path, which
/// therefore needs no test for null.
struct alignas(arch::cpu::cache_line) context {
  /// First, so that a slot's address needs no further offset.
  fixed_array<slot, platform::limits.slots> slots;

  // The words that the fast paths compare with.
  std::uint32_t thin_word = word_value::impossible().bits();
  published<std::uint32_t> biased_word{word_value::impossible().bits()};

  thin_tally thin_holds;

  context_id id = 0;
  published<std::uint32_t> activity_code;
  published<const lock_word*> pending_monitor;
  spill_table spilled_levels;
  std::uint32_t hashes_made = 0;

  // For the layers above. A record is made on first use and outlives the thread: it compares
  // `generation` to notice a new one.
  held_ranks* ranks = nullptr;
  const safepoint_hooks* safepoints = nullptr;  ///< Null unless it is a mutator just now.
  OBJMON_NO_UNIQUE_ADDRESS
  std::conditional_t<platform::limits.runtimes, unchecked_hold_list, no_unchecked_holds>
      unchecked_holds;
  /// This thread has stopped the world, or works for the one that has.
  bool acts_for_stopped_world = false;

  OBJMON_NO_UNIQUE_ADDRESS observer_record<platform::limits.observable> observers;
  OBJMON_NO_UNIQUE_ADDRESS inheritor kernel;
  OBJMON_NO_UNIQUE_ADDRESS history_table<platform::limits.spin_memories> histories;

  // Written by other threads.
  alignas(arch::cpu::cache_line) if_fibers<routed_semaphore, direct_semaphore> semaphore;
  arch::atomic<std::uint32_t> asleep{0};
  arch::atomic<std::uint32_t> interrupted{0};
  arch::atomic<std::uint32_t> renounced_bias{0};
  OBJMON_NO_UNIQUE_ADDRESS std::conditional_t<platform::limits.runtimes, runtime_record, no_runtime>
      runtime;

  // Guarded by the registry's lock.
  OBJMON_NO_UNIQUE_ADDRESS if_fibers<fiber_record, no_fiber_record> fiber;
  tenancy tenure = tenancy::live;
  std::uint32_t generation = 0;  ///< Tells apart the threads that have had this id.
  context* next_vacant = nullptr;
  OBJMON_NO_UNIQUE_ADDRESS platform::life life;

  [[nodiscard]] OBJMON_INLINE slot& slot_for(const lock_word* word) noexcept {
    return slots[lock_word::quick_index_of<platform::limits.slots>(word)];
  }

  /// Null unless it is a mutator just now.
  [[nodiscard]] OBJMON_INLINE const safepoint_hooks* mutator_hooks() const noexcept {
    return platform::limits.runtimes ? safepoints : nullptr;
  }

  [[nodiscard]] activity current_activity() const noexcept {
    return static_cast<activity>(activity_code.get());
  }

  void set_activity(activity now, const lock_word* monitor) noexcept {
    pending_monitor.set(monitor);
    activity_code.set(static_cast<std::uint32_t>(now));
  }
};

/// The caller's context, or the stand-in.
OBJMON_INLINE context& current_context() noexcept {
  return platform::current<context>();
}

/// Notes it for the observers of whichever monitor the caller is busy with.
OBJMON_INLINE void note(tallied what) noexcept {
  if constexpr (platform::limits.observable) {
    if (context& self = current_context(); self.id != 0) {
      self.observers.note(what);
    }
  }
}

}  // namespace detail
}  // namespace objmon
