// A pool of threads that runs batches of numbered jobs. One monitor guards all of it.
#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

template <class Monitor>
class job_queue {
 public:
  job_queue(unsigned helpers, std::function<void(int)> run_job) : run_job_{std::move(run_job)} {
    for (unsigned count = 0; count < helpers; ++count) {
      helpers_.emplace_back([this] { run_jobs_until([this] { return stopping_; }); });
    }
  }

  ~job_queue() {
    const std::lock_guard lock{monitor_};
    stopping_ = true;
    monitor_.notify_all();
  }

  // Runs jobs 0 to count - 1, on the calling thread too, and returns when all have finished.
  void run(int count) {
    {
      const std::lock_guard lock{monitor_};
      unstarted_ = unfinished_ = count;
      monitor_.notify_all();
    }
    run_jobs_until([this] { return unfinished_ == 0; });
  }

 private:
  void run_jobs_until(auto done) {
    while (const std::optional<int> job = take(done)) {
      run_job_(*job);
      finish_one();
    }
  }

  std::optional<int> take(auto done) {
    const std::lock_guard lock{monitor_};
    monitor_.wait([&] { return unstarted_ > 0 || done(); });
    return unstarted_ > 0 ? std::optional{--unstarted_} : std::nullopt;
  }

  void finish_one() {
    const std::lock_guard lock{monitor_};
    if (--unfinished_ == 0) {
      monitor_.notify_all();
    }
  }

  std::function<void(int)> run_job_;
  Monitor monitor_;
  int unstarted_ = 0;
  int unfinished_ = 0;
  bool stopping_ = false;
  std::vector<std::jthread> helpers_;  // last, so that they are joined before the rest goes
};
