// Locking a monitor that the caller already holds.
#pragma once

#include <cstdint>

#include <objmon/core/failure.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/word.hpp>
#include <objmon/engine/concept.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

/// What the counters can hold, for when a failure handler lets a thread past the limit.
inline constexpr std::uint32_t most_countable_levels = 1U << 30;
static_assert(platform::limits.depth >= 1 && platform::limits.depth < most_countable_levels);

inline constexpr std::uint32_t max_extra_levels = platform::limits.depth - 1;

template <hold_tracker Holds>
attempt reenter(context& self, lock_word& word, bool recursive, acquire_mode need) noexcept {
  const std::uint32_t levels = Holds::extra_levels(self, word);
  if (!recursive || levels >= max_extra_levels) [[unlikely]] {
    if (levels == most_countable_levels) {
      report_fatal(failure_cause::depth_limit, &word);
    }
    report(recursive ? failure_cause::depth_limit : failure_cause::forbidden_recursion, &word);
    if (need == acquire_mode::may_fail) {
      return attempt::refused;
    }
  }
  // After a report too: the caller will unlock once for each lock, and must not lose exclusion.
  Holds::set_extra_levels(self, word, Holds::extra_levels(self, word) + 1);
  return attempt::acquired;
}

}  // namespace objmon::detail
