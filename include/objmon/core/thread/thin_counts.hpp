// Counts a context's thin locks and unlocks: to know whether it ends with a hold, and when to
// sample a monitor for a streak.
#pragma once

#include <cstdint>

#include <objmon/arch/compiler.hpp>

namespace objmon::detail {

/// One up-and-down counter would chain each lock to the unlock before it. All counts wrap.
class thin_counts {
 public:
  OBJMON_INLINE void count_lock() noexcept { ++past_sample_; }
  OBJMON_INLINE void count_unlock() noexcept { ++unlocks_; }

  [[nodiscard]] std::uint32_t locks() const noexcept { return next_sample_ + past_sample_; }
  [[nodiscard]] std::uint32_t held() const noexcept { return locks() - unlocks_; }

  /// Always true of new counts.
  [[nodiscard]] OBJMON_INLINE bool sample_is_due() const noexcept {
    return static_cast<std::int32_t>(past_sample_) >= 0;
  }

  void sample_after(std::uint32_t more_locks) noexcept {
    next_sample_ = locks() + more_locks;
    past_sample_ = 0U - more_locks;
  }

 private:
  /// Locks are counted from the next sample, so that the fast path has only a sign to test.
  std::uint32_t past_sample_ = 0;
  std::uint32_t unlocks_ = 0;
  std::uint32_t next_sample_ = 0;
};

}  // namespace objmon::detail
