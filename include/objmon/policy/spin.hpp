// Spin policies that follow a fixed schedule.
#pragma once

#include <cstdint>

#include <objmon/core/policy_concepts.hpp>
#include <objmon/core/spin_state.hpp>
#include <objmon/platform/time.hpp>

namespace objmon::spin {

/// Looks `Looks` more times, a short pause apart.
template <std::uint32_t Looks>
struct fixed {
  using family = objmon::family::spin;

  static spin_step next(spin_state& state) noexcept {
    return state.steps + 1 <= Looks ? spin_step::pause(0) : spin_step::stop();
  }

  static void learn(spin_state& /*state*/, spin_outcome /*outcome*/) noexcept {}
};

/// Sleeps at once.
struct none : fixed<0> {
  /// Not inherited: a policy that starts from this one has a `next` of its own.
  using never_spins = none;
};

/// Pauses for `Min` nanoseconds, then twice as long each time, up to and including `Max`.
template <nanoseconds Min, nanoseconds Max>
struct backoff : fixed<0> {
  static constexpr void check_parameters() noexcept {
    static_assert(0 < Min && Min <= Max && Max <= spin_time_limit,
                  "objmon: spin::backoff<Min, Max> takes nanoseconds, 0 < Min <= Max <= 1'000'000");
  }

  static spin_step next(spin_state& state) noexcept {
    nanoseconds& last = state.scratch;
    if (last == Max) {
      return spin_step::stop();
    }
    last = last == 0 ? Min : detail::earlier(2 * last, Max);
    return spin_step::pause(last);
  }
};

}  // namespace objmon::spin
