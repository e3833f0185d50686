// What counters, traces and names make of readers, and of writers that wait for them.
#include <atomic>
#include <string>

#include "diagnostics/dumps.hpp"
#include "shared/common.hpp"

namespace shared_tests {
namespace {

using dump_tests::contains;

struct hold_tally {
  static void on(const lock_event::acquired& /*event*/) noexcept { ++acquired; }
  static void on(const lock_event::releasing& /*event*/) noexcept { ++released; }
  static inline std::atomic<int> acquired{0};
  static inline std::atomic<int> released{0};
};

struct watched_level {
  watched_level() {
    counters::reset();
    hold_tally::acquired = hold_tally::released = 0;
    this_context().set_name("main");
  }

  /// Runs `work` on a thread called "blocked", and `release` once that has gone to sleep.
  template <class Work, class Release>
  void block(Work work, Release release) {
    std::atomic<detail::context*> blocked{nullptr};
    const std::jthread thread = start_entrant(level, [&] {
      this_context().set_name("blocked");
      blocked = &detail::current_context();
      work();
    });
    poll_until([&] { return blocked.load()->parker.seems_asleep(); });
    release();
  }

  void block_a_reader() {
    level.lock();
    block([this] { const std::shared_lock hold{level}; }, [this] { level.unlock(); });
  }

  template <class Write>
  void block_behind_a_reader(path way, Write write) {
    warm_up(level, way);
    level.lock_shared();
    block(write, [this] { level.unlock_shared(); });
  }

  /// The counts, after checking that they are of one stall and under the monitor's name.
  static lock_counts counts_of_one_stall() {
    const std::vector<monitor_counts> ranked = counters::ranking();
    REQUIRE(ranked.size() == 1);
    const lock_counts& counts = ranked[0].counts;
    CHECK(ranked[0].name == "level");
    CHECK(counts.contended_attempts == 1);
    CHECK(counts.parks >= 1);
    CHECK(counts.time_lost > 0);
    CHECK(counts.inflations == 1);
    CHECK(counts.deflations == 1);
    return counts;
  }

  basic_object_monitor<sharing::allowed, observe<counters, trace_recorder, hold_tally>> level;
  monitor_name name{level, "level"};
};

TEST_CASE_FIXTURE(watched_level, "reads that wait for nobody are neither holds nor contention") {
  for (const path way : every_path) {
    warm_up(level, way);
    const std::shared_lock hold{level};
    CHECK(others_can_read(level));
  }
  level.lock_upgrade();
  level.unlock_upgrade();
  CHECK(hold_tally::acquired == 0);
  CHECK(hold_tally::released == 0);
  CHECK(counters::totals().contended_attempts == 0);
}

TEST_CASE_FIXTURE(watched_level, "a name is enough for a dump to tell an upgrader from a writer") {
  level.lock_upgrade();
  CHECK(contains(dump_contexts(), R"(holds "level", as the upgrader)"));
  level.unlock_upgrade();
}

TEST_CASE_FIXTURE(watched_level, "a reader's stall is counted, behind the writer") {
  block_a_reader();
  CHECK(counts_of_one_stall().stalled_by == this_context().id());
  CHECK(hold_tally::acquired == 1);
  CHECK(hold_tally::released == 1);
}

TEST_CASE_FIXTURE(watched_level, "a writer's wait for readers is counted, behind no one thread") {
  for (const path way : every_path) {
    counters::reset();
    block_behind_a_reader(way, [this] { lock_and_unlock(level); });
    CHECK(counts_of_one_stall().stalled_by == 0);
  }
  CHECK(hold_tally::acquired == 3);
  CHECK(hold_tally::released == 3);
}

TEST_CASE_FIXTURE(watched_level, "an upgrade is a stall, and a hold until the downgrade") {
  block_behind_a_reader(path::counted, [this] {
    level.lock_upgrade();
    level.unlock_upgrade_and_lock();
    level.unlock_and_lock_shared();
    CHECK(hold_tally::released == 1);
    level.unlock_shared();
  });
  CHECK(counts_of_one_stall().stalled_by == 0);
  CHECK(hold_tally::acquired == 1);
  CHECK(hold_tally::released == 1);
}

TEST_CASE_FIXTURE(watched_level, "a reader's wait is counted as a wait, and ends no hold") {
  const std::shared_lock hold{level};
  level.wait_for(1ms);
  CHECK(counters::totals().waits == 1);
  CHECK(counters::totals().contended_attempts == 0);
  CHECK(hold_tally::released == 0);
}

TEST_CASE_FIXTURE(watched_level, "a trace has the stalls of both kinds, and only writers' holds") {
  REQUIRE(trace_recorder::start());
  block_a_reader();
  const std::string of_reader = trace_recorder::stop().to_json();
  CHECK(contains(of_reader, "blocked on level"));
  CHECK(contains(of_reader, R"("owner":"main")"));
  CHECK(contains(of_reader, "main holds level"));
  CHECK_FALSE(contains(of_reader, "blocked holds level"));

  REQUIRE(trace_recorder::start());
  block_behind_a_reader(path::fenced, [this] { lock_and_unlock(level); });
  const std::string of_writer = trace_recorder::stop().to_json();
  CHECK(contains(of_writer, "blocked on level"));
  CHECK_FALSE(contains(of_writer, R"("owner":"blocked")"));
  CHECK(contains(of_writer, "blocked holds level"));
  CHECK_FALSE(contains(of_writer, "main holds level"));
}

}  // namespace
}  // namespace shared_tests
