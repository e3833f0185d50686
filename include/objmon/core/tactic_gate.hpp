// Keeps a tactic that has been failing out of use, for longer after each failure.
#pragma once

#include <cstdint>

namespace objmon::detail {

/// A view of one remembered value: occasions still to skip, and a level of distrust.
class tactic_gate {
 public:
  explicit tactic_gate(std::uint32_t& bits) noexcept : bits_{bits} {}

  /// Counts one occasion, and says whether to use the tactic on it.
  [[nodiscard]] bool pass() noexcept {
    if (bits_ < one_skip) {
      return true;
    }
    bits_ -= one_skip;
    return false;
  }

  void succeed() noexcept { bits_ -= distrust() != 0 ? 1 : 0; }

  /// The tactic is then skipped on 2^distrust / 4 occasions, so one slight failure costs nothing.
  void fail(std::uint32_t severity, std::uint32_t most_distrust) noexcept {
    const std::uint32_t sum = distrust() + severity;
    const std::uint32_t level = sum < most_distrust ? sum : most_distrust;
    bits_ = (1U << level) / 4 * one_skip + level;
  }

 private:
  static constexpr std::uint32_t one_skip = 256;

  [[nodiscard]] std::uint32_t distrust() const noexcept { return bits_ % one_skip; }

  std::uint32_t& bits_;
};

}  // namespace objmon::detail
