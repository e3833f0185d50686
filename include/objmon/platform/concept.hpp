// What a port provides.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

#include <objmon/platform/time.hpp>

namespace objmon {

/// The sizes and features that a port fixes at compile time. The defaults suit hosted systems.
struct platform_limits {
  /// How many threads and fibers may use objmon at once. One that exited holding a monitor counts
  /// for good.
  std::uint32_t contexts = 65'535;
  /// How many contexts are allocated together.
  std::uint32_t contexts_per_chunk = 64;
  /// How many levels of recursion one monitor may have.
  std::uint32_t depth = 1'000'000;
  /// How many slots each context has, and so how many monitors it can hold by bias at once.
  std::uint32_t slots = 64;
  /// The size of the table in which inflated monitors are found.
  std::uint32_t buckets = 1024;
  /// For how many monitors each context keeps a `spin_memory`.
  std::uint32_t spin_memories = 8;
  /// How many distinct tags `bias::eager` may have. Monitors with further tags stay thin.
  std::uint32_t bias_classes = 127;
  /// The smallest allocation worth making, in bytes.
  std::size_t page = 4096;
  /// How long a thread sleeps before it asks whether the owner has exited. `forever` says that the
  /// port never notices an exit.
  nanoseconds abandonment_check = second;
  /// Whether contexts have room for what observers and diagnostics need.
  bool observable = true;
  /// Whether contexts have room for a fiber scheduler. `current` must then read afresh each time.
  bool fibers = false;
  /// How far behind the truth `now()` may be. It is added to every timeout.
  nanoseconds clock_step = 0;
  /// The size of each context's table of holds that fit nowhere else: those with priority
  /// inheritance, unless the port has a `recursive_inheritor`, and those that are over 4,095 levels
  /// deep and have no slot. Zero is a table that grows.
  std::uint32_t spilled_holds = 0;
  /// Whether contexts have room for safepoints, suspension and names.
  bool runtimes = true;
  /// Whether failures have messages. Without them, the default handler prints the cause's number.
  bool failure_texts = true;
  /// How many contexts may read a monitor with no write to memory that they share, at most 1,022. A
  /// writer may have to look at each. Zero leaves shared mode out.
  std::uint32_t reader_seats = 256;
};

/// A list of policies. A port replaces the hosted defaults with
/// `using defaults = default_policies<...>`.
template <class... Policies>
struct default_policies {};

/// A port's lock, which guards a few instructions of the library's own bookkeeping. Any spin in it
/// must end in a sleep.
template <class L>
concept internal_lock = std::default_initializable<L> && requires(L lock) {
  lock.lock();
  lock.unlock();
};

/// A port's binary semaphore, on which one thread sleeps. `wait_until` may return early. `post` is
/// a release operation, and the `wait_until` that consumes it is an acquire. Its constructor must
/// be usable in a constant expression.
template <class S>
concept sleep_semaphore = std::default_initializable<S> && requires(S semaphore, nanoseconds at) {
  semaphore.wait_until(at);
  semaphore.post();
};

/// Tells whether the thread that called `begin` has exited, after which `begin` may be called anew.
/// A yes from `has_ended` acquires all that the thread did. Never answering yes is safe, but the
/// ids of threads are then not reused.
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

/// All that objmon needs from a system. Every member is static.
///
/// | Member | Contract |
/// |---|---|
/// | `limits` | A `platform_limits` |
/// | `lock`, `semaphore`, `life` | An `internal_lock`, a `sleep_semaphore` and a `thread_life` |
/// | `current<T>()` | The calling thread's object, or a shared default-constructed one |
/// | `bind(object)` | Makes the object the calling thread's |
/// | `process_wide<T>()` | The process's only `T`, made on first use and never destroyed |
/// | `start(on_load, in_child)` | Runs the first now, and the second in the child of each `fork` |
/// | `now()` | Monotonic `nanoseconds` |
/// | `yield()` | Offers the core to another thread |
/// | `is_multiprocessor()` | Whether the process can run on several cores |
/// | `priority()` | The calling thread's priority; higher is more urgent |
/// | `enable_heavy_fence()` | Prepares for heavy fences, and returns whether they work |
/// | `heavy_fence()` | Runs one, and returns whether it worked |
/// | `allocate(bytes)` | Memory that is aligned to a cache line and not from `malloc`, or null |
/// | `deallocate(memory, bytes)` | Gives it back |
/// | `print_error(text)`, `abort()` | For the default failure handler |
///
/// A program binds one type, and makes one type process-wide. `start` is called as a module loads.
/// Every lock and unlock calls `current`, so make it fast. Return false for the heavy fence unless
/// you are sure of it: monitors then stay thin. A port may also have `default_policies`, and be an
/// `inheriting_port`, an `announcing_port`, an `interruptible_port` or a `numa_port`.
template <class P>
concept platform_port =
    internal_lock<typename P::lock> && sleep_semaphore<typename P::semaphore> &&
    thread_life<typename P::life> &&
    requires(void* memory, std::size_t bytes, const char* text, int& object, void (*hook)()) {
      { P::limits } -> std::convertible_to<platform_limits>;

      { P::template current<int>() } -> std::same_as<int&>;
      P::bind(object);
      { P::template process_wide<int>() } -> std::same_as<int&>;
      { P::start(hook, hook) } -> std::same_as<bool>;

      { P::now() } -> std::same_as<nanoseconds>;
      P::yield();
      { P::is_multiprocessor() } -> std::same_as<bool>;
      { P::priority() } -> std::same_as<int>;

      { P::enable_heavy_fence() } -> std::same_as<bool>;
      { P::heavy_fence() } -> std::same_as<bool>;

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

/// A port that is told when a thread ends, and need not be asked. `announce_exits<on_exit>()` is
/// called before a thread gets its context. From then on the port calls `on_exit(object, holds)`
/// with the object that was bound to each thread that ends, and whether that still held a lock of
/// the `inheritor`. `count_call(change)` adds to those
/// holds, for a caller that is bound. Such a port's `bind` is called under a `lock`.
template <class P>
concept announcing_port = requires {
  P::count_call(1);
  P::template announce_exits<static_cast<void (*)(void*, bool) noexcept>(nullptr)>();
};

/// A port on which code can run that is not a thread, such as an interrupt handler.
/// `is_outside_task()` says so, which lets misuse be reported. `current` must give that code the
/// shared object, and not that of the thread which it interrupted.
template <class P>
concept interruptible_port = requires {
  { P::is_outside_task() } -> std::same_as<bool>;
};

/// A port that knows on which NUMA node the caller is running, which `queue::numa` asks. It may be
/// asked under a `lock`, so make it fast. A stale answer costs only speed.
template <class P>
concept numa_port = requires {
  { P::numa_node() } noexcept -> std::same_as<std::uint32_t>;
};

}  // namespace objmon
