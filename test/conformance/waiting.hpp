// The checks on waiting, for a monitor's own wait set and for a condition alike.
#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <random>
#include <thread>
#include <vector>

#include <boost/test/unit_test.hpp>

#include "conformance/trial.hpp"
#include "support/failures.hpp"
#include "support/states.hpp"
#include "support/threads.hpp"

namespace conformance::waiting {

using objmon::wait_status;

inline void releases_and_restores_every_level(const trial& t) {
  wait_status status = wait_status::timeout;
  int levels = 0;
  std::jthread waiter = start_waiter(t.monitor, [&] {
    if (t.can.biases) {
      make_biased(t.monitor);
    }
    t.lock_deeply();
    status = t.monitor.wait();
    levels = t.unlock_fully();
  });
  {
    const std::scoped_lock hold{t.monitor};
    t.monitor.notify_one();
  }
  waiter.join();
  BOOST_TEST((status == wait_status::notified));
  BOOST_TEST(levels == t.depth());
}

inline void ignores_earlier_notifications(const trial& t) {
  t.lock_deeply();
  t.monitor.notify_one();
  t.monitor.notify_all();
  const auto start = steady_clock::now();
  BOOST_TEST((t.monitor.wait_for(1ms) == wait_status::timeout));
  BOOST_TEST((steady_clock::now() - start >= 1ms));
  BOOST_TEST(t.unlock_fully() == t.depth());
}

inline void notifies_the_oldest_and_then_all(const trial& t) {
  std::vector<int> woken;
  std::atomic<int> returned{0};
  std::vector<std::jthread> waiters;
  waiters.reserve(4);
  for (int index = 0; index < 4; ++index) {
    waiters.push_back(start_waiter(t.monitor, [&, index] {
      const std::scoped_lock hold{t.monitor};
      t.monitor.wait();
      woken.push_back(index);
      ++returned;
    }));
  }
  {
    const std::scoped_lock hold{t.monitor};
    t.monitor.notify_one();
    BOOST_TEST(t.monitor.queued().waiters == 3U);
    BOOST_TEST(woken.empty());
  }
  poll_until([&] { return returned != 0; });
  {
    const std::scoped_lock hold{t.monitor};
    BOOST_TEST(woken == std::vector{0});
    t.monitor.notify_all();
    BOOST_TEST(t.monitor.queued().waiters == 0U);
  }
  waiters.clear();
  BOOST_TEST(woken.size() == 4U);
}

inline void reports_wait_by_non_owner(const trial& t) {
  failure_log log;
  BOOST_TEST((t.monitor.wait() == wait_status::timeout));
  BOOST_TEST(log.take_only(objmon::failure_cause::wait_by_non_owner));
  BOOST_TEST(!t.monitor.held_by_caller());
}

/// Timeouts race notifications: each waiter that a notify removes must return as notified, and no
/// other may.
inline void stress_notifications_are_conserved(const trial& t) {
  long surely_sent = 0;
  long at_most_sent = 0;
  long received = 0;
  t.stress(4, [&](std::minstd_rand& random) {
    const std::scoped_lock hold{t.monitor};
    if (random() % 2 == 0) {
      const wait_status status = t.monitor.wait_for(std::chrono::microseconds{random() % 60});
      received += status == wait_status::notified ? 1 : 0;
      return;
    }
    // While this thread holds the monitor, the wait set can only shrink.
    at_most_sent += t.monitor.queued().waiters != 0 ? 1 : 0;
    t.monitor.notify_one();
    surely_sent += t.monitor.queued().waiters != 0 ? 1 : 0;
  });
  BOOST_TEST(received >= surely_sent);
  BOOST_TEST(received <= at_most_sent);
}

/// No wait has a timeout, so one lost wake-up stops the ring.
inline void stress_a_ring_of_turns(const trial& t) {
  constexpr int threads = 3;
  const auto end = steady_clock::now() + t.stress_time;
  int turn = 0;
  bool over = false;
  int turns_taken[threads]{};
  on_threads(threads, [&](int index) {
    for (bool seen_over = false; !seen_over;) {
      const std::scoped_lock hold{t.monitor};
      while (!over && turn % threads != index) {
        t.monitor.wait();
      }
      if (!over) {
        ++turns_taken[index];
        over = ++turn % threads == 0 && steady_clock::now() >= end;
        t.monitor.notify_all();
      }
      seen_over = over;
    }
  });
  for (const int taken : turns_taken) {
    BOOST_TEST(taken == turn / threads);
  }
}

inline constexpr check all[] = {
    {"releases_and_restores_every_level", releases_and_restores_every_level},
    {"ignores_earlier_notifications", ignores_earlier_notifications},
    {"notifies_the_oldest_and_then_all", notifies_the_oldest_and_then_all},
    {"reports_wait_by_non_owner", reports_wait_by_non_owner},
    {"stress_notifications_are_conserved", stress_notifications_are_conserved},
    {"stress_a_ring_of_turns", stress_a_ring_of_turns},
};

}  // namespace conformance::waiting
