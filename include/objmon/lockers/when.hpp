// The argument that makes a monitor_locker's section conditional.
#pragma once

#include <objmon/monitor/wait_forms.hpp>

namespace objmon {

/// What `when` returns.
template <wait_predicate Ready>
struct when_t {
  /// The predicate.
  Ready ready;
};

/// Makes a locker wait until the predicate holds: `monitor_locker hold{monitor, when(ready)}`.
/// Nobody has to notify. The predicate follows the rules of `basic_object_monitor::await`.
template <wait_predicate Ready>
[[nodiscard]] constexpr when_t<Ready> when(Ready ready) {
  return {static_cast<Ready&&>(ready)};
}

}  // namespace objmon
