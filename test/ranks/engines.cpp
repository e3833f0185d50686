// What engines need of ranks: arrays of locks, wrappers that try first, and several worlds.
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>
#include <mutex>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include <objmon/diagnostics/monitor_name.hpp>

#include "fixtures.hpp"
#include "support/states.hpp"

namespace engines {
namespace {

using namespace objmon;
using support::lock_and_unlock;

using stripe = basic_object_monitor<rank<20, by_address>>;

TEST_CASE_TEMPLATE("by_address lets one rank nest upward, and only upward", Lock, stripe,
                   ranked<std::mutex, 20, by_address>) {
  three_ranks locks;
  std::array<Lock, 40> stripes;
  const mutex_locker outer{locks.high};
  for (std::size_t index = 0; index < stripes.size(); index += 2) {
    stripes[index].lock();
  }
  lock_and_unlock(locks.low);
  lock_and_unlock(stripes[39]);
  CHECK(locks.failures.empty());
  for (std::size_t index = stripes.size() - 2; index != 0; index -= 2) {
    lock_and_unlock(stripes[index - 1]);
    CHECK(locks.violated_by(&stripes[index - 1]));
    stripes[index].unlock();
  }
  lock_and_unlock(locks.middle);
  CHECK(locks.violated_by(&locks.middle));
  stripes[0].unlock();
}

TEST_CASE_FIXTURE(three_ranks, "by_address works with proofs, and a wait needs the last address") {
  std::array<stripe, 2> stripes;
  monitor_locker first{stripes[0]};
  [&](may_lock<20, by_address> proof) {
    monitor_locker last{stripes[1], proof};
    last.wait_for(no_time);
    CHECK(failures.empty());
    first.wait_for(no_time);
    CHECK(violated_by(stripes.data()));
  }(first);
}

/// Records the order of its calls.
struct recording_lock {
  static inline std::vector<const void*> calls;
  static inline std::size_t throws_after = SIZE_MAX;

  void lock() {
    if (calls.size() == throws_after) {
      throw std::runtime_error{"refused"};
    }
    calls.push_back(this);
  }
  void unlock() { calls.push_back(this); }
};

TEST_CASE_FIXTURE(three_ranks, "a range_locker takes each lock once, upward, and releases down") {
  using lock = ranked<recording_lock, 20>;
  std::vector<const void*>& calls = recording_lock::calls;
  for (const std::size_t count : {0U, 1U, 32U, 1000U}) {
    std::vector<lock> locks(count);
    std::vector<lock*> wanted{nullptr};
    for (lock& each : locks) {
      wanted.insert(wanted.end(), {&each, &each});
    }
    std::shuffle(wanted.begin(), wanted.end(), std::mt19937{1});
    calls.clear();
    {
      const mutex_locker outer{high};
      const range_locker all{wanted, outer};
      wanted.clear();
      const mutex_locker inner{low, all};
      CHECK(all.size() == count);
      CHECK(calls.size() == count);
      CHECK(std::adjacent_find(calls.begin(), calls.end(), std::greater_equal{}) == calls.end());
    }
    CHECK(calls.size() == 2 * count);
    CHECK(std::equal(calls.begin(), calls.end(), calls.rbegin()));
  }

  lock three[3];
  calls.clear();
  recording_lock::throws_after = 2;
  CHECK_THROWS((void)range_locker{three});
  recording_lock::throws_after = SIZE_MAX;
  CHECK(calls.size() == 4);
}

TEST_CASE_FIXTURE(three_ranks, "a range_locker is checked against what was held before") {
  std::vector<std::unique_ptr<at_rank<20>>> owned;
  owned.push_back(std::make_unique<at_rank<20>>());
  const mutex_locker outer{low};
  const range_locker all{owned};
  CHECK(violated_by(owned[0].get()));
  CHECK(owned[0]->held_by_caller());
}

TEST_CASE_FIXTURE(three_ranks, "check_order finds a wrong order with no contention and no lock") {
  ranked<std::mutex, 30> foreign;
  const mutex_locker hold{middle};
  middle.check_order();
  low.check_order();
  CHECK(failures.empty());
  high.check_order();
  CHECK(violated_by(&high));
  foreign.check_order();
  CHECK(violated_by(&foreign));
  CHECK_FALSE(high.held_by_caller());
  CHECK_FALSE(foreign.held_by_caller());
}

TEST_CASE("each world has its own order") {
  three_ranks first;
  at_rank<30> other_high;
  at_rank<20> other_middle;
  const order_scope in_first{&first};
  const mutex_locker hold{first.middle, in_first};
  {
    const order_scope in_other{&other_high};
    lock_and_unlock(other_high);
    const mutex_locker other_hold{other_middle, in_other};
    first.middle.wait_for(no_time);
    CHECK(first.failures.empty());
    lock_and_unlock(other_high);
    CHECK(first.violated_by(&other_high));

    const order_scope back{&first};
    lock_and_unlock(first.high);
    CHECK(first.violated_by(&first.high));
  }
  lock_and_unlock(first.high);
  CHECK(first.violated_by(&first.high));
}

TEST_CASE_FIXTURE(three_ranks, "a hold stays in its world until it is released, from any world") {
  low.lock();
  {
    const order_scope other{this};
    lock_and_unlock(low);
    lock_and_unlock(high);
    assert_no_locks_held();
    CHECK(failures.take_only(failure_cause::runtime_misuse));
    low.unlock();
    middle.lock();
  }
  lock_and_unlock(high);
  CHECK(failures.empty());
  const order_scope other{this};
  lock_and_unlock(high);
  CHECK(violated_by(&high));
  middle.unlock();
}

TEST_CASE_FIXTURE(three_ranks, "a report names the monitors and the thread, on one line") {
  const monitor_name high_name{high, "the \"world\"\n"};
  const monitor_name low_name{low, "audio"};
  const long system_id = support::on_another_thread([this] {
    pthread_setname_np(pthread_self(), "mixer");
    const std::lock_guard outer{low};
    const std::lock_guard inner{high};
    return syscall(SYS_gettid);
  });
  const auto reports = failures.take();
  REQUIRE(reports.size() == 1);
  for (const std::string& part :
       {"\"mixer\" (tid " + std::to_string(system_id) + ") is locking",
        std::string{R"(rank 30 "the \"world\"?" at )"},
        std::string{R"(while holding rank 10 "audio")"}, std::string{"engines.cpp:"}}) {
    CHECK_MESSAGE(reports[0].message.find(part) != std::string::npos, reports[0].message);
  }
}

}  // namespace
}  // namespace engines
