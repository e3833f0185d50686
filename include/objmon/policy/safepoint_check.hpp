// Whether a thread that blocks on a monitor counts as stopped at a safepoint.
#pragma once

namespace objmon {

namespace family {
struct safepoint_check;
}

namespace detail {

template <bool MayCheck, bool MaySkip>
struct check_rule {
  using family = objmon::family::safepoint_check;

  static constexpr bool may_check = MayCheck;
  static constexpr bool may_skip = MaySkip;
};

}  // namespace detail

namespace safepoint_check {
/// Checks, unless the locker is given `no_safepoint_check`.
struct per_call : detail::check_rule<true, true> {};
/// `no_safepoint_check` does not compile.
struct always : detail::check_rule<true, false> {};
/// Lockers need `no_safepoint_check`, and the holder must not reach a safepoint.
struct never : detail::check_rule<false, true> {};
}  // namespace safepoint_check

}  // namespace objmon
