// Other people's code, running on our locks.
#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>

#include <doctest/doctest.h>

#include <objmon/objmon.hpp>

#include "support/child.hpp"
#include "support/states.hpp"
#include "support/threads.hpp"

// SQLite leaves this type to whoever provides its mutexes.
struct sqlite3_mutex {
  objmon::object_monitor monitor;
};

namespace {

using namespace std::chrono_literals;
using support::expect;

std::atomic<long> entries{0};
std::atomic<long> exits{0};
std::atomic<long> live_mutexes{0};
constinit std::array<sqlite3_mutex, 32> static_mutexes;

sqlite3_mutex* make_mutex(int kind) {
  if (kind != SQLITE_MUTEX_FAST && kind != SQLITE_MUTEX_RECURSIVE) {
    return &static_mutexes.at(static_cast<std::size_t>(kind));
  }
  live_mutexes.fetch_add(1, std::memory_order_relaxed);
  return new sqlite3_mutex;
}

void free_mutex(sqlite3_mutex* mutex) {
  live_mutexes.fetch_sub(1, std::memory_order_relaxed);
  delete mutex;
}

void enter_mutex(sqlite3_mutex* mutex) {
  mutex->monitor.lock();
  entries.fetch_add(1, std::memory_order_relaxed);
}

int try_mutex(sqlite3_mutex* mutex) {
  const bool taken = mutex->monitor.try_lock();
  entries.fetch_add(taken ? 1 : 0, std::memory_order_relaxed);
  return taken ? SQLITE_OK : SQLITE_BUSY;
}

void leave_mutex(sqlite3_mutex* mutex) {
  exits.fetch_add(1, std::memory_order_relaxed);
  mutex->monitor.unlock();
}

constexpr sqlite3_mutex_methods monitor_methods{
    .xMutexInit = [] { return SQLITE_OK; },
    .xMutexEnd = [] { return SQLITE_OK; },
    .xMutexAlloc = make_mutex,
    .xMutexFree = free_mutex,
    .xMutexEnter = enter_mutex,
    .xMutexTry = try_mutex,
    .xMutexLeave = leave_mutex,
    .xMutexHeld = [](sqlite3_mutex* mutex) { return mutex->monitor.held_by_caller() ? 1 : 0; },
    .xMutexNotheld = [](sqlite3_mutex* mutex) { return mutex->monitor.held_by_caller() ? 0 : 1; }};

/// A database in memory, which any thread may use.
class database {
 public:
  database() { expect(sqlite3_open(":memory:", &connection_) == SQLITE_OK); }
  database(const database&) = delete;
  database& operator=(const database&) = delete;
  ~database() { expect(sqlite3_close(connection_) == SQLITE_OK); }

  /// Returns the first column of the last row.
  std::string run(const std::string& sql) {
    std::string result;
    const auto keep = [](void* into, int /*columns*/, char** values, char** /*names*/) {
      *static_cast<std::string*>(into) = values[0];
      return 0;
    };
    expect(sqlite3_exec(connection_, sql.c_str(), keep, &result, nullptr) == SQLITE_OK);
    return result;
  }

  objmon::object_monitor& monitor() { return sqlite3_db_mutex(connection_)->monitor; }

 private:
  sqlite3* connection_ = nullptr;
};

void open_books(database& bank) {
  bank.run(R"(
    CREATE TABLE transfers(id INTEGER PRIMARY KEY, teller, amount, receipt);
    CREATE INDEX by_receipt ON transfers(receipt);
    CREATE TABLE total AS SELECT 0 AS amount;
    CREATE TRIGGER book AFTER INSERT ON transfers
      BEGIN UPDATE total SET amount = amount + new.amount; END;)");
}

void transfer(database& bank, int teller, int amount) {
  bank.run("INSERT INTO transfers VALUES(NULL, " + std::to_string(teller) + ", " +
           std::to_string(amount) + ", randomblob(40))");
}

void audit(database& bank, int transfers, int total) {
  expect(bank.run("PRAGMA integrity_check") == "ok");
  expect(bank.run("SELECT count(*) FROM transfers") == std::to_string(transfers));
  expect(bank.run("SELECT amount FROM total") == std::to_string(total));
}

TEST_CASE("SQLite runs on monitors") {
  REQUIRE(sqlite3_config(SQLITE_CONFIG_SERIALIZED) == SQLITE_OK);
  REQUIRE(sqlite3_config(SQLITE_CONFIG_MUTEX, &monitor_methods) == SQLITE_OK);
  constexpr int tellers = 8;
  constexpr int each = 300;
  constexpr int sum = each * (each + 1) / 2;
  {
    database shared;
    open_books(shared);

    // Nothing but the monitor keeps this query out, and it first has to revoke a bias.
    support::make_biased(shared.monitor());
    shared.monitor().lock();
    std::jthread reader = support::start_entrant(shared.monitor(), [&] { audit(shared, 0, 0); });
    shared.monitor().unlock();
    reader.join();

    // Private databases still share SQLite's allocator and its random numbers.
    support::on_threads(tellers, [&](int teller) {
      database own;
      open_books(own);
      for (int amount = 1; amount <= each; ++amount) {
        transfer(shared, teller, amount);
        transfer(own, teller, amount);
      }
      audit(own, each, sum);
    });
    audit(shared, tellers * each, tellers * sum);
  }
  CHECK(sqlite3_memory_used() == 0);
  CHECK(sqlite3_shutdown() == SQLITE_OK);
  CHECK(entries > 2 * tellers * each);
  CHECK(exits == entries);
  CHECK(live_mutexes == 0);
  CHECK(std::ranges::none_of(static_mutexes, [](auto& mutex) { return mutex.monitor.in_use(); }));
}

TEST_CASE_TEMPLATE("std::condition_variable_any carries every item through a bounded queue", Lock,
                   objmon::object_monitor, objmon::mutex) {
  constexpr int pairs = 3;
  constexpr int each = 500;
  Lock lock;
  std::condition_variable_any has_item;
  std::condition_variable_any has_room;
  std::deque<int> queue;
  int received = 0;
  support::on_threads(2 * pairs, [&](int index) {
    for (int item = 1; item <= each; ++item) {
      std::unique_lock hold{lock};
      if (index < pairs) {
        has_room.wait(hold, [&] { return queue.size() < 4; });
        queue.push_back(item);
        has_item.notify_one();
      } else {
        has_item.wait(lock, [&] { return !queue.empty(); });
        received += queue.front();
        queue.pop_front();
        has_room.notify_one();
      }
    }
  });
  CHECK(received == pairs * each * (each + 1) / 2);
  CHECK_FALSE(lock.in_use());
}

TEST_CASE("std::condition_variable_any gives a biased monitor back after a timeout or a stop") {
  objmon::object_monitor monitor;
  std::condition_variable_any never_notified;
  support::make_biased(monitor);
  std::unique_lock hold{monitor};
  CHECK_FALSE(never_notified.wait_for(hold, 1ms, [] { return false; }));
  CHECK(monitor.held_by_caller());

  std::stop_source source;
  const std::jthread stopper{[&] {
    const std::scoped_lock only_during_the_wait{monitor};
    source.request_stop();
  }};
  CHECK_FALSE(never_notified.wait(hold, source.get_token(), [] { return false; }));
  CHECK(monitor.held_by_caller());
}

}  // namespace
