// pthread_cancel.
//
// A cancellation unwinds the stack, so it must not act while the thread is in one of objmon's
// queues, whose nodes are on that stack. Instead the thread is woken, leaves the queue, and acts on
// the cancellation itself.
#pragma once

#include <pthread.h>

#include <cerrno>
#include <chrono>
#include <cstdint>

#include <objmon/core/deadline.hpp>
#include <objmon/core/process/attach.hpp>
#include <objmon/core/queue/locked_record.hpp>
#include <objmon/util/published.hpp>

#include "libc.hpp"
#include "time_limit.hpp"

namespace objmon::run {

/// Holds off an asynchronous cancellation for a scope. If the thread is cancelled inside, the type
/// no longer matters.
class deferred_cancellation {
 public:
  deferred_cancellation() noexcept { pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &outer_); }
  deferred_cancellation(const deferred_cancellation&) = delete;
  deferred_cancellation& operator=(const deferred_cancellation&) = delete;

  ~deferred_cancellation() noexcept(false) {
    if (was_asynchronous()) {
      pthread_setcanceltype(outer_, nullptr);
    }
  }

  [[nodiscard]] bool was_asynchronous() const noexcept { return outer_ != PTHREAD_CANCEL_DEFERRED; }

 private:
  int outer_ = PTHREAD_CANCEL_DEFERRED;
};

/// Calls `try_for(length)` until it is true, with lengths of at most `slice`. Returns zero or
/// ETIMEDOUT. Locking is no cancellation point, but a thread whose type is asynchronous can be
/// cancelled anywhere.
template <class TryFor>
int keep_trying(const time_limit& limit, nanoseconds slice, TryFor try_for) {
  const deferred_cancellation deferred;
  if (deferred.was_asynchronous()) {
    slice = detail::earlier(slice, 10 * millisecond);
  } else if (!limit.is_never()) {
    slice = detail::earlier(slice, second);  // The clock may be set meanwhile.
  }
  while (!try_for(std::chrono::nanoseconds{detail::earlier(limit.left(), slice)})) {
    if (limit.left() == 0) {
      return ETIMEDOUT;
    }
    if (deferred.was_asynchronous()) {
      pthread_testcancel();
    }
  }
  return 0;
}

/// The same, but by `lock()` where nothing calls for slices.
template <class Lock, class TryLockFor>
int block(const time_limit& limit, nanoseconds slice, Lock lock, TryLockFor try_lock_for) {
  if (limit.is_never() && slice == forever) {
    if (const deferred_cancellation deferred; !deferred.was_asynchronous()) {
      lock();
      return 0;
    }
  }
  return keep_trying(limit, slice, try_lock_for);
}

/// A thread's wait on a condition, as those that cancel it see it. Unlike an interruptible wait, it
/// can sleep in a group, so that a broadcast is one system call.
class cancellable_wait {
 public:
  /// The caller must test for a cancellation between this and its wait.
  static cancellable_wait& begin(const detail::lock_word& word) noexcept {
    cancellable_wait& own = of(detail::attached_context());
    own.is_cancelled_.set(0);
    own.thread_.set(pthread_self());
    own.word_.set(&word);
    arch::full_fence();  // Partner of the fence in `end_for`.
    return own;
  }

  void end() noexcept { word_.set(nullptr); }

  [[nodiscard]] bool is_cancelled() const noexcept { return is_cancelled_.get() != 0; }

  [[nodiscard]] detail::early_exit reason_to_end() const noexcept {
    return {[](const void* wait) noexcept {
              return static_cast<const cancellable_wait*>(wait)->is_cancelled();
            },
            this};
  }

  /// After the C library has marked the thread. It may be gone by now, so this uses only its id.
  static void end_for(pthread_t thread) noexcept {
    arch::full_fence();  // Partner of the fence in `begin`.
    detail::context_registry& contexts = detail::process().contexts;
    for (detail::context_id id = 1; detail::context* each = contexts.find(id); ++id) {
      cancellable_wait& wait = of(*each);
      const detail::lock_word* word = wait.word_.get();
      if (word != nullptr && pthread_equal(wait.thread_.get(), thread) != 0) {
        wait.is_cancelled_.set(1);
        // The waiter joins its group under this lock: before the wake-up, or after the store.
        detail::bucket& home = detail::locked_record{word}.home();
        home.sleepers.wake(UINT32_MAX);
        each->parker.unpark();
      }
    }
  }

 private:
  static cancellable_wait& of(const detail::context& thread) noexcept {
    static constinit cancellable_wait by_id[platform::limits.contexts + 1];
    return by_id[thread.id];
  }

  alignas(arch::cpu::cache_line) detail::published<pthread_t> thread_;
  detail::published<const detail::lock_word*> word_;  ///< Null unless the thread is waiting.
  detail::published<std::uint32_t> is_cancelled_;
};

inline int cancel(pthread_t thread) {
  const deferred_cancellation deferred;
  const int error = libc::cancel(thread);
  if (error == 0) {
    cancellable_wait::end_for(thread);
  }
  return error;
}

}  // namespace objmon::run
