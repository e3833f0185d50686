// The C library's own functions, for the objects that stay with it.
#pragma once

#include <dlfcn.h>
#include <pthread.h>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>

namespace objmon::run::libc {

/// A definition that this library hides. Its first call may come before any constructor.
template <class... Args>
class function {
 public:
  constexpr explicit function(const char* name) noexcept : name_{name} {}

  /// Not noexcept, since a cancellation may unwind through it.
  OBJMON_OUT_OF_LINE int operator()(Args... args) { return find()(args...); }

  /// Gives the default version, which matters for conditions: the older has another layout.
  auto find() noexcept {
    if (address_.load(arch::relaxed) == nullptr) [[unlikely]] {
      address_.store(dlsym(RTLD_NEXT, name_), arch::relaxed);
    }
    return reinterpret_cast<int (*)(Args...)>(address_.load(arch::relaxed));
  }

 private:
  const char* name_;
  arch::atomic<void*> address_{};
};

template <class Object, class... Args>
using timed = function<Object*, Args..., clockid_t, const timespec*>;

constinit inline function<pthread_mutex_t*> mutex_lock{"pthread_mutex_lock"};
constinit inline function<pthread_mutex_t*> mutex_trylock{"pthread_mutex_trylock"};
constinit inline timed<pthread_mutex_t> mutex_clocklock{"pthread_mutex_clocklock"};
constinit inline function<pthread_mutex_t*> mutex_unlock{"pthread_mutex_unlock"};
constinit inline function<pthread_mutex_t*> mutex_destroy{"pthread_mutex_destroy"};

constinit inline function<pthread_cond_t*, const pthread_condattr_t*> cond_init{
    "pthread_cond_init"};
constinit inline function<pthread_cond_t*, pthread_mutex_t*> cond_wait{"pthread_cond_wait"};
constinit inline timed<pthread_cond_t, pthread_mutex_t*> cond_clockwait{"pthread_cond_clockwait"};
constinit inline function<pthread_cond_t*> cond_signal{"pthread_cond_signal"};
constinit inline function<pthread_cond_t*> cond_broadcast{"pthread_cond_broadcast"};
constinit inline function<pthread_cond_t*> cond_destroy{"pthread_cond_destroy"};

constinit inline function<pthread_rwlock_t*> rwlock_rdlock{"pthread_rwlock_rdlock"};
constinit inline function<pthread_rwlock_t*> rwlock_tryrdlock{"pthread_rwlock_tryrdlock"};
constinit inline timed<pthread_rwlock_t> rwlock_clockrdlock{"pthread_rwlock_clockrdlock"};
constinit inline function<pthread_rwlock_t*> rwlock_wrlock{"pthread_rwlock_wrlock"};
constinit inline function<pthread_rwlock_t*> rwlock_trywrlock{"pthread_rwlock_trywrlock"};
constinit inline timed<pthread_rwlock_t> rwlock_clockwrlock{"pthread_rwlock_clockwrlock"};
constinit inline function<pthread_rwlock_t*> rwlock_unlock{"pthread_rwlock_unlock"};

constinit inline function<pthread_t> cancel{"pthread_cancel"};

/// A look-up takes the loader's lock. Later on, a thread in dlopen could be holding that while it
/// waits for a mutex of the caller's.
inline void find_all() noexcept {
  [](auto&... each) {
    (each.find(), ...);
  }(mutex_lock, mutex_trylock, mutex_clocklock, mutex_unlock, mutex_destroy, cond_init, cond_wait,
    cond_clockwait, cond_signal, cond_broadcast, cond_destroy, rwlock_rdlock, rwlock_tryrdlock,
    rwlock_clockrdlock, rwlock_wrlock, rwlock_trywrlock, rwlock_clockwrlock, rwlock_unlock, cancel);
}

}  // namespace objmon::run::libc
