// Policies that allow or forbid re-entry and waiting.
#pragma once

namespace objmon {

namespace family {
struct recursion;
struct waiting;
}  // namespace family

namespace detail {

template <class Family, bool Allowed>
struct capability {
  using family = Family;
  static constexpr bool is_allowed = Allowed;
};

}  // namespace detail

namespace recursion {
struct allowed : detail::capability<family::recursion, true> {};
/// Re-entry goes to the failure handler.
struct forbidden : detail::capability<family::recursion, false> {};
}  // namespace recursion

namespace waiting {
struct allowed : detail::capability<family::waiting, true> {};
/// The monitor's own `wait` and `notify` do not compile. A `condition` still works with it.
struct forbidden : detail::capability<family::waiting, false> {};
}  // namespace waiting

}  // namespace objmon
