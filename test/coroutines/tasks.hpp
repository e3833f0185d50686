// The least that a test needs to run coroutines.
#pragma once

#include <coroutine>
#include <cstdlib>
#include <utility>

#include <objmon/coroutine.hpp>

namespace tasks {

/// Starts at once, and frees itself at its end. The handle is valid only until then.
struct task {
  struct promise_type {
    task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::abort(); }
  };

  std::coroutine_handle<> handle;
};

/// Keeps one coroutine suspended until it is opened.
struct gate : std::suspend_always {
  std::coroutine_handle<> waiting;

  void await_suspend(std::coroutine_handle<> coroutine) { waiting = coroutine; }
  void open() { std::exchange(waiting, {}).resume(); }

  /// A scheduler that leaves its coroutine here.
  auto scheduler() {
    return [this](std::coroutine_handle<> coroutine) { waiting = coroutine; };
  }
};

/// Calls `section` under the mutex. A scheduler may follow.
template <class Section, class... Scheduler>
task under(objmon::async_mutex& mutex, Section section, Scheduler... scheduler) {
  const auto hold = co_await mutex.lock_async(std::move(scheduler)...);
  section();
}

[[nodiscard]] inline bool is_free(objmon::async_mutex& mutex) {
  return mutex.try_lock().owns_lock();
}

}  // namespace tasks
