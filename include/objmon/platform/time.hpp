// The library's unit of time. It avoids <chrono>, which is dear to include.
#pragma once

#include <cstdint>

namespace objmon {

/// A length of time, or a reading of the platform's monotonic clock.
using nanoseconds = std::int64_t;

/// A microsecond, in `nanoseconds`.
inline constexpr nanoseconds microsecond = 1'000;
/// A millisecond, in `nanoseconds`.
inline constexpr nanoseconds millisecond = 1'000'000;
/// A second, in `nanoseconds`.
inline constexpr nanoseconds second = 1'000'000'000;

/// About 146 years: beyond any wait, and safe to add to a clock reading.
inline constexpr nanoseconds forever = nanoseconds{1} << 62;

namespace detail {

constexpr nanoseconds earlier(nanoseconds a, nanoseconds b) noexcept {
  return a < b ? a : b;
}

}  // namespace detail
}  // namespace objmon
