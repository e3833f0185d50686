// The lockers of shared mode.
#include <shared_mutex>
#include <type_traits>

#include "fixtures.hpp"
#include "support/states.hpp"

namespace {

using namespace objmon;
using support::is_free_for_others;

using ranked_table = at_rank<25, sharing::allowed>;

static_assert(!single_locker<shared_locker<shared_mutex>> &&
              !single_locker<upgrade_locker<shared_mutex>>);
static_assert(!shared_lockable<object_monitor> && !upgrade_lockable<ranked<std::shared_mutex, 1>>);
static_assert(sizeof(shared_locker<shared_mutex>) == sizeof(void*));

template <class Lock>
bool others_can_read(Lock& lock) {
  return support::on_another_thread(
      [&] { return std::shared_lock{lock, std::try_to_lock}.owns_lock(); });
}

TEST_CASE_FIXTURE(three_ranks, "a shared_locker of a monitor admits readers and no writer") {
  ranked_table table;
  {
    const mutex_locker outer{high};
    const shared_locker reader{table, no_safepoint_check, outer};
    const mutex_locker_ex inner{middle, no_safepoint_check, reader};
    CHECK(others_can_read(table));
    CHECK_FALSE(is_free_for_others(table));
  }
  CHECK(is_free_for_others(table));
}

TEST_CASE_FIXTURE(three_ranks, "readers and upgraders obey the order, and count as held") {
  ranked_table table;
  {
    const mutex_locker outer{low};
    (void)shared_locker(table);
    CHECK(violated_by(&table));
    (void)upgrade_locker(table);
    CHECK(violated_by(&table));
  }
  {
    const shared_locker reader{table};
    (void)mutex_locker(high);
    CHECK(violated_by(&high));
  }
  const upgrade_locker upgrader{table};
  (void)mutex_locker(high);
  CHECK(violated_by(&high));
}

TEST_CASE_FIXTURE(three_ranks, "a reader waits on the monitor and on a condition") {
  ranked_table table;
  condition changed;
  int stage = 0;
  const auto reader = support::start_waiter(table, [&] {
    shared_locker hold{table};
    hold.wait([&stage] { return stage == 1; });
    changed.wait(hold, [&stage] { return stage == 2; });
    CHECK(table.is_read_by_caller());
    CHECK_FALSE(table.held_by_caller());
  });
  {
    const monitor_locker writer{table};
    stage = 1;
    writer.notify_one();
  }
  support::await_waiters(table, 1);
  const mutex_locker writer{table};
  stage = 2;
  changed.notify_one();
}

TEST_CASE_FIXTURE(three_ranks, "an upgrade_locker goes up and down, and unlocks from either") {
  ranked_table table;
  {
    upgrade_locker hold{table};
    CHECK(others_can_read(table));
    CHECK_FALSE(is_free_for_others(table));
    hold.upgrade();
    CHECK_FALSE(others_can_read(table));
    CHECK(hold.wait_for(no_time) == wait_status::timeout);
    hold.notify_all();
    hold.downgrade();
    CHECK(others_can_read(table));
    hold.downgrade();
    CHECK(failures.take_only(failure_cause::unlock_by_non_owner, &table));
  }
  CHECK(is_free_for_others(table));
  {
    upgrade_locker hold{table, no_safepoint_check, assume_no_locks};
    hold.upgrade();
  }
  CHECK(is_free_for_others(table));
  const mutex_locker no_rank_is_left{high};
}

TEST_CASE_FIXTURE(three_ranks, "an upgrade under a lower rank is reported") {
  ranked_table table;
  upgrade_locker hold{table};
  const mutex_locker inner{low, hold};
  hold.upgrade();
  CHECK(violated_by(&table));
}

TEST_CASE("no writer comes between an upgrader's read and its write") {
  shared_mutex table;
  int count = 0;
  support::on_threads(4, [&](int thread) {
    for (int round = 0; round < 2000; ++round) {
      if (thread == 0) {
        const mutex_locker hold{table};
        ++count;
      } else {
        upgrade_locker hold{table};
        const int seen = count;
        hold.upgrade();
        count = seen + 1;
      }
    }
  });
  CHECK(count == 4 * 2000);
}

TEST_CASE_TEMPLATE("guarded data is shared as const", Lock, ranked_table,
                   ranked<std::shared_mutex, 25>) {
  guarded<int, Lock> data{7};
  at_rank<10> lower;
  {
    const auto reader = data.lock_shared(assume_no_locks);
    static_assert(std::is_same_v<decltype(*reader), const int&>);
    const mutex_locker inner{lower, reader};
    CHECK(support::on_another_thread([&data] { return *data.lock_shared(); }) == *reader);
  }
  CHECK(++*data.lock() == 8);
}

}  // namespace
