// What a monitor should do, with no threads and no atomics: the judge of the property tests.
#pragma once

#include <cstddef>
#include <vector>

namespace robustness {

class reference_monitor {
 public:
  static constexpr int nobody = -1;

  struct blocked_thread {
    int thread;
    int depth;  ///< What it will hold once it is in.
  };

  int owner = nobody;
  int depth = 0;
  std::vector<blocked_thread> entrants;  ///< Oldest first.
  std::vector<blocked_thread> waiters;   ///< Oldest first.

  [[nodiscard]] bool is_open_to(int thread) const { return owner == nobody || owner == thread; }
  [[nodiscard]] bool is_up_for_grabs() const { return owner == nobody && !entrants.empty(); }
  [[nodiscard]] bool in_use() const { return owner != nobody || !waiters.empty(); }

  /// False if the thread has to queue.
  bool lock(int thread) {
    if (!is_open_to(thread)) {
      entrants.push_back({thread, 1});
      return false;
    }
    owner = thread;
    ++depth;
    return true;
  }

  void unlock() {
    if (--depth == 0) {
      owner = nobody;
    }
  }

  void wait() {
    waiters.push_back({owner, depth});
    owner = nobody;
    depth = 0;
  }

  /// For a notification, a timeout or an interrupt. False if the thread was not waiting.
  bool end_wait(int thread) {
    for (auto waiter = waiters.begin(); waiter != waiters.end(); ++waiter) {
      if (waiter->thread == thread) {
        entrants.push_back(*waiter);
        waiters.erase(waiter);
        return true;
      }
    }
    return false;
  }

  /// Which entrant wins is the queue policy's choice.
  void admit(std::size_t place) {
    owner = entrants[place].thread;
    depth = entrants[place].depth;
    entrants.erase(entrants.begin() + static_cast<std::ptrdiff_t>(place));
  }
};

}  // namespace robustness
