// The part of a context that serves the run-time checks of lock order.
#pragma once

#include <cstdint>
#include <type_traits>

#include <objmon/arch/compiler.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

struct held_ranks;
struct order_hold;

/// The locks that were taken under OBJMON_CHECK_ORDER, oldest first.
struct order_state {
  order_hold* holds = nullptr;  ///< Made on first use. It outlives the thread.
  std::uint32_t count = 0;
  bool is_busy = false;  ///< It is learning or reporting, and what that locks is not checked.

  void reset() noexcept {
    count = 0;
    is_busy = false;
  }
};

struct no_order_state {
  static void reset() noexcept {}
};

struct rank_part {
  /// Made on first use. It outlives the thread, and compares generations to notice a new one.
  held_ranks* held = nullptr;
  OBJMON_NO_UNIQUE_ADDRESS
  std::conditional_t<platform::limits.observable, order_state, no_order_state> order;

  void reset() noexcept { order.reset(); }
};

}  // namespace objmon::detail
