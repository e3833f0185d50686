// Ordering policies: the fences around a critical section, beyond those that exclusion needs.
#pragma once

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>

namespace objmon {

namespace family {
/// The family of policies that say which memory fences surround a critical section.
struct ordering;
}  // namespace family

namespace ordering {

/// The default, which orders memory as `std::mutex` does: each unlock happens before the next lock.
struct acquire_release {
  using family = objmon::family::ordering;

  OBJMON_INLINE static void before_lock() noexcept {}
  OBJMON_INLINE static void after_lock() noexcept {}
  OBJMON_INLINE static void before_unlock() noexcept {}
};

/// Adds what HotSpot's lockers guarantee, even when the monitor is biased or locked again: a full
/// fence before each lock, an acquire fence after it, and a release fence before each unlock.
struct fenced {
  using family = objmon::family::ordering;

  // Partner of a full fence in the user's lock-free code.
  OBJMON_INLINE static void before_lock() noexcept { arch::full_fence(); }
  // Partner of a release there.
  OBJMON_INLINE static void after_lock() noexcept { arch::acquire_fence(); }
  // Partner of an acquire there.
  OBJMON_INLINE static void before_unlock() noexcept { arch::release_fence(); }
};

}  // namespace ordering
}  // namespace objmon
