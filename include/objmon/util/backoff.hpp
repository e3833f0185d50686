// Leaves out a tactic that has been failing, for longer after each failure.
#pragma once

#include <cstdint>

namespace objmon::detail {

/// What one failure does to a backoff.
struct backoff_step {
  std::uint32_t levels;
  std::uint32_t highest_level;
};

/// A view of one remembered value, which holds a level and the number of occasions still to skip.
class exponential_backoff {
 public:
  explicit exponential_backoff(std::uint32_t& bits) noexcept : bits_{bits} {}

  /// Counts one occasion, and says whether to use the tactic on it.
  [[nodiscard]] bool pass() noexcept {
    if (bits_ < one_skip) {
      return true;
    }
    bits_ -= one_skip;
    return false;
  }

  /// The tactic is then skipped on 2^level / 4 occasions, so one slight failure costs nothing.
  void record(bool succeeded, backoff_step failure) noexcept {
    if (succeeded) {
      bits_ -= level() != 0 ? 1 : 0;
      return;
    }
    const std::uint32_t sum = level() + failure.levels;
    const std::uint32_t raised = sum < failure.highest_level ? sum : failure.highest_level;
    bits_ = (1U << raised) / 4 * one_skip + raised;
  }

 private:
  static constexpr std::uint32_t one_skip = 256;

  [[nodiscard]] std::uint32_t level() const noexcept { return bits_ % one_skip; }

  std::uint32_t& bits_;
};

}  // namespace objmon::detail
