// The monitors that stand in for the program's locks. Each lies at the start of the object that it
// replaces, where every static initializer and init function leaves zeros.
#pragma once

#include <objmon/objmon.hpp>

namespace objmon::run {

template <class... Chosen>
struct monitors_with {
  using mutex = basic_object_monitor<recursion::forbidden, waiting::forbidden, Chosen...>;
  using rwlock =
      basic_object_monitor<sharing::allowed, recursion::forbidden, waiting::forbidden, Chosen...>;
};

// The build defines this list, which may be empty.
using mutex_monitor = monitors_with<OBJMON_RUN_POLICIES>::mutex;
using rwlock_monitor = monitors_with<OBJMON_RUN_POLICIES>::rwlock;

static_assert(sizeof(mutex_monitor) == 4,
              "objmon-run: this policy makes the monitor too large for a pthread_mutex_t");

template <monitor_type Monitor>
detail::lock_word& word_of(Monitor& monitor) noexcept {
  return const_cast<detail::lock_word&>(detail::monitor_access::word(monitor));
}

/// The profiler's hooks are around the fast paths, so it cannot do without a monitor's members.
inline constexpr bool calls_fast_paths = OBJMON_PROFILE == 0;

/// The monitor's own fast path, for a caller that may hold it already. After false, a caller that
/// does not hold it must go on to lock or try it.
template <monitor_type Monitor>
OBJMON_INLINE bool try_lock_fast(Monitor& monitor) noexcept {
  return calls_fast_paths &&
         Monitor::policies::engine::template try_lock_fast<false>(word_of(monitor));
}

}  // namespace objmon::run
