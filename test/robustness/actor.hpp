// A thread that makes one call at a time, on request.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

#include <objmon/objmon.hpp>

#include "support/threads.hpp"

namespace robustness {

class actor {
 public:
  using call = std::function<int()>;

  actor() {
    start([this] {
      context_ = objmon::this_context();
      return 0;
    });
    if (!returns_within(support::patience)) {
      support::give_up("a thread did not start");
    }
  }
  actor(const actor&) = delete;
  actor& operator=(const actor&) = delete;

  ~actor() {
    start(nullptr);
    thread_.join();
  }

  void start(call work) {
    {
      const std::scoped_lock hold{guard_};
      work_ = std::move(work);
      busy_ = true;
    }
    changed_.notify_all();
  }

  [[nodiscard]] bool returns_within(std::chrono::nanoseconds length) {
    std::unique_lock hold{guard_};
    return changed_.wait_for(hold, length, [this] { return !busy_; });
  }

  [[nodiscard]] bool has_returned() const { return !busy_; }
  [[nodiscard]] int result() const { return result_; }
  [[nodiscard]] const objmon::context_handle& context() const { return context_; }

 private:
  void serve() {
    while (const call work = next_call()) {
      result_ = work();
      {
        const std::scoped_lock hold{guard_};
        busy_ = false;
      }
      changed_.notify_all();
    }
  }

  call next_call() {
    std::unique_lock hold{guard_};
    changed_.wait(hold, [this] { return busy_.load(); });
    return work_;
  }

  std::mutex guard_;
  std::condition_variable changed_;
  call work_;
  std::atomic<bool> busy_{false};
  int result_ = 0;
  objmon::context_handle context_;
  std::thread thread_{[this] { serve(); }};
};

}  // namespace robustness
