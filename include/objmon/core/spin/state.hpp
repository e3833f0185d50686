// What a spin policy is shown, and what it may answer.
#pragma once

#include <cstdint>

#include <objmon/core/process/process.hpp>
#include <objmon/core/queue/locked_record.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/word.hpp>
#include <objmon/platform/time.hpp>

namespace objmon {

/// What a spinning thread is waiting for, and so what it polls between steps.
enum class spin_phase : std::uint8_t {
  /// It wants the lock and has not queued. It polls the lock word, which slows the owner.
  entering,
  /// It was woken from the queue and found the lock taken. It polls the lock word.
  succeeding,
  /// It queued without having spun. It polls a cache line of its own, which costs others nothing.
  queued,
  /// It is in `wait`, and polls a cache line of its own.
  waiting,
};

/// How a spin has ended, as `hook::learn` is told.
enum class spin_outcome : std::uint8_t {
  /// The thread got the lock or, if it was polling its own cache line, was woken.
  succeeded,
  /// The policy said stop, or the spin reached `spin_time_limit`.
  exhausted,
  /// The caller's deadline passed, the lock was reserved for another thread, or another fiber
  /// needed the thread.
  cut_short,
};

/// No spin lasts longer than this, whatever its policy says. The spin's first yield does not count,
/// nor do later ones up to `spin_state::turn_in_a_crowd` for each thread of the crowd.
///
/// There is one exception, which no policy steers. A starving waiter that has been passed over
/// because it woke too slowly stays awake for longer each time, until it gets the lock.
inline constexpr nanoseconds spin_time_limit = millisecond;

/// What a spin policy wants done before the next poll. Make one with the static functions.
struct spin_step {
  /// The kinds of step: `look`, `pause`, `yield` and `stop`.
  enum class action : std::uint8_t { look, pause, yield, stop };

  /// Which kind of step this is.
  action what;
  /// How long a pause lasts.
  nanoseconds length = 0;
  /// Whether the poll after this step asks the owner not to take the lock straight back.
  bool asks = false;

  /// The same step, with a poll that asks for the lock. The owner then leaves it alone for a moment
  /// after its next unlock, so that this thread waits for one hold and not for a run of them.
  /// Asking slows the owner a little, and does nothing while the thread polls its own cache line.
  [[nodiscard]] constexpr spin_step asking() const noexcept { return {what, length, true}; }

  /// Polls again at once.
  static constexpr spin_step look() noexcept { return {action::look}; }
  /// Pauses the processor for at least one instruction, and until `time` has passed on the clock. A
  /// thread that polls its own cache line ends the pause as soon as it is woken.
  static constexpr spin_step pause(nanoseconds time) noexcept { return {action::pause, time}; }
  /// Offers the core to another thread.
  static constexpr spin_step yield() noexcept { return {action::yield}; }
  /// Ends the spin: the thread queues, or sleeps.
  static constexpr spin_step stop() noexcept { return {action::stop}; }
};

/// What a spin policy is shown of one spin of one thread. The library makes it.
class spin_state {
 public:
  spin_state(spin_phase in_phase, const detail::lock_word& word, spin_memory& remembered,
             std::uint32_t locks_taken, nanoseconds start) noexcept
      : phase{in_phase},
        memory{remembered},
        acquisitions{locks_taken},
        started{start},
        now{start},
        word_{word} {}

  /// How long each thread of the `crowd` may keep a thread that yields off its core.
  static constexpr nanoseconds turn_in_a_crowd = 10 * microsecond;

  /// What the thread is waiting for.
  const spin_phase phase;
  /// The policy's own memory of earlier spins by this thread on this monitor.
  spin_memory& memory;
  /// How many times this thread has locked any monitor without bias. It wraps.
  const std::uint32_t acquisitions;
  /// When the spin began.
  const nanoseconds started;
  /// The time. It is read after each pause and yield, but only after every 64th `spin_step::look`.
  nanoseconds now;
  /// How many steps this spin has taken so far.
  std::uint32_t steps = 0;
  /// How many of those steps were yields.
  std::uint32_t yields = 0;
  /// How long the latest yield took.
  nanoseconds last_yield = 0;
  /// In `wait`, how many other threads were blocked on the monitor as the wait began. In the other
  /// phases it is zero.
  std::uint32_t crowd = 0;
  /// Whether the wait is that of `await` or `lock_when`, which no `notify_all` ends.
  bool awaits_predicate = false;
  /// From `started` to the caller's deadline, or less. With no deadline it is very large.
  nanoseconds time_left = forever;
  /// When the thread last began a spin on this monitor, or woke from a sleep in its `wait`.
  nanoseconds last_awake = 0;
  /// The policy may use this as it likes for the length of this spin. It starts at zero.
  std::int64_t scratch = 0;

  /// How long the spin has lasted, as of `now`.
  [[nodiscard]] nanoseconds elapsed() const noexcept { return now - started; }

  /// Whether the thread polls a cache line of its own, and not the lock word.
  [[nodiscard]] bool watches_own_line() const noexcept { return phase >= spin_phase::queued; }

  /// Whether the process can run on several cores. If it cannot, pausing does not help.
  [[nodiscard]] static bool multiprocessor() noexcept {
    return detail::process().processors.are_several();
  }

  /// A number that tells one owner from another. It is zero while the lock is free.
  [[nodiscard]] std::uint32_t owner() const noexcept {
    const detail::word_value seen = load_word();
    return seen.is(detail::tag::free) ? 0 : seen.owner();
  }

  /// False while the owner is itself blocked in objmon.
  [[nodiscard]] bool owner_runnable() const noexcept {
    const detail::context* holder = detail::process().contexts.find(owner());
    return holder == nullptr || holder->current_activity() == detail::activity::running;
  }

  /// Whether threads are queued for the lock. It takes an internal lock, so ask seldom.
  [[nodiscard]] bool has_queue() const noexcept {
    const detail::locked_record inflated{&word_};
    return inflated.exists() && !inflated->entrants.empty();
  }

 private:
  /// A mutator that polls its own line counts as stopped, so its monitor may have moved.
  [[nodiscard]] detail::word_value load_word() const noexcept {
    const detail::context& self = detail::current_context();
    if (watches_own_line() && self.runtime.hooks != nullptr) {
      const detail::locked_record keeps_it_still{self};
      return self.pending_monitor.get()->load();
    }
    return word_.load();
  }

  const detail::lock_word& word_;
};

}  // namespace objmon
