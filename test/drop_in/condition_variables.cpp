// The drop-in condition variables give the standard's results.
#include <doctest/doctest.h>

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <stop_token>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

#include <objmon/drop_in.hpp>

#include "support/failures.hpp"
#include "support/threads.hpp"

namespace {

namespace drop_in = objmon::drop_in;
using namespace std::chrono_literals;

static_assert(sizeof(drop_in::condition_variable_any) == 8);

constexpr auto for_ever = std::chrono::hours::max();
constexpr auto end_of_time = std::chrono::steady_clock::time_point::max();

/// A condition variable, and threads that are known to be waiting on it.
template <class Condition, class Mutex>
struct waiting_room {
  using lock_type = std::unique_lock<Mutex>;

  /// Returns once `wait(lock)` has let go of the mutex.
  template <class Wait>
  void admit(Wait wait) {
    support::event locked;
    waiters.emplace_back([this, wait, &locked] {
      lock_type lock{mutex};
      locked.set();
      wait(lock);
      ++returned;
    });
    locked.await();
    const lock_type waiter_has_unlocked{mutex};
  }

  void open_and_notify() {
    const lock_type lock{mutex};
    open = true;
    changed->notify_all();
  }

  Mutex mutex;
  std::unique_ptr<Condition> changed = std::make_unique<Condition>();
  bool open = false;
  int returned = 0;
  std::vector<std::jthread> waiters;
};

using plain_room = waiting_room<drop_in::condition_variable, drop_in::mutex>;
using any_room = waiting_room<drop_in::condition_variable_any, std::mutex>;

// The standard's own type runs the same cases, which shows that they expect the right results.
using standard_room = waiting_room<std::condition_variable, std::mutex>;

TEST_CASE_TEMPLATE("a wait that runs out says so, and holds the lock", Room, plain_room, any_room,
                   standard_room) {
  Room room;
  std::unique_lock lock{room.mutex};
  const auto past = std::chrono::system_clock::now();
  CHECK(room.changed->wait_for(lock, 1ms) == std::cv_status::timeout);
  CHECK(room.changed->wait_until(lock, past) == std::cv_status::timeout);
  CHECK_FALSE(room.changed->wait_for(lock, -1.5s, [] { return false; }));
  CHECK_FALSE(room.changed->wait_until(lock, past, [] { return false; }));
  CHECK(room.changed->wait_until(lock, past, [looks = 0]() mutable { return ++looks == 2; }));
  CHECK(room.changed->wait_for(
      lock, 0s, [only_moves = std::make_unique<int>()] { return only_moves.get(); }));
  CHECK_FALSE(support::on_another_thread([&] { return room.mutex.try_lock(); }));
}

TEST_CASE_TEMPLATE("notify_all ends every form of wait", Room, plain_room, any_room) {
  Room room;
  auto& changed = *room.changed;
  const auto is_open = [&room] { return room.open; };
  room.admit([&](auto& lock) { changed.wait(lock); });
  room.admit([&](auto& lock) { changed.wait(lock, is_open); });
  room.admit([&](auto& lock) { CHECK(changed.wait_for(lock, for_ever, is_open)); });
  room.admit([&](auto& lock) { CHECK(changed.wait_until(lock, end_of_time, is_open)); });
  room.admit(
      [&](auto& lock) { CHECK(changed.wait_for(lock, for_ever) == std::cv_status::no_timeout); });
  room.admit([&](auto& lock) {
    CHECK(changed.wait_until(lock, end_of_time) == std::cv_status::no_timeout);
  });
  room.open_and_notify();
  room.waiters.clear();
  CHECK(room.returned == 6);
}

TEST_CASE_TEMPLATE("notify_one wakes the oldest waiter, and needs no lock", Room, plain_room,
                   any_room) {
  Room room;
  room.admit([&](auto& lock) { room.changed->wait(lock); });
  room.admit([&](auto& lock) { room.changed->wait(lock); });
  room.changed->notify_one();
  room.waiters.front().join();
  CHECK(room.returned == 1);
  room.changed->notify_one();
}

TEST_CASE_TEMPLATE("it can be destroyed under the lock once its waiters are notified", Room,
                   plain_room, any_room, standard_room) {
  Room room;
  for (int waiter = 0; waiter < 3; ++waiter) {
    room.admit([&](auto& lock) { room.changed->wait(lock, [&room] { return room.open; }); });
  }
  {
    const std::lock_guard hold{room.mutex};
    room.open = true;
    room.changed->notify_all();
    room.changed.reset();
  }
  room.waiters.clear();
  CHECK(room.returned == 3);
}

TEST_CASE_TEMPLATE("a predicate that throws leaves the lock held", Room, plain_room, any_room) {
  Room room;
  room.admit([&room](auto& lock) {
    const auto throws_once_open = [&room] {
      return room.open ? throw std::runtime_error{"open"} : false;
    };
    CHECK_THROWS_AS(room.changed->wait(lock, throws_once_open), std::runtime_error);
    CHECK_FALSE(support::on_another_thread([&] { return room.mutex.try_lock(); }));
  });
  room.open_and_notify();
}

TEST_CASE_TEMPLATE("two threads that take turns miss no notification", Room, plain_room, any_room) {
  Room room;
  int turn = 0;
  support::on_threads(2, [&](int thread) {
    for (int round = 0; round < 2000; ++round) {
      std::unique_lock lock{room.mutex};
      room.changed->wait(lock, [&] { return turn % 2 == thread; });
      ++turn;
      lock.unlock();
      room.changed->notify_one();
    }
  });
  CHECK(turn == 4000);
}

TEST_CASE("a wait with a lock that holds nothing is reported") {
  support::failure_log failures;
  drop_in::condition_variable changed;
  drop_in::mutex mutex;
  std::unique_lock<drop_in::mutex> empty;
  changed.wait(empty);
  CHECK(failures.take_only(objmon::failure_cause::wait_by_non_owner));
  std::unique_lock deferred{mutex, std::defer_lock};
  changed.wait(deferred);
  CHECK(failures.take_only(objmon::failure_cause::wait_by_non_owner, &mutex));
}

TEST_CASE_FIXTURE(any_room, "a stop ends a wait, whose result is then the predicate's") {
  std::stop_source source;
  const std::stop_token stop = source.get_token();
  const auto is_open = [this] { return open; };
  const auto never = [] { return false; };
  admit([&](auto& lock) { CHECK(changed->wait(lock, stop, is_open)); });
  admit([&](auto& lock) { CHECK(changed->wait_for(lock, stop, for_ever, is_open)); });
  admit([&](auto& lock) { CHECK(changed->wait_until(lock, stop, end_of_time, is_open)); });
  admit([&](auto& lock) { CHECK_FALSE(changed->wait(lock, stop, never)); });
  admit([&](auto& lock) { CHECK_FALSE(changed->wait_for(lock, stop, for_ever, never)); });
  admit([&](auto& lock) { CHECK_FALSE(changed->wait_until(lock, stop, end_of_time, never)); });
  {
    const std::lock_guard hold{mutex};
    open = true;
    source.request_stop();
  }
  waiters.clear();
  CHECK(returned == 6);
}

TEST_CASE_FIXTURE(any_room, "it may be destroyed once its waiters are notified and stopped") {
  std::stop_source source;
  admit([&](auto& lock) {
    CHECK_FALSE(changed->wait(lock, source.get_token(), [] { return false; }));
  });
  {
    const std::lock_guard hold{mutex};
    changed->notify_all();
    source.request_stop();
    changed.reset();
  }
  waiters.clear();
  CHECK(returned == 1);
}

/// The least that condition_variable_any accepts.
struct counting_lock {
  void lock() { ++locks; }
  void unlock() { ++unlocks; }

  int locks = 0;
  int unlocks = 0;
};

TEST_CASE("condition_variable_any unlocks and locks once for each wait") {
  drop_in::condition_variable_any changed;
  counting_lock lock;
  CHECK_FALSE(changed.wait_for(lock, std::stop_token{}, 0s, [] { return false; }));
  CHECK(lock.unlocks == 1);
  CHECK(lock.locks == 1);
}

TEST_CASE("after a stop, a wait asks its predicate once and keeps the lock") {
  drop_in::condition_variable_any changed;
  counting_lock lock;
  std::stop_source source;
  source.request_stop();
  int looks = 0;
  const auto never = [&looks] { return ++looks < 0; };
  CHECK_FALSE(changed.wait(lock, source.get_token(), never));
  CHECK_FALSE(changed.wait_for(lock, source.get_token(), for_ever, never));
  CHECK_FALSE(changed.wait_until(lock, source.get_token(), end_of_time, never));
  CHECK(looks == 3);
  CHECK(lock.unlocks == 0);
}

}  // namespace
