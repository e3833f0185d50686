// The default spin policy's decisions, step by step on a clock of the test's own.
#include <cstdint>
#include <vector>

#include "behaviour/common.hpp"
#include "support/spins.hpp"

namespace behaviour {
namespace {

using adaptive_bench = spin_bench<spin::adaptive>;

/// How long the thread stays away from the lock after such a run.
nanoseconds turn_after(adaptive_bench& bench, nanoseconds length, std::uint32_t locks) {
  bench.work(length, locks);
  const spin_trace trace = bench.succeed_after(1);
  return trace.pauses.empty() ? 0 : trace.pauses.front();
}

/// A thread whose last spin has only just ended.
adaptive_bench after_a_spin(spin_phase phase, std::uint32_t crowd = 0) {
  adaptive_bench bench;
  bench.phase = phase;
  bench.crowd = crowd;
  bench.succeed_after(1);
  return bench;
}

/// A spin that never gets the lock, after a run of little but locking. The lock has the first owner
/// as it begins, and the second after its first step. Zero is nobody.
spin_trace spin_behind(adaptive_bench& bench, detail::context_id first, detail::context_id then) {
  static object_monitor watched;
  bench.watch(watched);
  bench.work(20 * microsecond, 4000);
  return bench.run(adaptive_bench::no_end, [=](std::uint32_t steps) {
    const detail::context_id owner = steps == 0 ? first : then;
    reinterpret_cast<detail::lock_word&>(watched).release(
        detail::word_value{owner != 0 ? detail::tag::thin : detail::tag::free, owner});
  });
}

TEST_SUITE_BEGIN("spin::adaptive" * doctest::skip(!spin_state::multiprocessor()) *
                 doctest::description("needs two processors"));

TEST_CASE("it spins at first, always stops, and spins less where that keeps failing") {
  for (const spin_phase phase :
       {spin_phase::entering, spin_phase::succeeding, spin_phase::queued, spin_phase::waiting}) {
    CAPTURE(phase);
    adaptive_bench bench;
    bench.phase = phase;
    const std::uint32_t first = bench.fail().steps;
    CHECK(first != 0);
    std::uint32_t later = 0;
    int stopped = 0;
    for (int round = 0; round < 100; ++round) {
      const spin_trace trace = bench.fail();
      later += trace.steps;
      stopped += trace.stopped ? 1 : 0;
    }
    CHECK(stopped == 100);
    CHECK(later < 100 * first);
  }
}

TEST_CASE("two threads that do little but lock double each other's turns, up to 32 us") {
  adaptive_bench one = after_a_spin(spin_phase::entering);
  adaptive_bench other = after_a_spin(spin_phase::entering);
  std::vector<nanoseconds> turns;
  nanoseconds turn = 500;
  for (int round = 0; round < 4; ++round) {
    for (adaptive_bench* bench : {&one, &other}) {
      turn = turn_after(*bench, turn, static_cast<std::uint32_t>(turn / 5));
      turns.push_back(turn / microsecond);
    }
  }
  CHECK(turns == std::vector<nanoseconds>{1, 2, 4, 8, 16, 32, 32, 32});
}

TEST_CASE("a stray short run halves the turn, and work between locks ends it") {
  adaptive_bench bench = after_a_spin(spin_phase::entering);
  CHECK(turn_after(bench, 20 * microsecond, 4000) == 32 * microsecond);
  CHECK(turn_after(bench, 100, 1) == 16 * microsecond);
  CHECK(turn_after(bench, 10 * microsecond, 20) == 0);
}

TEST_CASE("a thread polls after the owner's turn, unless a third has taken the lock meanwhile") {
  const auto steps_behind = [](detail::context_id first, detail::context_id then) {
    adaptive_bench bench = after_a_spin(spin_phase::entering);
    return spin_behind(bench, first, then).steps;
  };
  CHECK(steps_behind(1, 1) > 10);
  CHECK(steps_behind(0, 1) > 10);
  CHECK(steps_behind(1, 0) > 10);
  CHECK(steps_behind(1, 2) == 1);
}

TEST_CASE("a thread that has seen a crowd gives way 16 times, and that counts as no failure") {
  adaptive_bench bench = after_a_spin(spin_phase::entering);
  int given_way = spin_behind(bench, 1, 2).steps == 1 ? 1 : 0;
  spin_trace trace;
  while (given_way < 100 && (trace = spin_behind(bench, 1, 1)).steps == 1) {
    ++given_way;
  }
  CHECK(given_way == 16);
  CHECK(trace.steps > 10);
}

TEST_CASE("only in a crowd does a successor leave the owner a turn, and then it polls") {
  for (const bool is_crowd : {false, true}) {
    CAPTURE(is_crowd);
    adaptive_bench bench = after_a_spin(spin_phase::entering);
    spin_behind(bench, 1, is_crowd ? 2 : 1);
    bench.phase = spin_phase::succeeding;
    const spin_trace trace = bench.fail();
    REQUIRE(trace.pauses.size() > 10);
    CHECK((trace.pauses.front() == 32 * microsecond) == is_crowd);
  }
}

TEST_CASE("a visitor is known by its pace, and may lock in a short burst after a rest") {
  nanoseconds rest = 0;
  const auto is_visitor = [&rest](nanoseconds length, std::uint32_t locks) {
    return spin::adaptive::is_visitor({length, locks}, rest);
  };
  CHECK_FALSE(is_visitor(4 * millisecond, 10'000));  // It has only been preempted.
  CHECK(is_visitor(200 * microsecond, 1));
  CHECK(is_visitor(second, 100));
  int burst = 0;
  while (burst < 100 && is_visitor(0, 0)) {
    ++burst;
  }
  CHECK(burst == 7);
}

TEST_CASE("a thread that seldom contends asks at once, and outlasts a hold of 50 us") {
  adaptive_bench bench = after_a_spin(spin_phase::entering);
  bench.work(millisecond, 1);
  const spin_trace trace = bench.fail();
  CHECK(trace.first_to_ask == 1);
  CHECK(trace.length > 50 * microsecond);
  CHECK(trace.yields == 0);
}

TEST_CASE("a thread that often contends asks late, and soon gives up") {
  adaptive_bench bench = after_a_spin(spin_phase::entering);
  bench.work(5 * microsecond, 1);
  const spin_trace trace = bench.fail();
  CHECK(trace.first_to_ask > 10);
  CHECK(trace.length < 11 * microsecond);
  CHECK(trace.yields == 0);
}

TEST_CASE("a waiter yields only in a crowd, when it waits often and has a time slice to spare") {
  adaptive_bench bench = after_a_spin(spin_phase::waiting, 3);
  SUBCASE("all hold") {
    CHECK(bench.fail().yields != 0);
  }
  SUBCASE("alone") {
    bench.crowd = 0;
    CHECK(bench.fail().yields == 0);
  }
  SUBCASE("seldom") {
    bench.work(millisecond, 1);
    CHECK(bench.fail().yields == 0);
  }
  SUBCASE("near a deadline") {
    bench.time_left = millisecond;
    CHECK(bench.fail().yields == 0);
  }
}

TEST_CASE("a yield that loses a time slice is the last for many waits") {
  adaptive_bench bench = after_a_spin(spin_phase::waiting, 3);
  bench.yield_takes = 800 * microsecond;
  std::uint32_t yields = 0;
  for (int round = 0; round < 1000; ++round) {
    yields += bench.fail().yields;
  }
  CHECK(yields == 2);
}

TEST_CASE("in a large crowd a waiter pauses only after a yield has found the core spare") {
  adaptive_bench bench = after_a_spin(spin_phase::waiting, 100);
  CHECK(bench.succeed_after(1).pauses.empty());
  CHECK(bench.succeed_after(2).pauses.size() == 1);
  bench.yield_takes = 50 * microsecond;
  CHECK(bench.succeed_after(2).pauses.empty());
}

TEST_CASE("a waiter whose last sleep was long for its crowd does not spin") {
  adaptive_bench bench = after_a_spin(spin_phase::waiting, 1);
  bench.sleep(50 * microsecond);
  CHECK(bench.succeed_after(1).steps == 1);
  bench.sleep(millisecond);
  CHECK(bench.succeed_after(1).steps == 0);
  bench.crowd = 1000;
  bench.sleep(millisecond);
  CHECK(bench.succeed_after(1).steps == 1);
}

TEST_SUITE_END();

}  // namespace
}  // namespace behaviour
