// The part of a context that serves the run-time check of lock order.
#pragma once

namespace objmon::detail {

struct held_ranks;

struct rank_part {
  /// Made on first use. It outlives the thread, and compares generations to notice a new one.
  held_ranks* held = nullptr;
};

}  // namespace objmon::detail
