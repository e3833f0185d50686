// Policies that allow or forbid re-entry, waiting and sharing, and that list holds.
#pragma once

namespace objmon {

namespace family {
/// The family of policies that say whether a thread may lock a monitor that it holds.
struct recursion;
/// The family of policies that say whether a monitor has a wait and notify of its own.
struct waiting;
/// The family of policies that say whether several threads may hold a monitor at once, to read.
struct sharing;
/// The family of policies that say whether a thread keeps a list of its holds of a monitor.
struct holds;
}  // namespace family

namespace detail {

template <class Family, bool Allowed>
struct capability {
  using family = Family;
  /// Whether this is the family's `allowed` policy.
  static constexpr bool is_allowed = Allowed;
};

}  // namespace detail

namespace recursion {
/// The default: the holder may lock again, and must unlock once for each lock.
struct allowed : detail::capability<family::recursion, true> {};
/// Locking again is reported as `failure_cause::forbidden_recursion`.
struct forbidden : detail::capability<family::recursion, false> {};
}  // namespace recursion

namespace waiting {
/// The default: the monitor can wait and notify.
struct allowed : detail::capability<family::waiting, true> {};
/// The monitor's own `wait` and `notify` do not compile. A `condition` still works with it.
struct forbidden : detail::capability<family::waiting, false> {};
}  // namespace waiting

namespace sharing {
/// The default: one thread holds the monitor at a time.
struct forbidden : detail::capability<family::sharing, false> {};
/// The monitor has `lock_shared` and the other members of shared mode, and takes 4 more bytes. It
/// cannot be combined with `inflate::never` or `queue::priority_inherit`.
struct allowed : detail::capability<family::sharing, true> {};
}  // namespace sharing

namespace holds {
/// The default: a thread keeps no list of such monitors.
struct unlisted {
  using family = objmon::family::holds;
  /// Whether this is `listed`.
  static constexpr bool is_listed = false;
};
/// Each thread lists the monitors of this kind that it holds, for `held_monitors` and
/// `release_holds`. The monitor must not be freed while it is held. It cannot be combined with
/// `sharing::allowed` or `queue::priority_inherit`.
struct listed : unlisted {
  /// Whether this is `listed`.
  static constexpr bool is_listed = true;
};
}  // namespace holds

}  // namespace objmon
