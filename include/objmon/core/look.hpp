// A look is a spinner's check for what it awaits: a call that takes the time and gives a result.
#pragma once

#include <cstdint>

#include <objmon/platform/time.hpp>

namespace objmon::detail {

enum class look_result : std::uint8_t { not_yet, done, give_up };

/// Stands for a reading of the clock that has been spared.
inline constexpr nanoseconds unread = 0;

}  // namespace objmon::detail
