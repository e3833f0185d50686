#include "states.hpp"

#include <cstdio>
#include <objmon/objmon.hpp>
#include <thread>

namespace {

using objmon::lock_state;

const char* name_of(lock_state state) {
  switch (state) {
    case lock_state::unlocked:
      return "unlocked";
    case lock_state::thin:
      return "thin";
    case lock_state::biased:
      return "biased";
    case lock_state::inflated:
      return "inflated";
  }
  return "invalid";
}

class tour {
 public:
  bool take() {
    show(lock_state::unlocked, "new: four bytes of zeros");
    hold_once();
    earn_bias();
    gain_a_waiter();
    show(lock_state::unlocked, "the waiter has left, and the monitor is a plain word again");
    return as_expected_;
  }

 private:
  void show(lock_state expected, const char* cause) {
    const lock_state actual = monitor_.state();
    std::printf("  %-9s %s%s\n", name_of(actual), cause, actual == expected ? "" : "  UNEXPECTED");
    as_expected_ = as_expected_ && actual == expected;
  }

  void hold_once() {
    const objmon::mutex_locker lock{monitor_};
    show(lock_state::thin, "locked, with one compare-and-swap");
  }

  void earn_bias() {
    for (int streak = 0; streak < 1'000'000; ++streak) {
      const objmon::mutex_locker lock{monitor_};
      if (monitor_.state() == lock_state::biased) {
        show(lock_state::biased, "locked again and again by one thread: no more atomic updates");
        return;
      }
    }
    std::puts("  (never biased: that needs a process-wide fence, which this system lacks)");
  }

  void gain_a_waiter() {
    bool waiting = false;
    bool released = false;
    const std::jthread waiter{[&] {
      objmon::monitor_locker lock{monitor_};
      waiting = true;
      lock.notify_one();
      lock.wait([&] { return released; });
    }};
    // Once this thread holds the lock and sees the flag, the other is in the wait set.
    objmon::monitor_locker lock{monitor_};
    lock.wait([&] { return waiting; });
    show(lock_state::inflated, "a second thread has taken it and is waiting");
    released = true;
    lock.notify_one();
  }

  objmon::object_monitor monitor_;
  bool as_expected_ = true;
};

}  // namespace

bool show_states() {
  return tour{}.take();
}
