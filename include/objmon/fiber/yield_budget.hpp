// How long a blocked fiber goes on yielding to the others of its thread before it parks.
#pragma once

#include <cstdint>

#include <objmon/core/parts/fiber.hpp>
#include <objmon/core/spin/state.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

/// Two yields cost about as much as parking, and more would slow the siblings that have work. While
/// none has, yields cost them nothing and keep the thread from falling asleep.
class yield_budget {
 public:
  yield_budget() = default;
  explicit yield_budget(const fiber_turns& thread) noexcept
      : first_turn_{thread.all}, useful_turns_{thread.useful()} {}

  /// After a yield that was in vain. One that ends on another thread counts as busy, or the last.
  [[nodiscard]] bool lasts(fiber_turns& thread) noexcept {
    ++thread.vain;
    if (thread.useful() != useful_turns_) {
      useful_turns_ = thread.useful();
      --busy_rounds_left_;
      has_paid_ = has_idled_;
    } else if (!has_idled_) {
      has_idled_ = true;
      busy_rounds_left_ = 4;
    }
    return busy_rounds_left_ > 0 && thread.all - first_turn_ < most_turns && has_time_left();
  }

  /// Whether work reached the thread while it would otherwise have slept.
  [[nodiscard]] bool has_paid() const noexcept { return has_paid_; }

 private:
  /// Of all the thread's fibers together. They take longer than the wake-up of another thread.
  static constexpr std::uint32_t most_turns = 1024;

  /// A scheduler may take any time over a turn. The clock is dear beside a quick one, so it is read
  /// only as the rounds double, from the second on.
  [[nodiscard]] bool has_time_left() noexcept {
    if (++rounds_ != next_timed_round_) {
      return true;
    }
    next_timed_round_ *= 2;
    const nanoseconds now = platform::now();
    last_doubling_ = earlier(last_doubling_, now + spin_time_limit / 2);
    return now < last_doubling_;
  }

  nanoseconds last_doubling_ = forever;  ///< The time after which the rounds may not double again.
  std::uint32_t rounds_ = 0;
  std::uint32_t next_timed_round_ = 2;
  std::uint32_t first_turn_ = 0;
  std::uint32_t useful_turns_ = 0;
  int busy_rounds_left_ = 2;
  bool has_idled_ = false;
  bool has_paid_ = false;
};

}  // namespace objmon::detail
