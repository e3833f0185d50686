// Ranks: a lock may be taken only while every ranked lock that is held has a higher rank.
#pragma once

#include <concepts>
#include <type_traits>

namespace objmon {

namespace family {
/// The family of policies that give a monitor a place in the lock order.
struct rank;
}  // namespace family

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
  static constexpr bool is_by_address = false;
  static constexpr int value = 0;
};

}  // namespace detail

/// Follows a rank, as in `rank<10, by_address>`, to let the locks of that rank nest in ascending
/// address.
struct by_address {};

/// The policy that gives a monitor a rank. A thread may block on it only if `N` is below the rank
/// of every ranked lock that the thread holds. `N` is any integer or enumerator that fits in an
/// `int`, and no value has a special meaning. A monitor without a rank takes no part in the order.
///
/// With `by_address`, the thread may also hold locks of rank `N` that have lower addresses.
template <auto N, std::same_as<by_address>... Nesting>
struct rank : std::integral_constant<int, detail::rank_number<N>()> {
  using family = objmon::family::rank;

  /// True here, and false in the `policies::rank` of a monitor that has no rank.
  static constexpr bool is_ranked = true;
  /// Whether it was given `by_address`.
  static constexpr bool is_by_address = sizeof...(Nesting) != 0;
};

/// HotSpot's named ranks, for `vm_mutex` and `vm_monitor`. Each is the top of a band. Subtract from
/// one to order the locks in its band, as in `vm_mutex<ranks::safepoint - 2>`.
namespace ranks {
/// The lowest rank, for a lock under which nothing else is locked.
inline constexpr int event = 0;
/// The rank just above `event`.
inline constexpr int special = 1;
/// The band of the locks that a runtime's service threads wait on.
inline constexpr int service = 6;
/// The band of the locks that guard the scanning of a thread's stack.
inline constexpr int stackwatermark = 9;
/// The band of the lock on diagnostic output.
inline constexpr int tty = 12;
/// The band of the locks on tables of references to managed objects.
inline constexpr int oopstorage = 15;
/// A `vm_mutex` of at most this rank never checks for safepoints. One above it always does.
inline constexpr int nosafepoint = 21;
/// The top of the band of locks that always check for safepoints.
inline constexpr int safepoint = 41;
}  // namespace ranks

}  // namespace objmon
