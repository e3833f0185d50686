// Ranks: a lock may be taken only while every ranked lock that is held has a higher rank.
#pragma once

#include <concepts>
#include <type_traits>

namespace objmon {

namespace family {
struct rank;
}

namespace detail {

template <auto N>
constexpr bool is_rank() noexcept {
  using type = decltype(N);
  if constexpr (std::is_enum_v<type>) {
    return is_rank<static_cast<std::underlying_type_t<type>>(N)>();
  } else if constexpr (std::integral<type>) {
    constexpr auto narrowed = static_cast<int>(N);
    return static_cast<type>(narrowed) == N && (narrowed > 0) == (N > type{});
  } else {
    return false;
  }
}

template <auto N>
constexpr int rank_number() noexcept {
  static_assert(is_rank<N>(), "objmon: a rank is an integer or an enumerator that fits in an int");
  if constexpr (is_rank<N>()) {
    return static_cast<int>(N);
  } else {
    return 0;
  }
}

struct unranked {
  using family = objmon::family::rank;

  static constexpr bool is_ranked = false;
  static constexpr int value = 0;
};

}  // namespace detail

/// `N` is any integer or enumerator. No value has a special meaning.
template <auto N>
struct rank : std::integral_constant<int, detail::rank_number<N>()> {
  using family = objmon::family::rank;

  static constexpr bool is_ranked = true;
};

/// HotSpot's named ranks. Subtract from one to order locks within its band.
namespace ranks {
inline constexpr int event = 0;
inline constexpr int special = 1;
inline constexpr int service = 6;
inline constexpr int stackwatermark = 9;
inline constexpr int tty = 12;
inline constexpr int oopstorage = 15;
/// VM mutexes up to this rank never check for safepoints. Those above it always do.
inline constexpr int nosafepoint = 21;
inline constexpr int safepoint = 41;
}  // namespace ranks

}  // namespace objmon
