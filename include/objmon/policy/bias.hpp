// No bias, and bias that a thread earns.
#pragma once

#include <cstdint>
#include <type_traits>

#include <objmon/core/process/fence.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/engine/policy_concepts.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/util/scoped_hold.hpp>

namespace objmon {

/// Runs the heavy fence that must come between a change of `hook::stamp` and a
/// `revocation::expired`. It returns false if the system refuses, and the bias is then still live.
[[nodiscard]] inline bool run_heavy_fence() noexcept {
  return detail::fence_all_threads();  // Partner of the fence in try_enter_biased.
}

namespace detail {

/// Caps the whole process's rate of granting bias, and with it the rate of revocations, each of
/// which may interrupt every core.
class bias_pace {
 public:
  [[nodiscard]] static bool allows_grant() noexcept {
    const scoped_hold hold{shared().lock};
    return shared().next_grant <= platform::now();
  }

  [[nodiscard]] static bool try_grant() noexcept {
    const nanoseconds now = platform::now();
    const scoped_hold hold{shared().lock};
    nanoseconds& next = shared().next_grant;
    if (next > now) {
      return false;
    }
    next = (next > now - burst ? next : now - burst) + per_grant;
    return true;
  }

  /// Rests add up, so that many grants revoked together cost as much as one at a time.
  static void count_revocation() noexcept {
    const nanoseconds now = platform::now();
    const scoped_hold hold{shared().lock};
    nanoseconds& next = shared().next_grant;
    next = (next > now ? next : now) + per_revocation;
  }

  /// Whether the rest for an earlier revocation has far to go.
  [[nodiscard]] static bool is_in_burst() noexcept {
    const scoped_hold hold{shared().lock};
    return shared().next_grant - platform::now() > per_revocation / 2;
  }

 private:
  static constexpr nanoseconds per_grant = 100 * microsecond;
  static constexpr nanoseconds burst = 1024 * per_grant;
  static constexpr nanoseconds per_revocation = 4 * millisecond;

  static shared_biases& shared() noexcept { return process().biases; }
};

}  // namespace detail

namespace bias {

/// No monitor is biased, so every lock is a compare-and-swap.
struct none {
  using family = objmon::family::bias;

  static constexpr bias_trigger trigger = bias_trigger::never;

  static constexpr std::uint32_t stamp() noexcept { return 0; }
  static bias_move on_acquire(std::uint32_t /*streak*/) noexcept { return bias_move::ignore(); }
  static revocation on_revoke(std::uint32_t /*stamp*/) noexcept { return revocation::live; }
};

/// The default. It biases a monitor to a thread that has locked it `Streak` times in a row, so that
/// monitors which change hands never pay for a revocation. `Streak` is from 1 to 4,096.
///
/// Counting starts only at sampled acquisitions, and the process grants biases at a limited pace,
/// so one can take longer than that to arrive. A `Streak` of at most 64 is meant for tests and
/// experiments: it is counted exactly and granted at once.
template <std::uint32_t Streak = 2048>
struct earned : none {
  static constexpr void check_parameters() noexcept {
    static_assert(1 <= Streak && Streak <= max_streak + 1,
                  "objmon: bias::earned<Streak> takes a streak from 1 to 4096");
  }

  /// Whether the streak is short enough to be counted exactly.
  static constexpr bool exact = Streak <= 64;
  static constexpr bias_trigger trigger = exact ? bias_trigger::every_lock : bias_trigger::sampled;

  /// A revocation ends all of its owner's biases if it closely follows another, or they are many.
  using expires_by_owner = std::conditional_t<exact, void, earned>;
  /// Whether the process has revoked another bias in the last few milliseconds.
  static bool is_in_burst() noexcept { return detail::bias_pace::is_in_burst(); }

  static bias_move on_acquire(std::uint32_t streak) noexcept {
    if (streak + 1 >= Streak) {
      return exact || detail::bias_pace::try_grant() ? bias_move::grant() : bias_move::ignore();
    }
    const bool worth_counting = exact || streak != 0 || detail::bias_pace::allows_grant();
    return worth_counting ? bias_move::count() : bias_move::ignore();
  }

  static revocation on_revoke(std::uint32_t /*stamp*/) noexcept {
    if constexpr (!exact) {
      detail::bias_pace::count_revocation();
    }
    return revocation::live;
  }
};

}  // namespace bias
}  // namespace objmon
