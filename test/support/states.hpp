// Forces a monitor into a state.
#pragma once

#include <cstdint>
#include <source_location>
#include <thread>

#include <objmon/objmon.hpp>

#include "support/threads.hpp"

namespace support {

template <class Monitor>
void lock_and_unlock(Monitor& monitor) {
  monitor.lock();
  monitor.unlock();
}

/// Whether a thread other than the caller could lock it now. Asking revokes a bias.
template <class Monitor>
[[nodiscard]] bool is_free_for_others(Monitor& monitor) {
  return on_another_thread([&] { return monitor.try_lock() && monitor.try_unlock(); });
}

/// Leaves the monitor unlocked, and biased to the caller.
template <class Monitor>
void make_biased(Monitor& monitor, std::source_location where = std::source_location::current()) {
  const auto earns_bias = [&monitor] {
    for (int round = 0; round < 100'000; ++round) {
      lock_and_unlock(monitor);
      if (round % 1024 == 0 && monitor.state() == objmon::lock_state::biased) {
        return true;
      }
    }
    return false;
  };
  poll_until(earns_bias, where);
}

/// Returns once exactly that many threads are queued for the lock.
template <class Monitor>
void await_entrants(const Monitor& monitor, std::uint32_t count,
                    std::source_location where = std::source_location::current()) {
  poll_until([&] { return monitor.queued().entrants == count; }, where);
}

/// Returns once exactly that many threads await a notification.
template <class Monitor>
void await_waiters(const Monitor& monitor, std::uint32_t count,
                   std::source_location where = std::source_location::current()) {
  poll_until([&] { return monitor.queued().waiters == count; }, where);
}

/// Starts `work`, and returns once it has made one of the monitor's queues longer.
template <class Monitor, class Work>
[[nodiscard]] std::jthread start_queued(const Monitor& monitor,
                                        std::uint32_t objmon::queue_lengths::* length, Work work,
                                        std::source_location where) {
  const std::uint32_t before = monitor.queued().*length;
  std::jthread thread{work};
  poll_until([&] { return monitor.queued().*length == before + 1; }, where);
  return thread;
}

/// Inflates a monitor that is held: starts `work`, and returns once that has queued for it.
template <class Monitor, class Work>
[[nodiscard]] std::jthread start_entrant(
    const Monitor& monitor, Work work,
    std::source_location where = std::source_location::current()) {
  return start_queued(monitor, &objmon::queue_lengths::entrants, work, where);
}

/// Inflates a monitor that is not held: starts `work`, and returns once that is waiting on it.
template <class Monitor, class Work>
[[nodiscard]] std::jthread start_waiter(
    const Monitor& monitor, Work work,
    std::source_location where = std::source_location::current()) {
  return start_queued(monitor, &objmon::queue_lengths::waiters, work, where);
}

/// Another thread holds the monitor from construction until `release` or destruction.
class held_elsewhere {
 public:
  template <class Monitor>
  explicit held_elsewhere(Monitor& monitor)
      : holder_{[this, &monitor] {
          monitor.lock();
          taken_.set();
          released_.await();
          monitor.unlock();
        }} {
    taken_.await();
  }
  held_elsewhere(const held_elsewhere&) = delete;
  held_elsewhere& operator=(const held_elsewhere&) = delete;
  ~held_elsewhere() { release(); }

  void release() {
    released_.set();
    if (holder_.joinable()) {
      holder_.join();
    }
  }

 private:
  event taken_;
  event released_;
  std::thread holder_;
};

}  // namespace support
