// --order: tells the checker of lock order what the program locks. watch.hpp has the contract.
#pragma once

#include <pthread.h>

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <string>

#include <objmon/order/bare.hpp>
#include <objmon/order/exit_files.hpp>
#include <objmon/symbols/code_address.hpp>

#include "mutex.hpp"
#include "rwlock.hpp"

namespace objmon::run {

class watch {
 public:
  OBJMON_INLINE static int lock(auto* object, auto call) {
    if (is_followed(object)) {
      check(object, detail::caller_address());
    }
    return try_lock(object, call);
  }

  OBJMON_INLINE static int try_lock(auto* object, auto call) {
    const int error = call();
    if (error == 0 && is_followed(object)) {
      list(object, detail::caller_address());
    }
    return error;
  }

  OBJMON_INLINE static int unlock(auto* object, auto call) {
    const bool follows = is_followed(object);  // The next owner may free it.
    const int error = call();
    if (error == 0 && follows) {
      detail::bare_order::released(object);
    }
    return error;
  }

  OBJMON_INLINE static int wait(pthread_mutex_t* mutex, auto call) {
    if (!is_followed(mutex) || !mutex::monitor_of(mutex).held_by_caller()) {
      return call();
    }
    detail::bare_order::released(mutex);
    check(mutex, detail::caller_address());
    const int error = call();
    list(mutex, detail::caller_address());
    return error;
  }

 private:
  static bool is_followed(pthread_mutex_t* mutex) noexcept {
    return mutex::is_ours(mutex) && meet(mutex, mutex->__data.__owner);
  }

  static bool is_followed(pthread_rwlock_t* lock) noexcept {
    return rwlock::is_ours(lock) && meet(lock, lock->__data.__cur_writer);
  }

  /// A std::mutex is made and destroyed with no call. So a lock is known to be new by a spare field
  /// that is still zero.
  static bool meet(const void* lock, int& spare) noexcept {
    // Acquire: partner of the release below.
    if (__atomic_load_n(&spare, __ATOMIC_ACQUIRE) == 0) [[unlikely]] {
      detail::bare_order::forget(lock);
      // Release: partner of the acquire above.
      __atomic_store_n(&spare, -1, __ATOMIC_RELEASE);
    }
    return true;
  }

  /// A report runs addr2line, which must not set errno or be a cancellation point for the program.
  OBJMON_OUT_OF_LINE static void check(const void* lock, const void* caller) noexcept {
    const ports::preserved_errno preserved;
    int cancellation = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    detail::bare_order::before_lock(lock, caller, {.unwinds = true, .handler = print});
    pthread_setcancelstate(cancellation, nullptr);
  }

  /// The caller may be a wrapper such as std::mutex, and has returned by the time that the hold
  /// makes an edge. So its own callers are taken now.
  OBJMON_OUT_OF_LINE static void list(const void* lock, const void* caller) noexcept {
    detail::bare_order::acquired(lock, caller);
    detail::order_hold& hold = *detail::order_holds{detail::current_context()}.find(lock);
    if (hold.bare_levels == 1) {
      detail::site_stack stack{hold.site};
      stack.unwind();
      hold.site.caller = stack.frames()[1];
      hold.callers.count = static_cast<std::uint8_t>(std::size(hold.callers.frames));
      std::copy_n(&stack.frames()[2], hold.callers.count, &hold.callers.frames[0]);
    }
  }

  static void print(const failure& inversion) {
    platform::print_error(("objmon: " + std::string{inversion.message} + '\n').c_str());
  }
};

}  // namespace objmon::run
