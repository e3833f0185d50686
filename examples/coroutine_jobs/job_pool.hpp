// Runs coroutines on a few threads. Its own queue is under a monitor, which no job sees.
#pragma once

#include <coroutine>
#include <deque>
#include <exception>
#include <source_location>
#include <thread>
#include <vector>

#include <objmon/objmon.hpp>

// The return type of a job. It does nothing until it is given to a pool, and frees itself.
struct [[nodiscard]] job {
  struct promise_type {
    job get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };

  std::coroutine_handle<> start;
};

class job_pool {
 public:
  void add(job added) { post(added.start); }

  // For lock_async: a job that had to wait goes back in the queue, and the unlocker carries on.
  auto scheduler() {
    return [this](std::coroutine_handle<> ready) { post(ready); };
  }

  // Awaiting this lets other jobs run. The job may continue on any thread.
  auto yield(std::source_location where = std::source_location::current()) {
    struct awaiter : std::suspend_always {
      job_pool& pool;
      void await_suspend(std::coroutine_handle<> suspended) const { pool.post(suspended); }
    };
    objmon::assert_no_locks_held(where);
    return awaiter{{}, *this};
  }

  // Returns when no job is ready or running.
  void run(int threads) {
    std::vector<std::jthread> workers;
    workers.reserve(static_cast<std::size_t>(threads));
    for (int index = 0; index < threads; ++index) {
      workers.emplace_back([this] { work(); });
    }
  }

 private:
  void post(std::coroutine_handle<> ready) {
    const objmon::monitor_locker lock{monitor_};
    ready_.push_back(ready);
    ++ready_or_running_;
    lock.notify_one();
  }

  void work() {
    while (const std::coroutine_handle<> next = take()) {
      next.resume();
      objmon::assert_no_locks_held();  // The next job on this thread would inherit it.
      count_finished_step();
    }
  }

  std::coroutine_handle<> take() {
    objmon::monitor_locker lock{monitor_};
    lock.wait([this] { return !ready_.empty() || ready_or_running_ == 0; });
    if (ready_.empty()) {
      return {};
    }
    const std::coroutine_handle<> next = ready_.front();
    ready_.pop_front();
    return next;
  }

  void count_finished_step() {
    const objmon::monitor_locker lock{monitor_};
    if (--ready_or_running_ == 0) {
      lock.notify_all();
    }
  }

  objmon::object_monitor monitor_;
  std::deque<std::coroutine_handle<>> ready_;
  int ready_or_running_ = 0;
};
