#pragma once

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <ctime>
#include <fstream>
#include <functional>
#include <string>
#include <utility>

#include "support/child.hpp"
#include "support/threads.hpp"

namespace pthreads {

/// A thread that can be cancelled, which a std::thread's noexcept frames forbid.
class thread {
 public:
  explicit thread(std::function<void()> work) : work_{std::move(work)} {
    const auto start = [](void* self) -> void* {
      static_cast<thread*>(self)->system_id_ = gettid();
      static_cast<thread*>(self)->work_();
      return nullptr;
    };
    support::expect(pthread_create(&handle_, nullptr, start, this) == 0);
  }
  thread(const thread&) = delete;
  thread& operator=(const thread&) = delete;
  ~thread() { (void)was_cancelled(); }

  [[nodiscard]] pthread_t handle() const { return handle_; }

  void await_sleep() const {
    support::poll_until([this] {
      std::string status;
      std::getline(std::ifstream{"/proc/self/task/" + std::to_string(system_id_) + "/stat"},
                   status);
      return status.find(") S ") != std::string::npos;
    });
  }

  /// Joins it.
  bool was_cancelled() {
    if (!std::exchange(is_joined_, true)) {
      timespec limit{};
      clock_gettime(CLOCK_MONOTONIC, &limit);
      limit.tv_sec += support::patience.count();
      support::expect(pthread_clockjoin_np(handle_, &result_, CLOCK_MONOTONIC, &limit) == 0);
    }
    return result_ == PTHREAD_CANCELED;
  }

 private:
  std::function<void()> work_;
  pthread_t handle_{};
  std::atomic<pid_t> system_id_{0};
  void* result_ = nullptr;
  bool is_joined_ = false;
};

}  // namespace pthreads
