// Whether a thread that blocks on a monitor counts as stopped at a safepoint.
#pragma once

namespace objmon {

namespace family {
/// The family of policies that say whether a mutator that blocks on a monitor counts as stopped.
/// They matter to no other thread.
struct safepoint_check;
}  // namespace family

namespace detail {

template <bool MayCheck, bool MaySkip>
struct check_rule {
  using family = objmon::family::safepoint_check;

  /// Whether the monitor can be locked with a safepoint check.
  static constexpr bool may_check = MayCheck;
  /// Whether it can be locked without one.
  static constexpr bool may_skip = MaySkip;
};

}  // namespace detail

namespace safepoint_check {
/// The default. Locks and waits check for safepoints, unless their locker is given
/// `no_safepoint_check`.
struct per_call : detail::check_rule<true, true> {};
/// Locks and waits always check for safepoints, and `no_safepoint_check` does not compile.
struct always : detail::check_rule<true, false> {};
/// Locks and waits never check for safepoints. Lockers must be given `no_safepoint_check`, and the
/// holder must not reach a safepoint.
struct never : detail::check_rule<false, true> {};
}  // namespace safepoint_check

}  // namespace objmon
