// What a port provides.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

#include <objmon/platform/time.hpp>

namespace objmon {

/// Sizes that a port fixes at compile time. The defaults suit hosted systems.
struct platform_limits {
  std::uint32_t contexts = 65'535;        ///< Live threads, plus those that exited holding a lock.
  std::uint32_t contexts_per_chunk = 64;  ///< Contexts allocated together.
  std::uint32_t depth = 1'000'000;        ///< Levels of recursion on one monitor.
  std::uint32_t slots = 64;               ///< Biased holds per context.
  std::uint32_t buckets = 1024;           ///< Size of the table of inflated monitors.
  std::uint32_t spin_memories = 8;        ///< Monitors per context whose contention is remembered.
  std::uint32_t bias_classes = 127;       ///< Distinct tags of bias::eager.
  std::size_t page = 4096;                ///< The smallest allocation worth making.
  /// How long a thread sleeps before it asks whether the owner has exited. `forever` says that the
  /// port never notices an exit.
  nanoseconds abandonment_check = second;
  /// Whether contexts have room for what observers and diagnostics need.
  bool observable = true;
  /// Whether contexts have room for a fiber scheduler. `current` must then read afresh each time.
  bool fibers = false;
  /// How far behind the truth `now()` may be. It is added to every timeout.
  nanoseconds clock_step = 0;
  /// Monitors that a context can hold with priority inheritance, or recursively beyond its slots.
  /// Zero is a table that grows.
  std::uint32_t spilled_holds = 0;
  bool runtimes = true;       ///< Safepoints, suspension and the names of contexts.
  bool failure_texts = true;  ///< Without them, the default handler prints the cause's number.
};

/// A port may name defaults of its own: `using defaults = default_policies<...>`.
template <class... Policies>
struct default_policies {};

/// Guards a few instructions of the library's own bookkeeping. Any spin in it ends in a sleep.
template <class L>
concept internal_lock = std::default_initializable<L> && requires(L lock) {
  lock.lock();
  lock.unlock();
};

/// A binary semaphore on which one thread sleeps. `wait_until` may return early; `post` releases,
/// and the `wait_until` that consumes it acquires.
template <class S>
concept sleep_semaphore = std::default_initializable<S> && requires(S semaphore, nanoseconds at) {
  semaphore.wait_until(at);
  semaphore.post();
};

/// Tells whether the thread that called `begin` has exited, after which `begin` may be called anew.
/// A yes acquires all that the thread did. Never answering yes is safe: ids are then not reused.
template <class L>
concept thread_life = std::default_initializable<L> && requires(L life) {
  life.begin();
  { life.has_ended() } -> std::same_as<bool>;
};

/// A life whose `begin` may run code that locks monitors, so it is called with no lock held and
/// after `bind`. `has_ended` may be asked at any time, and says no from a yes until the next life
/// has ended. The thread that has forked calls `leave_parent` under a lock, and then `join_child`.
template <class L>
concept begins_unlocked = requires(L life) {
  life.leave_parent();
  life.join_child();
};

template <class P>
concept platform_port =
    internal_lock<typename P::lock> && sleep_semaphore<typename P::semaphore> &&
    thread_life<typename P::life> &&
    requires(void* memory, std::size_t bytes, const char* text, int& object, void (*hook)()) {
      { P::limits } -> std::convertible_to<platform_limits>;

      // The calling thread's object, or a shared default-constructed one until it is bound.
      // A program binds one type, and makes one type process-wide.
      { P::template current<int>() } -> std::same_as<int&>;
      P::bind(object);
      // The process's only object of a type, made on first use and never destroyed.
      { P::template process_wide<int>() } -> std::same_as<int&>;
      // Runs the first hook as the module loads, and the second in the child of every fork.
      { P::start(hook, hook) } -> std::same_as<bool>;

      { P::now() } -> std::same_as<nanoseconds>;
      P::yield();
      { P::is_multiprocessor() } -> std::same_as<bool>;
      // Of the calling thread; higher is more urgent.
      { P::priority() } -> std::same_as<int>;

      // A full fence on every running thread of the process. Both say whether they worked.
      { P::enable_heavy_fence() } -> std::same_as<bool>;
      { P::heavy_fence() } -> std::same_as<bool>;

      // Aligned to a cache line, and never from malloc. Null when there is none.
      { P::allocate(bytes) } -> std::same_as<void*>;
      P::deallocate(memory, bytes);

      P::print_error(text);
      P::abort();
    };

/// A port that notices a fork before the hook of `start` runs. `may_have_forked` is true from then
/// until `calm_down`, and may be at other times. `once_after_fork` returns when some thread of a
/// child has run the function. `around_fork` names hooks to run in the parent.
template <class P>
concept forking_port = requires(void (*hook)()) {
  { P::may_have_forked() } -> std::same_as<bool>;
  P::once_after_fork(hook);
  P::calm_down();
  // Of the caller. No is always a safe answer.
  { P::is_first_thread() } -> std::same_as<bool>;
  { P::around_fork(hook, hook) } -> std::same_as<bool>;
};

/// A port on which code can run that is no thread, such as an interrupt handler. `current` must
/// give that code the unbound object.
template <class P>
concept interruptible_port = requires {
  { P::is_outside_task() } -> std::same_as<bool>;
};

}  // namespace objmon
