// What an acquisition knows of the code that asked for it.
#pragma once

#include <cstdint>
#include <source_location>

#include <objmon/arch/compiler.hpp>

/// \def OBJMON_CHECK_RANKS
/// Turns the run-time check of the lock order on or off for one source file. It defaults to 1
/// without `NDEBUG`, and to 0 with it. Files with different settings can be linked together, and
/// may lock in one and unlock in the other, with no false report.
#ifndef OBJMON_CHECK_RANKS
#ifdef NDEBUG
#define OBJMON_CHECK_RANKS 0
#else
#define OBJMON_CHECK_RANKS 1
#endif
#endif

/// \def OBJMON_CHECK_ORDER
/// Define it, or set it to 1, to learn the order in which the program nests all of its monitors and
/// `ranked` locks. The first acquisition that closes a cycle is reported as
/// `failure_cause::order_inversion`. It is off by default. Files with and without it can be linked
/// together, but it has to be on wherever a monitor with no name is constructed in reused memory.
#ifndef OBJMON_CHECK_ORDER
#define OBJMON_CHECK_ORDER 0
#endif

// The sum is also non-zero for an empty definition.
#if (1 - OBJMON_CHECK_ORDER - 1) != 0
#define OBJMON_LEARNS_ORDER
#endif

namespace objmon::detail {

enum class checking : std::uint8_t {
  off,
  any_order,  ///< The hold is recorded, but its rank is not compared with the others.
  full,
};

// Not inline, so that each file has its own. The sum is also non-zero for an empty definition.
constexpr checking this_files_checking =
    (1 - OBJMON_CHECK_RANKS - 1) != 0 ? checking::full : checking::off;

/// As a default argument it is evaluated in the caller's file, so that file decides on the checks,
/// whichever copy of the callee the linker keeps.
struct call_site {
  std::source_location where;
  checking checks;
  bool is_grouped = false;  ///< Its locker takes several locks, and answers for their order.

  OBJMON_INLINE static constexpr call_site here(
      std::source_location caller = std::source_location::current(),
      checking wanted = this_files_checking) noexcept {
    return {caller, wanted};
  }

  /// For the standard's members, whose signatures have no room for a location.
  OBJMON_INLINE static constexpr call_site unknown(checking wanted = this_files_checking) noexcept {
    return {{}, wanted};
  }

  [[nodiscard]] OBJMON_INLINE constexpr call_site in_any_order() const noexcept {
    return {where, checks == checking::off ? checking::off : checking::any_order, true};
  }
};

}  // namespace objmon::detail
