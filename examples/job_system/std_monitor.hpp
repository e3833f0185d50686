// The standard library's fastest way to do what the job queue asks of a monitor.
#pragma once

#include <condition_variable>
#include <mutex>

class std_monitor {
 public:
  void lock() { mutex_.lock(); }
  void unlock() { mutex_.unlock(); }
  void notify_all() { changed_.notify_all(); }

  void wait(auto ready) {
    std::unique_lock held{mutex_, std::adopt_lock};
    changed_.wait(held, ready);
    held.release();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
};
