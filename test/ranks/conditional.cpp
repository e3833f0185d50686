// Conditional critical sections, through lockers.
#include <chrono>
#include <memory>
#include <stdexcept>

#include "fixtures.hpp"
#include "support/states.hpp"

namespace {

using namespace objmon;
using support::is_free_for_others;

TEST_CASE_TEMPLATE("lockers with when take turns, and nobody notifies", Monitor, object_monitor,
                   mutex, shared_mutex) {
  constexpr int threads = 4;
  constexpr int rounds = 500;
  Monitor monitor;
  int turn = 0;
  int out_of_turn = 0;
  support::on_threads(threads, [&](int thread) {
    for (int round = 0; round < rounds; ++round) {
      const monitor_locker hold{monitor, when([&] { return turn % threads == thread; })};
      out_of_turn += static_cast<int>(turn++ % threads != thread);
    }
  });
  CHECK(turn == threads * rounds);
  CHECK(out_of_turn == 0);
}

TEST_CASE_FIXTURE(three_ranks, "a locker with when takes the options, and is a proof") {
  const mutex_locker outer{high};
  const monitor_locker hold{middle, when([only_moves = std::make_unique<int>()] { return true; }),
                            no_safepoint_check, outer};
  const mutex_locker_ex inner{low, no_safepoint_check, hold};
  CHECK(middle.held_by_caller());
}

TEST_CASE_FIXTURE(three_ranks, "a locker whose predicate throws unlocks again") {
  const auto throws = []() -> bool { throw std::runtime_error{"no answer"}; };
  CHECK_THROWS_AS((void)monitor_locker(high, when(throws)), std::runtime_error);
  CHECK(is_free_for_others(high));
}

TEST_CASE_FIXTURE(three_ranks, "a nested locker with when shows others what its caller changed") {
  int stage = 0;
  const auto other = support::start_waiter(high, [&] {
    const monitor_locker hold{high, when([&stage] { return stage == 1; })};
    stage = 2;
  });
  const mutex_locker outer{high};
  stage = 1;
  const monitor_locker inner{high, when([&stage] { return stage == 2; })};
  CHECK(stage == 2);
}

TEST_CASE("a locker of guarded data awaits it in each form") {
  guarded<int, mutex> stage;
  const std::jthread answerer{[&stage] {
    auto seen = stage.lock();
    for (int question = 1; question <= 5; question += 2) {
      seen.await([&] { return *seen == question; });
      ++*seen;
    }
  }};
  auto seen = stage.lock();
  const auto is_answered = [&seen] { return *seen % 2 == 0; };
  CHECK_FALSE(seen.await_for(no_time, [] { return false; }));
  CHECK_FALSE(seen.await_until(std::chrono::steady_clock::now(), [] { return false; }));
  ++*seen;
  seen.await(is_answered);
  ++*seen;
  CHECK(seen.await_for(support::patience, is_answered));
  ++*seen;
  CHECK(seen.await_until(std::chrono::steady_clock::now() + support::patience, is_answered));
  CHECK(*seen == 6);
}

}  // namespace
