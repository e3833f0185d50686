// OBJMON_PROFILE, and the hooks of a monitor that is not profiled.
#pragma once

#include <concepts>
#include <type_traits>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/word.hpp>
#include <objmon/policy/observe.hpp>

/// \def OBJMON_PROFILE
/// Adds the observers `counters` and `profiler` to every monitor, and prints `profiler::report` to
/// standard error as the program exits. Define it for the whole program. Zero turns it off.
#ifndef OBJMON_PROFILE
#define OBJMON_PROFILE 0
#endif

// The sum is also non-zero for an empty definition.
#if (1 - OBJMON_PROFILE - 1) != 0
#include <objmon/profile/exit_report.hpp>

namespace objmon::detail {

template <class Observe, class Observer>
struct with_observer;

template <class... Observers, class Observer>
struct with_observer<observe<Observers...>, Observer>
    : std::conditional<(std::same_as<Observers, Observer> || ...), observe<Observers...>,
                       observe<Observers..., Observer>> {};

template <class Chosen>
using observers_in_force =
    typename with_observer<typename with_observer<Chosen, counters>::type, profiler>::type;

}  // namespace objmon::detail
#else
namespace objmon::detail {

template <class Chosen>
using observers_in_force = Chosen;

}  // namespace objmon::detail
#endif

namespace objmon::detail {

class site_hooks;

struct no_site_hooks {
  struct stall {
    OBJMON_INLINE static void end(bool /*acquired*/) noexcept {}
  };

  /// After every level that is gained, in any mode. Inlined into the code that locks.
  OBJMON_INLINE static void level_gained(const lock_word& /*word*/) noexcept {}
  /// Before every such level is given up. The caller may prove not to hold the monitor.
  template <class Holds>
  OBJMON_INLINE static void losing_level(const lock_word& /*word*/) noexcept {}
  /// Before a wait or a downgrade, which keep their levels.
  OBJMON_INLINE static void letting_others_in(const lock_word& /*word*/) noexcept {}
  OBJMON_INLINE static stall begin_stall(const lock_word& /*word*/) noexcept { return {}; }
};

template <class Observe>
struct site_hooks_in : std::type_identity<no_site_hooks> {};

template <class... Observers>
  requires(std::same_as<Observers, profiler> || ...)
struct site_hooks_in<observe<Observers...>> : std::type_identity<site_hooks> {
  static_assert((requires { sizeof(Observers); } && ...),
                "objmon: the profiler needs <objmon/profile/profiler.hpp>");
};

}  // namespace objmon::detail
