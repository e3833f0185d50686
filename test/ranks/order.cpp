// The run-time checks.
#include <algorithm>
#include <array>
#include <climits>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <shared_mutex>
#include <source_location>
#include <string>
#include <vector>

#include <objmon/safepoint.hpp>

#include "fixtures.hpp"
#include "support/child.hpp"
#include "support/states.hpp"

namespace {

using namespace objmon;
using support::lock_and_unlock;

std::string line_above(std::source_location where = std::source_location::current()) {
  const std::string file = where.file_name();
  return file.substr(file.rfind('/') + 1) + ":" + std::to_string(where.line() - 1);
}

bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

TEST_CASE_FIXTURE(three_ranks, "a reused outer proof is reported with both ranks and places") {
  const mutex_locker outer{high};
  const mutex_locker first{low, outer};
  const std::string first_place = line_above();
  const mutex_locker next{middle, outer};
  const std::string next_place = line_above();

  const auto reports = failures.take();
  REQUIRE(reports.size() == 1);
  CHECK(reports[0].cause == failure_cause::rank_violation);
  CHECK(contains(reports[0].message, "locking rank 20 at "));
  CHECK(contains(reports[0].message, next_place + " while holding rank 10"));
  CHECK(reports[0].message.ends_with(first_place));
  CHECK(middle.held_by_caller());
}

TEST_CASE_TEMPLATE("a lock that is remade while held has no place in the order", Lock, at_rank<20>,
                   at_rank<20, queue::priority_inherit>) {
  support::on_another_thread([] {
    three_ranks locks;
    Lock remade;
    const auto leave_stale_hold = [&] {
      remade.lock();
      remade.lock();
      std::construct_at(&remade);
    };
    leave_stale_hold();
    lock_and_unlock(remade);
    leave_stale_hold();
    lock_and_unlock(locks.high);
    {
      const std::lock_guard hold{locks.high};
      leave_stale_hold();
      locks.high.wait_for(no_time);
    }
    CHECK(locks.failures.empty());

    const std::lock_guard hold{remade};
    lock_and_unlock(locks.high);
    CHECK(locks.violated_by(&locks.high));
  });
}

TEST_CASE("nor has one that is freed while held, even with its page") {
  support::on_another_thread([] {
    three_ranks locks;
    void* page = platform::allocate(4096);
    std::construct_at(static_cast<at_rank<20>*>(page))->lock();
    platform::deallocate(page, 4096);
    lock_and_unlock(locks.high);
  });
}

TEST_CASE("a lock that takes the address of one that was held has its own rank") {
  support::on_another_thread([] {
    three_ranks locks;
    alignas(at_rank<10>) std::array<std::byte, sizeof(at_rank<10>)> place{};
    (::new (place.data()) at_rank<10>)->lock();
    auto& heir = *::new (place.data()) at_rank<30>;
    REQUIRE(heir.try_lock());
    lock_and_unlock(locks.middle);
    heir.unlock();
  });
}

TEST_CASE("a lock that never checks forbids no safepoint once it has been remade") {
  support::on_another_thread([] {
    support::failure_log failures;
    const mutator_scope mutator;
    at_rank<1, safepoint_check::never> remade;
    for (int level = 0; level < 20; ++level) {
      remade.lock();
    }
    std::construct_at(&remade);
    safepoint_poll();
    CHECK(failures.empty());
    const std::lock_guard hold{remade};
    safepoint_poll();
    CHECK(failures.take_only(failure_cause::forbidden_safepoint));
  });
}

TEST_CASE("the default handler aborts at the first wrong order") {
  const auto child = support::in_child_process([] {
    at_rank<-1> low;
    at_rank<7> high;
    low.lock();
    high.lock();
  });
  CHECK_MESSAGE(child.aborted_with("locking rank 7 while holding rank -1"), child);
}

TEST_CASE_FIXTURE(three_ranks, "every blocking acquisition is checked") {
  const std::lock_guard outer{middle};
  guarded<int, at_rank<30>> data;
  const void* culprit = &high;
  SUBCASE("a second root") {
    const mutex_locker inner{high, assume_no_locks};
  }
  SUBCASE("a callback") {
    [this](may_lock<30> proof) { const monitor_locker inner{high, proof}; }(assume_no_locks);
  }
  SUBCASE("plain lock") {
    lock_and_unlock(high);
  }
  SUBCASE("std::lock_guard") {
    const std::lock_guard inner{high};
  }
  SUBCASE("try_lock_for") {
    CHECK(std::unique_lock{high, std::chrono::seconds{1}});
  }
  SUBCASE("try_lock_until") {
    CHECK(std::unique_lock{high, std::chrono::steady_clock::now()});
  }
  SUBCASE("gc_mutex_locker") {
    const gc_mutex_locker inner{high};
  }
  SUBCASE("multi_locker") {
    const multi_locker inner{low, high};
  }
  SUBCASE("guarded data") {
    *data.lock() = 1;
    culprit = &data;
  }
  CHECK(violated_by(culprit));
}

TEST_CASE_FIXTURE(three_ranks, "equal ranks are out of order, and no number is special") {
  at_rank<INT_MAX> top;
  at_rank<0> zero;
  at_rank<0> other_zero;
  at_rank<INT_MIN> bottom;
  const mutex_locker first{top};
  const mutex_locker next{zero, first};
  {
    const mutex_locker last{bottom, next};
  }
  CHECK(failures.empty());
  lock_and_unlock(other_zero);
  CHECK(violated_by(&other_zero));
}

TEST_CASE_FIXTURE(three_ranks, "unranked monitors and other threads' holds take no part") {
  object_monitor unranked;
  const support::held_elsewhere other{low};
  const mutex_locker outer{unranked};
  const mutex_locker inner{high, outer};
  object_monitor innermost;
  lock_and_unlock(innermost);
  CHECK(unranked.wait_for(no_time) == wait_status::timeout);
}

TEST_CASE_FIXTURE(three_ranks, "try_lock is exempt, and counts as held only if it succeeds") {
  low.lock();
  REQUIRE(high.try_lock());
  low.unlock();
  CHECK(failures.empty());
  at_rank<30> equal;
  lock_and_unlock(equal);
  CHECK(violated_by(&equal));
  high.unlock();

  const support::held_elsewhere other{low};
  CHECK_FALSE(low.try_lock());
  CHECK_FALSE(low.try_lock_for(no_time));
  lock_and_unlock(high);
}

TEST_CASE_TEMPLATE("re-entry is exempt, and a hold lasts until its last level", Lock,
                   at_rank<20, bias::none>, at_rank<20, bias::earned<1>>,
                   ranked<std::recursive_mutex, 20>) {
  three_ranks locks;
  Lock lock;
  lock_and_unlock(lock);
  lock.lock();
  {
    const mutex_locker below{locks.low};
    const mutex_locker again{lock};
  }
  lock_and_unlock(lock);
  CHECK(locks.failures.empty());
  lock_and_unlock(locks.high);
  CHECK(locks.violated_by(&locks.high));
  lock.unlock();
  lock_and_unlock(locks.high);
}

TEST_CASE_FIXTURE(three_ranks, "an unlock by a non-owner changes nobody's list") {
  const mutex_locker hold{low};
  CHECK_FALSE(support::on_another_thread([this] {
    lock_and_unlock(high);
    return low.try_unlock();
  }));
  lock_and_unlock(high);
  CHECK(violated_by(&high));
}

TEST_CASE_FIXTURE(three_ranks, "waiting is allowed only on the lowest lock held") {
  condition changed;
  monitor_locker outer{high};
  monitor_locker inner{low, outer};
  inner.wait_for(no_time);
  changed.wait_for(inner, no_time);
  CHECK(failures.empty());

  SUBCASE("on a locker") {
    outer.wait_for(no_time);
  }
  SUBCASE("on the monitor") {
    high.wait_for(interruptible, no_time);
  }
  SUBCASE("on a condition") {
    changed.wait_for(outer, no_time);
  }
  SUBCASE("with nothing to wait for") {
    outer.wait([] { return true; });
  }
  const auto reports = failures.take();
  REQUIRE(reports.size() == 1);
  CHECK(contains(reports[0].message, "waiting on rank 30 taken at "));
  CHECK(contains(reports[0].message, "while holding rank 10"));
}

TEST_CASE_FIXTURE(three_ranks, "a monitor is still listed after a wait") {
  monitor_locker hold{low};
  hold.wait_for(no_time);
  lock_and_unlock(high);
  CHECK(violated_by(&high));
}

TEST_CASE_FIXTURE(three_ranks, "an unlocker lifts the rank, and its relock is checked") {
  const mutex_locker outer{middle};
  {
    const mutex_unlocker release{outer};
    lock_and_unlock(high);
  }
  const mutex_locker inner{low, outer};
  {
    const mutex_unlocker release{outer};
    CHECK(failures.empty());
  }
  CHECK(violated_by(&middle));
}

TEST_CASE_FIXTURE(three_ranks, "a multi_locker may take equals, but not add one or wait on one") {
  at_rank<20> equal;
  {
    const multi_locker both{middle, equal};
    CHECK(failures.empty());
    equal.wait_for(no_time);
    CHECK(violated_by(&equal));
  }
  const mutex_locker one{middle};
  const multi_locker both{middle, equal};
  CHECK(violated_by(&equal));
}

TEST_CASE_FIXTURE(three_ranks, "a verify_mutex_locker is exempt, and counts as held") {
  low.lock();
  const verify_mutex_locker verifying{middle};
  low.unlock();
  CHECK(failures.empty());
  lock_and_unlock(high);
  CHECK(violated_by(&high));
}

TEST_CASE_FIXTURE(three_ranks, "foreign locks are checked, shared or not") {
  ranked<std::shared_timed_mutex, 20> foreign;
  const auto each_way = [&foreign](auto while_held) {
    const std::chrono::seconds length{1};
    const auto when = std::chrono::system_clock::now() + length;
    while_held(mutex_locker{foreign});
    while_held(shared_locker{foreign});
    while_held(std::unique_lock{foreign});
    while_held(std::unique_lock{foreign, length});
    while_held(std::unique_lock{foreign, when});
    while_held(std::shared_lock{foreign});
    while_held(std::shared_lock{foreign, length});
    while_held(std::shared_lock{foreign, when});
  };
  each_way([this](const auto& /*hold*/) {
    lock_and_unlock(high);
    CHECK(violated_by(&high));
  });
  const mutex_locker below{low};
  each_way([&](const auto& /*hold*/) { CHECK(violated_by(&foreign)); });
  CHECK(std::unique_lock{foreign, std::try_to_lock});
  CHECK(std::shared_lock{foreign, std::try_to_lock});
}

TEST_CASE("a foreign lock that is about to deadlock on its holder is reported") {
  const auto child = support::in_child_process([] {
    ranked<std::mutex, 1> foreign;
    foreign.lock();
    foreign.lock();
  });
  CHECK_MESSAGE(child.aborted_with("re-entry"), child);
}

TEST_CASE_FIXTURE(three_ranks, "a handler may take ranked locks of its own") {
  static at_rank<99> log_lock;
  static int reports = 0;
  const failure_handler previous = set_failure_handler([](const failure& /*what*/) {
    const mutex_locker hold{log_lock};
    ++reports;
  });
  const mutex_locker outer{low};
  lock_and_unlock(high);
  lock_and_unlock(middle);
  set_failure_handler(previous);
  CHECK(reports == 2);
}

TEST_CASE_FIXTURE(three_ranks, "a thread inherits no rank from one that exited") {
  struct no_lock {
    void lock() {}
    void unlock() {}
  };
  std::deque<ranked<no_lock, 1>> leaked;
  std::map<const void*, int> uses;
  for (bool reused = false; !reused;) {
    reused = support::on_another_thread([&] {
      lock_and_unlock(high);
      leaked.emplace_back().lock();
      return ++uses[&detail::current_context()] > 1;
    });
  }
}

TEST_CASE("the list of holds agrees with a plain map under random use") {
  std::vector<detail::lock_word> words(300);
  std::map<const detail::lock_word*, std::int64_t> model;
  static detail::held_ranks held;  // Its pages are never freed.
  std::mt19937 random{3};
  int disagreements = 0;
  for (int step = 0; step < 20'000; ++step) {
    // Now and then it starts again with falling ranks, which fill the stack before the heap.
    if (step % 1000 == 0) {
      held.clear();
      model.clear();
    }
    const detail::lock_word& word = words[random() % words.size()];
    const bool listed = model.erase(&word) != 0;
    disagreements += (held.find(word) != nullptr) == listed ? 0 : 1;
    if (listed) {
      held.remove(word);
    } else {
      model[&word] = step % 1000 < 30 ? -step % 1000 : static_cast<int>(random() % 200) - 100;
      REQUIRE(held.add({&word, model[&word], {}}));
    }
    std::int64_t lowest = INT64_MAX;
    for (const auto& [each, rank] : model) {
      lowest = std::min(lowest, rank);
    }
    disagreements += held.lowest().rank == lowest ? 0 : 1;
  }
  CHECK(disagreements == 0);
}

TEST_CASE_FIXTURE(three_ranks, "100,000 ranked holds are released in any order") {
  std::vector<at_rank<15>> many(100'000);
  std::vector<at_rank<15>*> held;
  for (auto& each : many) {
    if (each.try_lock()) {
      held.push_back(&each);
    }
  }
  REQUIRE(held.size() == many.size());
  std::shuffle(held.begin(), held.end(), std::mt19937{5});
  for (; held.size() > 1; held.pop_back()) {
    lock_and_unlock(low);
    held.back()->unlock();
  }
  lock_and_unlock(middle);
  CHECK(violated_by(&middle));
  held.back()->unlock();
  lock_and_unlock(middle);
}

TEST_CASE_FIXTURE(three_ranks, "a mutator must not check for a safepoint under a never monitor") {
  basic_object_monitor<safepoint_check::never> never;
  object_monitor plain;
  condition changed;
  const auto forbidden = [&] {
    return failures.take_only(failure_cause::forbidden_safepoint, &plain);
  };
  never.lock();
  lock_and_unlock(plain);  // Not yet a mutator.
  never.unlock();

  const mutator_scope mutator;
  const std::lock_guard outer{never};
  {
    monitor_locker unchecked{plain, no_safepoint_check};
    const mutex_locker again{plain};
    unchecked.wait_for(no_time);
    changed.wait_for(unchecked, no_time);
    CHECK(failures.empty());
    plain.wait_for(no_time);
    CHECK(forbidden());
  }
  CHECK(std::unique_lock{plain, std::try_to_lock});
  never.wait_for(no_time);
  CHECK(failures.empty());

  monitor_locker checked{plain};
  CHECK(forbidden());
  checked.wait_for(no_time);
  CHECK(forbidden());
  changed.wait_for(checked, no_time);
  CHECK(forbidden());
}

TEST_CASE_FIXTURE(three_ranks, "holds of never monitors are counted through every way of leaving") {
  basic_object_monitor<safepoint_check::never> never;
  const mutator_scope mutator;
  const auto may_stop = [this] {
    safepoint_poll();
    return failures.take().empty();
  };
  {
    monitor_locker hold{never, no_safepoint_check};
    REQUIRE(never.try_lock());
    REQUIRE(never.try_lock_for(no_time));
    hold.wait_for(no_time);
    CHECK_FALSE(may_stop());
    {
      const mutex_unlocker_ex release{hold, no_safepoint_check};
      CHECK(may_stop());
    }
    never.unlock();
    CHECK(never.try_unlock());
    CHECK_FALSE(may_stop());
  }
  CHECK(may_stop());
  CHECK_FALSE(never.try_unlock());
  never.unlock();
  CHECK(failures.take_only(failure_cause::unlock_by_non_owner));
  CHECK(may_stop());
}

}  // namespace
