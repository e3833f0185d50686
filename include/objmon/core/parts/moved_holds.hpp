// What a context keeps so that it can learn where a collector has moved its monitors.
#pragma once

#include <cstdint>

#include <objmon/core/address_table.hpp>
#include <objmon/core/word.hpp>

namespace objmon::detail {

/// A collector's note to a context that holds a monitor, or is blocked on it. However often that
/// moves before the context runs again, it has one note.
struct moved_hold {
  const lock_word* word = nullptr;    ///< Where the monitor is.
  const lock_word* origin = nullptr;  ///< Where the context believes it to be.
  std::uint32_t deep_levels = 0;      ///< Levels from its slot that were too many for the word.
  std::uint64_t move = 0;             ///< The number of the latest move.
  bool was_biased = false;            ///< The hold is thin now, and has yet to be counted as such.
};

/// A pointer on the context's stack, which is brought up to date if it points to such a monitor.
struct follower {
  void* address = nullptr;
  follower* outer = nullptr;
};

}  // namespace objmon::detail
