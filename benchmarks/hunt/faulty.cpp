// A deliberately bad subject, which test_hunt.py links in the place of objmon.cpp.
// HUNT_FAULT chooses the fault: slow, leaky or stuck.
#include <condition_variable>
#include <cstdlib>
#include <shared_mutex>
#include <string_view>

#include "hunt/patterns.hpp"

namespace bench::hunt {
namespace {

const std::string_view fault = [] {
  const char* chosen = std::getenv("HUNT_FAULT");  // NOLINT(concurrency-mt-unsafe): before main
  return chosen != nullptr ? chosen : "slow";
}();

void dawdle_if_slow() {
  if (fault == "slow") {
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
  }
}

class faulty_mutex {
 public:
  void lock() {
    dawdle_if_slow();
    if (fault != "leaky") {
      native_.lock();
    }
  }
  bool try_lock() { return fault == "leaky" || native_.try_lock(); }
  void unlock() {
    if (fault == "slow") {
      native_.unlock();
    }
  }

 private:
  std::mutex native_;
};

// If it is slow, only its writers are. If it is leaky, only its readers are.
class faulty_shared_mutex {
 public:
  void lock() {
    dawdle_if_slow();
    native_.lock();
  }
  bool try_lock() { return native_.try_lock(); }
  void unlock() { native_.unlock(); }

  void lock_shared() {
    if (fault != "leaky") {
      native_.lock_shared();
    }
  }
  bool try_lock_shared() { return fault == "leaky" || native_.try_lock_shared(); }
  void unlock_shared() {
    if (fault != "leaky") {
      native_.unlock_shared();
    }
  }

 private:
  std::shared_mutex native_;
};

}  // namespace

figures run_subject(const workload& load, double seconds) {
  return run_on<faulty_mutex, faulty_shared_mutex, variable_signals<std::condition_variable_any>>(
      load, seconds);
}

}  // namespace bench::hunt
