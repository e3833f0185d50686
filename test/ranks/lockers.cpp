// What each locker does at run time.
#include <array>
#include <atomic>
#include <mutex>
#include <shared_mutex>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <objmon/safepoint.hpp>

#include "fixtures.hpp"
#include "support/states.hpp"

namespace {

using namespace objmon;
using support::is_free_for_others;

static_assert(sizeof(at_rank<1>) == 4 && sizeof(vm_monitor<ranks::tty>) == 4);
static_assert(sizeof(java_monitor) == 8 && sizeof(guarded<int>) == 8);
static_assert(std::is_empty_v<may_lock<1>> && std::is_trivially_copyable_v<may_lock<1>>);
static_assert(!std::is_default_constructible_v<may_lock<1>>);
static_assert(sizeof(monitor_locker<at_rank<1>, may_lock<1>>) == sizeof(void*));
static_assert(!std::is_move_constructible_v<mutex_locker<mutex>> &&
              !std::is_move_constructible_v<multi_locker<mutex, mutex>> &&
              !std::is_move_constructible_v<mutex_unlocker<mutex_locker<mutex>>> &&
              !std::is_move_constructible_v<guarded_locker<int, mutex>>);
static_assert(!shared_lockable<ranked<std::mutex, 1>>);

/// A foreign lock that writes down what happens to it.
class diarist {
 public:
  diarist(std::string& diary, char name) : diary_{diary}, name_{name} {}

  void lock() {
    if (name_ == '!') {
      throw std::runtime_error{"cannot lock"};
    }
    diary_ += {'+', name_};
  }
  void unlock() { diary_ += {'-', name_}; }

 private:
  std::string& diary_;
  char name_;
};

TEST_CASE_FIXTURE(three_ranks, "a locker holds for its scope, also when that throws") {
  const auto throws_under_locks = [this] {
    const mutex_locker outer{high};
    const mutex_locker_ex inner{&low, no_safepoint_check, outer};
    CHECK_FALSE(is_free_for_others(high));
    CHECK_FALSE(is_free_for_others(low));
    throw std::runtime_error{"leaving"};
  };
  CHECK_THROWS_AS(throws_under_locks(), std::runtime_error);
  CHECK(is_free_for_others(high));
  CHECK(is_free_for_others(low));
}

TEST_CASE_FIXTURE(three_ranks, "with null, lockers and unlockers do nothing") {
  at_rank<30>* const none = nullptr;
  const mutex_locker below{low};
  const mutex_locker_ex skipped{none};
  const mutex_unlocker_ex release{skipped};
  monitor_locker waiter{none, no_safepoint_check};
  CHECK(waiter.mutex() == nullptr);
  waiter.notify_one();
  waiter.notify_all();
  waiter.wait();
  CHECK(waiter.wait_for(std::chrono::hours{1}) == wait_status::timeout);
  CHECK(waiter.wait_for(std::chrono::hours{1}, [] { return true; }));
  waiter.await([] { return false; });
  CHECK(waiter.await_for(std::chrono::hours{1}, [] { return true; }));
  CHECK_FALSE(
      waiter.await_until(std::chrono::steady_clock::time_point::max(), [] { return false; }));
}

TEST_CASE_TEMPLATE("an unlocker releases every level and restores them", Lock,
                   at_rank<1, bias::none>, at_rank<1, bias::earned<1>>, at_rank<1, queue::fifo>,
                   ranked<std::recursive_mutex, 1>) {
  Lock lock;
  support::lock_and_unlock(lock);
  lock.lock();
  lock.lock();
  {
    const mutex_locker hold{lock};
    const mutex_unlocker release{hold};
    CHECK_FALSE(lock.held_by_caller());
    support::on_another_thread([&lock] { support::lock_and_unlock(lock); });
  }
  lock.unlock();
  CHECK(lock.held_by_caller());
  lock.unlock();
  CHECK_FALSE(lock.held_by_caller());
}

TEST_CASE_FIXTURE(three_ranks, "a second unlocker of the same locker is refused") {
  const mutex_locker hold{high};
  const mutex_unlocker release{hold};
  {
    const mutex_unlocker again{hold};
  }
  CHECK(failures.take_only(failure_cause::unlock_by_non_owner, &high));
  CHECK_FALSE(high.held_by_caller());
}

TEST_CASE_FIXTURE(three_ranks, "a multi_locker goes by rank, then address, and takes each once") {
  std::string diary;
  ranked<diarist, 9> top{diary, 't'};
  std::array pair{ranked<diarist, 5>{diary, 'a'}, ranked<diarist, 5>{diary, 'b'}};
  {
    const multi_locker all{pair[1], pair[0], top, pair[1], assume_no_locks};
  }
  CHECK(diary == "+t+a+b-b-a-t");
}

TEST_CASE_FIXTURE(three_ranks, "a multi_locker of two keeps the same order") {
  std::string diary;
  ranked<diarist, 9> top{diary, 't'};
  std::array pair{ranked<diarist, 5>{diary, 'a'}, ranked<diarist, 5>{diary, 'b'}};
  const auto taking = [&diary](auto& one, auto& two) {
    diary.clear();
    (void)multi_locker(one, two);
    return diary;
  };
  CHECK(taking(pair[0], pair[1]) == "+a+b-b-a");
  CHECK(taking(pair[1], pair[0]) == "+a+b-b-a");
  CHECK(taking(pair[1], pair[1]) == "+b-b");
  CHECK(taking(top, pair[0]) == "+t+a-a-t");
  CHECK(taking(pair[0], top) == "+t+a-a-t");
}

TEST_CASE_FIXTURE(three_ranks, "a multi_locker takes unranked locks last") {
  object_monitor unranked;
  at_rank<-5> negative;
  support::held_elsewhere other{unranked};
  const auto taker =
      support::start_entrant(unranked, [&] { const multi_locker both{unranked, negative}; });
  CHECK_FALSE(is_free_for_others(negative));
  other.release();
}

TEST_CASE_FIXTURE(three_ranks, "a multi_locker lets go when a foreign lock throws") {
  std::string diary;
  ranked<diarist, 5> broken{diary, '!'};
  CHECK_THROWS_AS((void)multi_locker(broken, low), std::runtime_error);
  CHECK(is_free_for_others(low));
  CHECK_THROWS_AS((void)multi_locker(broken, low, high), std::runtime_error);
  CHECK(is_free_for_others(low));
  support::lock_and_unlock(high);
}

TEST_CASE_FIXTURE(three_ranks, "transfers in opposite directions neither deadlock nor lose") {
  struct account {
    at_rank<5, recursion::forbidden> lock;
    int balance = 0;
  };
  std::array<account, 3> accounts;
  support::on_threads(4, [&accounts](int thread) {
    for (std::size_t round = 0; round < 9000; ++round) {
      account& one = accounts[round % 3];
      account& two = accounts[round / 3 % 3];
      account& from = thread % 2 == 0 ? one : two;
      account& to = thread % 2 == 0 ? two : one;
      const multi_locker both{from.lock, to.lock};
      --from.balance;
      to.balance += 2;
    }
  });
  CHECK(accounts[0].balance + accounts[1].balance + accounts[2].balance == 4 * 9000);
}

TEST_CASE_FIXTURE(three_ranks,
                  "a gc_mutex_locker skips only for the thread that stopped the world") {
  const auto locks = [this] {
    const gc_mutex_locker hold{high};
    return high.held_by_caller();
  };
  CHECK(locks());
  {
    const stop_the_world stop;
    CHECK_FALSE(locks());
    CHECK(support::on_another_thread(locks));
  }
  CHECK(locks());
}

TEST_CASE_FIXTURE(three_ranks, "a verify_mutex_locker re-enters a mutex that forbids it") {
  vm_mutex<ranks::safepoint> lock;
  {
    const verify_mutex_locker outer{lock};
    {
      const verify_mutex_locker inner{lock};
    }
    CHECK(lock.held_by_caller());
  }
  CHECK_FALSE(lock.held_by_caller());
}

TEST_CASE_FIXTURE(three_ranks, "shared lockers admit each other and keep a writer out") {
  ranked<std::shared_mutex, 20> table;
  const shared_locker reader{table};
  CHECK(support::on_another_thread(
      [&] { return std::shared_lock{table, std::try_to_lock}.owns_lock(); }));
  CHECK_FALSE(support::on_another_thread([&] { return table.try_lock(); }));
}

TEST_CASE_FIXTURE(three_ranks, "assert_held and a foreign unlock refuse a non-owner") {
  ranked<std::mutex, 1> foreign;
  {
    const multi_locker both{high, foreign};
    high.assert_held();
    foreign.assert_held();
    CHECK(failures.empty());
  }
  high.assert_held();
  CHECK(failures.take_only(failure_cause::runtime_misuse, &high));
  foreign.unlock();
  CHECK(failures.take_only(failure_cause::unlock_by_non_owner, &foreign));
}

TEST_CASE_FIXTURE(three_ranks, "guarded data is reached, awaited and proved through its locker") {
  guarded<std::vector<int>, at_rank<20>> inbox{2U, 7};
  static_assert(std::is_same_v<decltype(*std::as_const(inbox).lock()), const std::vector<int>&>);
  CHECK(*std::as_const(inbox).lock(no_safepoint_check, assume_no_locks) == std::vector{7, 7});

  std::jthread sender;
  auto numbers = inbox.lock();
  sender = std::jthread{[&inbox] {
    auto theirs = inbox.lock();
    theirs->push_back(8);
    theirs.notify_one();
  }};
  numbers.wait([&numbers] { return numbers->size() == 3; });
  const mutex_locker inner{low, numbers};
  CHECK(numbers->back() == 8);
}

/// Runs `block` as a context whose safepoint hooks only note that they were called.
template <class Block>
bool checks_for_safepoints(Block block) {
  static std::atomic<bool> called;
  static constexpr detail::safepoint_hooks noting{[](detail::context&) noexcept { called = true; },
                                                  [](detail::context&) noexcept { return true; },
                                                  [](detail::context&) noexcept {}};
  called = false;
  detail::attached_context().runtime.hooks = &noting;
  block();
  detail::current_context().runtime.hooks = nullptr;
  return called;
}

/// The same, for an acquisition that is made to queue.
template <class Monitor, class Acquire>
bool checks_when_queued(Monitor& monitor, Acquire acquire) {
  bool checked = false;
  std::atomic<detail::context*> theirs{nullptr};
  monitor.lock();
  auto entrant = support::start_entrant(monitor, [&] {
    theirs = &detail::attached_context();
    checked = checks_for_safepoints(acquire);
  });
  // An entrant that is chosen as soon as it has queued never blocks.
  support::poll_until([&] { return theirs.load()->parker.is_asleep(); });
  monitor.unlock();
  entrant.join();
  return checked;
}

TEST_CASE_FIXTURE(three_ranks, "a lock blocks in the mode that its locker or its policy gives") {
  vm_monitor<ranks::special> never;
  CHECK(checks_when_queued(high, [&] { const mutex_locker hold{high}; }));
  CHECK(checks_when_queued(high, [&] { const std::lock_guard hold{high}; }));
  CHECK(checks_when_queued(high, [&] { const multi_locker hold{high, low}; }));
  CHECK_FALSE(
      checks_when_queued(high, [&] { const mutex_locker_ex hold{high, no_safepoint_check}; }));
  CHECK_FALSE(
      checks_when_queued(high, [&] { const multi_locker hold{high, low, no_safepoint_check}; }));
  CHECK_FALSE(checks_when_queued(never, [&] { const std::lock_guard hold{never}; }));
  CHECK_FALSE(
      checks_when_queued(never, [&] { const std::unique_lock hold{never, support::patience}; }));
}

TEST_CASE_FIXTURE(three_ranks, "a wait blocks in the mode of its locker") {
  condition changed;
  const auto on_condition = [&changed](auto&& lock) {
    return checks_for_safepoints([&] { changed.wait_for(lock, no_time); });
  };
  const auto on_locker = [](auto&& lock) {
    return checks_for_safepoints([&] { lock.wait_for(no_time); });
  };
  vm_monitor<ranks::special> never;
  CHECK(on_locker(monitor_locker{high}));
  CHECK(on_condition(mutex_locker{high}));
  CHECK(on_condition(std::unique_lock{high}));
  CHECK_FALSE(on_locker(monitor_locker{high, no_safepoint_check}));
  CHECK_FALSE(on_condition(mutex_locker_ex{high, no_safepoint_check}));
  CHECK_FALSE(on_condition(std::unique_lock{never}));

  const auto awaiting = [](auto&& lock) {
    return checks_for_safepoints([&] { lock.await_for(no_time, [] { return false; }); });
  };
  CHECK(awaiting(monitor_locker{high}));
  CHECK_FALSE(awaiting(monitor_locker{high, no_safepoint_check}));

  shared_monitor table;
  CHECK(on_locker(shared_locker{table}));
  CHECK_FALSE(on_locker(shared_locker{table, no_safepoint_check}));
}

}  // namespace
