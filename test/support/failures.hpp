// A failure handler that records and returns.
#pragma once

#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include <objmon/objmon.hpp>

namespace support {

struct recorded_failure {
  objmon::failure_cause cause;
  const void* monitor;
  std::string message;
};

/// Is the process's handler for its lifetime; one at a time. Any thread may use it.
class failure_log {
 public:
  failure_log() : previous_{objmon::set_failure_handler(&record)} {}
  failure_log(const failure_log&) = delete;
  failure_log& operator=(const failure_log&) = delete;

  ~failure_log() {
    objmon::set_failure_handler(previous_);
    (void)take();
  }

  [[nodiscard]] bool empty() const {
    const std::scoped_lock hold{guard};
    return entries.empty();
  }

  /// Everything since the last take, oldest first.
  [[nodiscard]] std::vector<recorded_failure> take() {
    const std::scoped_lock hold{guard};
    return std::exchange(entries, {});
  }

  /// Takes everything. True if that was one failure, of this cause, about `monitor` if given.
  [[nodiscard]] bool take_only(objmon::failure_cause cause, const void* monitor = nullptr) {
    const std::vector<recorded_failure> all = take();
    return all.size() == 1 && all[0].cause == cause &&
           (monitor == nullptr || all[0].monitor == monitor);
  }

 private:
  static void record(const objmon::failure& what) {
    const std::scoped_lock hold{guard};
    entries.push_back({what.cause, what.monitor, what.message});
  }

  static inline std::mutex guard;
  static inline std::vector<recorded_failure> entries;

  objmon::failure_handler previous_;
};

}  // namespace support
