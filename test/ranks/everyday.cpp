// Unlocking early, waiting with a bare monitor, and guarded values in the place of their locks.
#include <array>
#include <cstddef>
#include <mutex>
#include <string>
#include <type_traits>
#include <utility>

#include <objmon/diagnostics/monitor_name.hpp>
#include <objmon/diagnostics/snapshot.hpp>

#include "fixtures.hpp"
#include "support/states.hpp"

namespace {

using namespace objmon;
using support::is_free_for_others;

static_assert(single_locker<releasable_locker<mutex>> &&
              !single_locker<multi_locker<mutex, mutex>>);

TEST_CASE_TEMPLATE("a releasable_locker unlocks once, early or at the end", Lock, at_rank<1>, mutex,
                   ranked<std::mutex, 1>) {
  const support::failure_log failures;
  Lock lock;
  {
    const releasable_locker hold{lock};
    CHECK(hold.owns_lock());
    CHECK(lock.held_by_caller());
  }
  CHECK_FALSE(lock.held_by_caller());
  {
    releasable_locker hold{lock, no_safepoint_check, assume_no_locks};
    hold.unlock();
    CHECK_FALSE(hold.owns_lock());
    CHECK_FALSE(lock.held_by_caller());
  }
  CHECK(failures.empty());
}

TEST_CASE_FIXTURE(three_ranks, "a second early unlock does not take an outer locker's level") {
  const mutex_locker outer{high};
  releasable_locker inner{high};
  inner.unlock();
  inner.unlock();
  CHECK(failures.take_only(failure_cause::unlock_by_non_owner, &high));
  CHECK(high.held_by_caller());
}

TEST_CASE_FIXTURE(three_ranks, "after an early unlock, waits and notifications are reported") {
  condition changed;
  releasable_locker hold{high};
  CHECK(hold.wait_for(no_time) == wait_status::timeout);
  hold.unlock();
  hold.notify_one();
  CHECK(failures.take_only(failure_cause::notify_by_non_owner, &high));
  hold.wait();
  CHECK(failures.take_only(failure_cause::wait_by_non_owner, &high));
  changed.wait(hold);
  CHECK(failures.take_only(failure_cause::wait_by_non_owner, &high));
}

TEST_CASE_FIXTURE(three_ranks, "early unlocks go hand over hand, and free their ranks") {
  releasable_locker first{high};
  releasable_locker second{middle, first};
  first.unlock();
  CHECK(is_free_for_others(high));
  releasable_locker third{low, second};
  second.unlock();
  third.unlock();
  const mutex_locker again{high};
}

TEST_CASE_FIXTURE(three_ranks, "a condition waits with a bare monitor") {
  vm_mutex<ranks::special> lock;
  condition changed;
  bool open = false;
  const auto waiter = support::start_waiter(lock, [&] {
    const std::lock_guard hold{lock};
    changed.wait(lock, [&open] { return open; });
    CHECK(changed.wait_for(lock, no_time) == wait_status::timeout);
    CHECK(lock.held_by_caller());
  });
  changed.wait(lock);
  CHECK(failures.take_only(failure_cause::wait_by_non_owner, &lock));
  const std::lock_guard hold{lock};
  open = true;
  changed.notify_one();
}

TEST_CASE_FIXTURE(three_ranks, "a multi_locker binds the data of its guarded values") {
  guarded<int, at_rank<15>> count{1};
  guarded<std::string, ranked<std::mutex, 25>> text{"a"};
  const guarded<int> limit{7};
  {
    const multi_locker all{count, high, text, limit, assume_no_locks};
    const auto& [its_count, its_text, its_limit] = all;
    static_assert(std::is_same_v<decltype(its_limit), const int&>);
    its_count += its_limit;
    its_text += "b";
    CHECK(&all.get<1>() == &its_text);
    const mutex_locker below{low, all};
    const mutex_locker not_below{middle};
    CHECK(violated_by(&middle));
  }
  CHECK(*count.lock() == 8);
  CHECK(*text.lock() == "ab");
}

TEST_CASE_FIXTURE(three_ranks, "transfers between guarded values neither deadlock nor lose") {
  std::array<guarded<int, at_rank<5, recursion::forbidden>>, 2> accounts;
  support::on_threads(4, [&accounts](int thread) {
    for (std::size_t round = 0; round < 4000; ++round) {
      const std::size_t payer = round + static_cast<std::size_t>(thread);
      auto [from, to] = multi_locker{accounts[payer % 2], accounts[round / 2 % 2]};
      --from;
      to += 2;
    }
  });
  const auto [one, two] = multi_locker{accounts[0], accounts[1]};
  CHECK(one + two == 4 * 4000);
}

TEST_CASE("a guarded value can be named") {
  guarded<int> tickets;
  const monitor_name name{tickets, "the tickets"};
  const void* monitor = tickets.lock().mutex();
  CHECK(take_snapshot().monitors.at(monitor).name == "the tickets");
}

}  // namespace
