// Leaves out a tactic that has been failing, for longer after each failure.
#pragma once

#include <cstdint>

namespace objmon::detail {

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

  void succeed() noexcept { bits_ -= level() != 0 ? 1 : 0; }

  /// The tactic is then skipped on 2^level / 4 occasions, so one slight failure costs nothing.
  void fail(std::uint32_t severity, std::uint32_t highest_level) noexcept {
    const std::uint32_t sum = level() + severity;
    const std::uint32_t raised = sum < highest_level ? sum : highest_level;
    bits_ = (1U << raised) / 4 * one_skip + raised;
  }

  void record(bool succeeded, std::uint32_t severity, std::uint32_t highest_level) noexcept {
    if (succeeded) {
      succeed();
    } else {
      fail(severity, highest_level);
    }
  }

 private:
  static constexpr std::uint32_t one_skip = 256;

  [[nodiscard]] std::uint32_t level() const noexcept { return bits_ % one_skip; }

  std::uint32_t& bits_;
};

}  // namespace objmon::detail
