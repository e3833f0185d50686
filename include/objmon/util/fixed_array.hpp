// A bare array. <array> would add a third to the time that it takes to include the library.
#pragma once

#include <cstddef>

namespace objmon::detail {

template <class T, std::size_t Size>
using fixed_array = T[Size];  // NOLINT(modernize-avoid-c-arrays): see above

}  // namespace objmon::detail
