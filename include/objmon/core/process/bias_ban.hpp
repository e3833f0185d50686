// Keeps a monitor whose bias was revoked from soon earning another, and for longer each time.
//
// A monitor has no room for this, so it shares the ban with the others of its bucket.
#pragma once

#include <cstdint>
#include <type_traits>

#include <objmon/platform/platform.hpp>
#include <objmon/platform/time.hpp>
#include <objmon/util/published.hpp>

namespace objmon::detail {

/// Imposed under the bucket's lock, and read without it. A race only blurs the times.
class growing_ban {
 public:
  [[nodiscard]] bool is_in_force(nanoseconds now) const noexcept {
    return since_start(now) < length_.get();
  }

  void impose(nanoseconds now) noexcept {
    if (is_in_force(now)) {
      return;
    }
    const std::uint32_t last = length_.get();
    const bool is_relapse = last != 0 && since_start(now) < last + probation;
    const std::uint32_t grown = last < longest ? last * growth : longest;
    length_.set(is_relapse ? grown : shortest);
    start_.set(ticks(now));
  }

 private:
  // Times are in ticks of about a millisecond, modulo 2^32.
  static constexpr std::uint32_t shortest = 32;
  static constexpr std::uint32_t growth = 8;
  static constexpr std::uint32_t longest = shortest * growth * growth * growth;
  /// A revocation this soon after a ban has ended is a relapse.
  static constexpr std::uint32_t probation = 1024;

  static std::uint32_t ticks(nanoseconds time) noexcept {
    return static_cast<std::uint32_t>(time >> 20);
  }

  [[nodiscard]] std::uint32_t since_start(nanoseconds now) const noexcept {
    const std::uint32_t since = ticks(now) - start_.get();
    // The thread that imposed it may have read the clock later than the caller.
    return since > UINT32_MAX - longest ? 0 : since;
  }

  published<std::uint32_t> start_;
  published<std::uint32_t> length_;
};

struct no_ban {
  [[nodiscard]] static bool is_in_force(nanoseconds /*now*/) noexcept { return false; }
  static void impose(nanoseconds /*now*/) noexcept {}
};

/// A port that keeps no memory of spins keeps none of revocations either.
using bias_ban = std::conditional_t<platform::limits.spin_memories != 0, growing_ban, no_ban>;

}  // namespace objmon::detail
