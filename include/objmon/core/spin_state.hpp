// What a spin policy is shown, and what it may answer.
#pragma once

#include <cstdint>

#include <objmon/core/context.hpp>
#include <objmon/core/locked_record.hpp>
#include <objmon/core/process.hpp>
#include <objmon/core/word.hpp>
#include <objmon/platform/time.hpp>

namespace objmon {

enum class spin_phase : std::uint8_t {
  entering,    ///< Not yet queued; each look is at the lock word.
  succeeding,  ///< Woken from the queue, and found the lock taken; each look is at the lock word.
  queued,      ///< Queued without having spun; watches a cache line of its own.
  waiting,     ///< In `wait`; watches a cache line of its own.
};

enum class spin_outcome : std::uint8_t {
  succeeded,
  exhausted,  ///< The policy said stop, or reached `spin_time_limit`.
  cut_short,  ///< A deadline passed, the lock was reserved, or another fiber needed the thread.
};

/// No spin lasts longer, whatever its policy says. Its first yield does not count, nor do later
/// ones for as long as the crowd's turns may take.
inline constexpr nanoseconds spin_time_limit = millisecond;

/// What to do before the next look.
struct spin_step {
  enum class action : std::uint8_t { look, pause, yield, stop };

  action what;
  nanoseconds length = 0;

  static constexpr spin_step look() noexcept { return {action::look}; }
  /// Keeps away from the lock word for that long. A watcher stops as soon as it is called.
  static constexpr spin_step pause(nanoseconds time) noexcept { return {action::pause, time}; }
  static constexpr spin_step yield() noexcept { return {action::yield}; }
  /// Ends the spin: the thread queues, or sleeps.
  static constexpr spin_step stop() noexcept { return {action::stop}; }
};

/// One spin of one thread.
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

  /// How long each thread of the `crowd` may keep a yielder off its core.
  static constexpr nanoseconds turn_in_a_crowd = 10 * microsecond;

  const spin_phase phase;
  spin_memory& memory;
  /// How many times this thread has locked any monitor without bias. It wraps.
  const std::uint32_t acquisitions;
  const nanoseconds started;
  /// Read after each pause and yield, but only after every 64th plain look.
  nanoseconds now;
  std::uint32_t steps = 0;     ///< Taken so far.
  std::uint32_t yields = 0;    ///< Of those steps.
  nanoseconds last_yield = 0;  ///< How long the latest yield took.
  /// In `wait`, the other threads that were blocked on the monitor as this one began. Else zero.
  std::uint32_t crowd = 0;
  /// When the thread last began a spin on this monitor, or woke from a sleep in its `wait`.
  nanoseconds last_awake = 0;
  std::int64_t scratch = 0;  ///< The policy's, for the length of this spin.

  [[nodiscard]] nanoseconds elapsed() const noexcept { return now - started; }

  [[nodiscard]] bool watches_own_line() const noexcept { return phase >= spin_phase::queued; }

  /// Where this is false, pausing cannot help.
  [[nodiscard]] static bool multiprocessor() noexcept { return detail::process().multiprocessor; }

  /// Tells one owner from another; zero while the lock is free.
  [[nodiscard]] std::uint32_t owner() const noexcept {
    const detail::word_value seen = word_.load();
    return seen.is(detail::tag::free) ? 0 : seen.owner();
  }

  /// False when the owner is itself blocked in objmon.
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
  const detail::lock_word& word_;
};

}  // namespace objmon
