// Spin policies that follow a fixed schedule.
#pragma once

#include <cstdint>

#include <objmon/core/spin/state.hpp>
#include <objmon/engine/policy_concepts.hpp>
#include <objmon/platform/time.hpp>

namespace objmon::spin {

/// Polls `Looks` more times, a short pause apart, and then sleeps.
template <std::uint32_t Looks>
struct fixed {
  using family = objmon::family::spin;

  static spin_step next(spin_state& state) noexcept {
    return state.steps + 1 <= Looks ? spin_step::pause(0) : spin_step::stop();
  }

  static void learn(spin_state& /*state*/, spin_outcome /*outcome*/) noexcept {}
};

/// Never spins: a blocked thread sleeps at once.
struct none : fixed<0> {
  /// Lets the library leave out its spin loop. A derived policy does not inherit that: it has a
  /// `next` of its own, which is called like any other.
  using never_spins = none;
};

/// Pauses for `Min` nanoseconds, then twice as long each time, up to and including `Max`, and then
/// sleeps. It needs `0 < Min <= Max <= spin_time_limit`.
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
