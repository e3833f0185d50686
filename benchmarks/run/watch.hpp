// What the library does around each of the program's calls, for the report that it is built for.
//
// A `watch` has these members. Each is inlined into the function that the program has called, and
// returns the result of `call()`.
//
//   lock(object, call)      an acquisition that may block
//   try_lock(object, call)
//   unlock(object, call)
//   wait(mutex, call)
#pragma once

#include <objmon/monitor.hpp>

#if defined(OBJMON_RUN_ORDER)
#include "watch_order.hpp"
#elif OBJMON_PROFILE
#include "watch_profile.hpp"
#else
namespace objmon::run {

struct watch {
  OBJMON_INLINE static int lock(void* /*object*/, auto call) { return call(); }
  OBJMON_INLINE static int try_lock(void* /*object*/, auto call) { return call(); }
  OBJMON_INLINE static int unlock(void* /*object*/, auto call) { return call(); }
  OBJMON_INLINE static int wait(void* /*mutex*/, auto call) { return call(); }
};

}  // namespace objmon::run
#endif
