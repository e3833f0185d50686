// std::lock_guard for monitors, the same as the standard library's but always inlined. It also
// tells the checks of lock order its line.
//
// The fast paths are about as large as compilers will inline unasked, and in a shared object
// larger. A call for the lock and another for the unlock would double the cost of the pair.
#pragma once

#include <version>

#include <objmon/arch/compiler.hpp>
#include <objmon/monitor/access.hpp>
#include <objmon/monitor/annotations.hpp>
#include <objmon/monitor/call_site.hpp>

// A standard library with no threads may have no <mutex> either.
#ifdef __cpp_lib_jthread
#include <mutex>

namespace objmon {
template <class... Policies>
class basic_object_monitor;
}

template <class... Policies>
// NOLINTNEXTLINE(cert-dcl58-cpp): a program may specialize it for a type of its own
class OBJMON_STD_TSA(scoped_lockable) std::lock_guard<objmon::basic_object_monitor<Policies...>> {
 public:
  using mutex_type = objmon::basic_object_monitor<Policies...>;

  [[nodiscard]] OBJMON_INLINE explicit lock_guard(
      mutex_type& monitor,
      objmon::detail::call_site site = objmon::detail::call_site::here()) noexcept
      OBJMON_STD_TSA(acquire_capability(monitor))
      : monitor_{monitor} {
    using access = objmon::detail::monitor_access;
    access::acquire(monitor_, access::plain_mode<mutex_type>, site);
  }
  lock_guard(mutex_type& monitor, std::adopt_lock_t /*held*/) noexcept
      OBJMON_STD_TSA(requires_capability(monitor))
      : monitor_{monitor} {}
  lock_guard(const lock_guard&) = delete;
  lock_guard& operator=(const lock_guard&) = delete;
  OBJMON_INLINE ~lock_guard() OBJMON_STD_TSA(release_capability()) { monitor_.unlock(); }

 private:
  mutex_type& monitor_;
};
#endif
