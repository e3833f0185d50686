// Conditional critical sections.
#include <atomic>
#include <deque>
#include <stdexcept>
#include <utility>

#include <objmon/safepoint.hpp>

#include "shared/common.hpp"

namespace shared_tests {
namespace {

template <class Monitor, class Ready>
std::jthread awaiting(Monitor& monitor, Ready ready) {
  return start_waiter(monitor, [&monitor, ready] {
    monitor.lock_when(ready);
    CHECK(ready());
    monitor.unlock();
  });
}

using inheriting = basic_object_monitor<queue::priority_inherit>;
using strict = basic_object_monitor<queue::fifo>;
using eagerly_biased = basic_object_monitor<bias::earned<1>>;
using embedded = basic_object_monitor<inflate::always, queue::lifo>;

TEST_CASE_TEMPLATE("threads take turns with no notify", Monitor, mutex, shared_mutex, inheriting,
                   strict, eagerly_biased, embedded) {
  constexpr int threads = 6;
  constexpr int rounds = 100;
  Monitor monitor;
  int turn = 0;
  on_threads(threads, [&](int index) {
    for (int round = 0; round < rounds; ++round) {
      monitor.lock_when([&] { return turn % threads == index; });
      CHECK(turn++ == (round * threads) + index);
      monitor.unlock();
    }
  });
  CHECK_FALSE(monitor.in_use());
  lock_and_unlock(monitor);
  CHECK(monitor.state() != lock_state::thin);
}

TEST_CASE("only a thread whose predicate holds is woken, and it wakes the next") {
  object_monitor monitor;
  int level = 0;
  std::atomic<int> own_tests{0};
  std::atomic<std::thread::id> last_id;
  std::jthread last = start_waiter(monitor, [&] {
    last_id = std::this_thread::get_id();
    monitor.lock_when([&] {
      own_tests += std::this_thread::get_id() == last_id ? 1 : 0;
      return level >= 2;
    });
    monitor.unlock();
  });
  std::jthread first = awaiting(monitor, [&] { return level >= 1; });
  std::jthread second = awaiting(monitor, [&] { return level >= 1; });
  for (const int next : {0, 1}) {
    const std::lock_guard hold{monitor};
    level = next;
    monitor.notify_all();
  }
  first.join();
  second.join();
  CHECK(own_tests == 1);
  CHECK(monitor.queued().waiters == 1);
  const std::lock_guard hold{monitor};
  level = 2;
}

TEST_CASE("an awaiter that is suspended holds up no other") {
  object_monitor monitor;
  bool is_ready = false;
  context_handle handle;
  const std::jthread mutator = start_waiter(monitor, [&] {
    const mutator_scope scope;
    handle = this_context();
    monitor.lock_when([&] { return is_ready; });
    monitor.unlock();
  });
  std::jthread other = awaiting(monitor, [&] { return is_ready; });
  CHECK(suspend(handle));
  monitor.lock();
  is_ready = true;
  monitor.unlock();
  other.join();
  resume(handle);
}

TEST_CASE("every way of giving the monitor up tests the predicates") {
  const auto check = [](auto give_up, auto finish) {
    shared_monitor monitor;
    bool is_ready = false;
    const std::jthread waiter = awaiting(monitor, [&] { return is_ready; });
    monitor.lock();
    is_ready = true;
    give_up(monitor);
    CHECK(monitor.queued().waiters == 0);
    finish(monitor);
  };
  const auto unlock = [](shared_monitor& monitor) { monitor.unlock(); };
  const auto nothing = [](shared_monitor&) {};
  check(unlock, nothing);
  check([](shared_monitor& monitor) { CHECK(monitor.try_unlock()); }, nothing);
  check([](shared_monitor& monitor) { (void)monitor.wait_for(0s); }, unlock);
  check([](shared_monitor& monitor) { monitor.await_for(0s, [] { return false; }); }, unlock);
  check(
      [](shared_monitor& monitor) {
        (void)monitor.lock_when_for(0s, [] { return false; });
        monitor.unlock();
      },
      unlock);
  check([](shared_monitor& monitor) { monitor.unlock_and_lock_shared(); },
        [](shared_monitor& monitor) { monitor.unlock_shared(); });
  check([](shared_monitor& monitor) { monitor.unlock_and_lock_upgrade(); },
        [](shared_monitor& monitor) { monitor.unlock_upgrade(); });
}

TEST_CASE("a timed conditional lock returns holding the monitor, and not early") {
  mutex monitor;
  const auto start = std::chrono::steady_clock::now();
  CHECK_FALSE(monitor.lock_when_for(2ms, [] { return false; }));
  CHECK_FALSE(monitor.await_until(start + 4ms, [] { return false; }));
  CHECK(std::chrono::steady_clock::now() - start >= 4ms);
  CHECK(monitor.try_unlock());
  CHECK(monitor.lock_when_until(start, [] { return true; }));
  CHECK(monitor.try_unlock());
  CHECK_FALSE(word_of(monitor).load().reserved());
}

TEST_CASE("a predicate may lock the monitor again, whoever runs it") {
  object_monitor monitor;
  bool is_ready = false;
  const std::jthread waiter = awaiting(monitor, [&] {
    const std::lock_guard again{monitor};
    return is_ready;
  });
  lock_and_unlock(monitor);
  CHECK(monitor.queued().waiters == 1);
  const std::lock_guard hold{monitor};
  is_ready = true;
}

TEST_CASE("a predicate's exception reaches the thread that waits, and lock_when unlocks") {
  object_monitor monitor;
  bool is_broken = false;
  const auto ready = [&] { return is_broken ? throw std::runtime_error{"broken"} : false; };
  std::jthread waiter = start_waiter(monitor, [&] {
    CHECK_THROWS_AS(monitor.lock_when(ready), std::runtime_error);
    CHECK_FALSE(monitor.held_by_caller());
  });
  monitor.lock();
  is_broken = true;
  monitor.unlock();
  waiter.join();
  const std::lock_guard hold{monitor};
  CHECK_THROWS_AS(monitor.await(ready), std::runtime_error);
  CHECK(monitor.held_by_caller());
}

TEST_CASE("a thread that an exception has chosen in vain chooses the next") {
  object_monitor monitor;
  bool throws_once = false;
  int stage = 0;
  const std::jthread first = awaiting(monitor, [&] {
    return std::exchange(throws_once, false) ? throw std::runtime_error{"once"} : stage == 2;
  });
  std::jthread second = awaiting(monitor, [&] { return stage == 1; });
  monitor.lock();
  throws_once = true;
  stage = 1;
  monitor.unlock();
  second.join();
  const std::lock_guard hold{monitor};
  stage = 2;
}

TEST_CASE("await needs the monitor, and not just in shared mode") {
  failure_log failures;
  shared_monitor monitor;
  CHECK_FALSE(monitor.await_for(1h, [] { return true; }));
  CHECK(failures.take_only(failure_cause::wait_by_non_owner, &monitor));
  const std::shared_lock hold{monitor};
  monitor.await([] { return false; });
  CHECK(failures.take_only(failure_cause::wait_by_non_owner, &monitor));
}

}  // namespace
}  // namespace shared_tests
