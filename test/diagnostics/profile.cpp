// OBJMON_PROFILE: which lines the lost time is charged to, and how the report is had.
//
// A thread may be preempted anywhere, so times are checked only against lower bounds and each
// other's sums.
#define OBJMON_PROFILE

#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <mutex>
#include <shared_mutex>
#include <sstream>
#include <string>
#include <vector>

#include <objmon/diagnostics.hpp>

#include "diagnostics/dumps.hpp"
#include "diagnostics/profile_library.hpp"
#include "support/child.hpp"
#include "support/states.hpp"

namespace {

using namespace objmon;
using namespace std::chrono_literals;
using dump_tests::contains;
using support::event;

// One type for all, since each costs seconds to compile.
using lock_type = shared_monitor;
using action = std::function<void()>;

constexpr nanoseconds stall_time = 2 * millisecond;

void let_stall_time_pass() {
  const nanoseconds end = platform::now() + stall_time;
  support::poll_until([end] { return platform::now() >= end; });
}

/// Each of these takes the lock on one line, runs `inside`, and returns that line.
using taker = int (*)(lock_type&, const action& inside);

[[gnu::noinline]] int by_guard(lock_type& lock, const action& inside) {
  const std::lock_guard hold{lock};
  inside();
  return __LINE__ - 2;
}

[[gnu::noinline]] int by_locker(lock_type& lock, const action& inside) {
  const mutex_locker hold{lock};
  inside();
  return __LINE__ - 2;
}

[[gnu::noinline]] int by_members(lock_type& lock, const action& inside) {
  lock.lock();
  inside();
  lock.unlock();
  return __LINE__ - 3;
}

[[gnu::noinline]] int by_reader(lock_type& lock, const action& inside) {
  const shared_locker hold{lock};
  inside();
  return __LINE__ - 2;
}

[[gnu::noinline]] int by_other_reader(lock_type& lock, const action& inside) {
  lock.lock_shared();
  inside();
  lock.unlock_shared();
  return __LINE__ - 3;
}

[[gnu::noinline]] int by_unique_lock(lock_type& lock, const action& inside) {
  const std::unique_lock hold{lock};
  inside();
  return __LINE__ - 2;
}

[[gnu::noinline]] int by_upgrader(lock_type& lock, const action& inside) {
  lock.lock_upgrade();
  inside();
  lock.unlock_upgrade();
  return __LINE__ - 3;
}

[[gnu::noinline]] void wrapped_lock(lock_type& lock) {
  const called_from site{__builtin_return_address(0)};
  lock.lock();
}

[[gnu::noinline]] int by_wrapper(lock_type& lock, const action& inside) {
  wrapped_lock(lock);
  inside();
  lock.unlock();
  return __LINE__ - 3;
}

void nothing() {}

int line_of(taker take) {
  lock_type spare;
  return take(spare, nothing);
}

/// Returns once the new thread is blocked on the lock.
std::jthread start_stalled(const lock_type& lock, const action& work) {
  const auto blocked = [&lock] {
    return std::ranges::count_if(take_snapshot().contexts, [&lock](const auto& entry) {
      return entry.second.awaits == &lock && entry.second.is_committed;
    });
  };
  const auto before = blocked();
  std::jthread thread{work};
  support::poll_until([&] { return blocked() == before + 1; });
  return thread;
}

void collide(lock_type& lock, taker holder, taker waiter) {
  std::jthread other;
  holder(lock, [&] {
    other = start_stalled(lock, [&] { waiter(lock, nothing); });
    let_stall_time_pass();
  });
}

nanoseconds sum_of(const std::vector<site_counts>& sites) {
  nanoseconds sum = 0;
  for (const site_counts& site : sites) {
    sum += site.time_lost;
  }
  return sum;
}

/// Checks that each nanosecond is charged once, and starts a new profile.
lock_profile take_profile() {
  lock_profile profile = profiler::collect();
  profiler::reset();
  CHECK(sum_of(profile.waiters) + profile.dropped ==
        sum_of(profile.causes) + sum_of(profile.victims) + profile.between_holds);
  CHECK(std::ranges::is_sorted(profile.causes, std::greater{}, [](const site_counts& site) {
    return site.time_lost + site.knock_on;
  }));
  return profile;
}

bool is_at(const site_counts& site, taker take) {
  return !site.frames.empty() && site.frames[0].file.ends_with("/profile.cpp") &&
         static_cast<int>(site.frames[0].line) == line_of(take) &&
         contains(site.frames[0].function, "by_");
}

/// An empty one if there is none.
site_counts site_at(const std::vector<site_counts>& sites, taker take) {
  const auto found =
      std::ranges::find_if(sites, [take](const site_counts& site) { return is_at(site, take); });
  return found != sites.end() ? *found : site_counts{};
}

std::string text_of_file(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream{path}.rdbuf();
  return text.str();
}

TEST_CASE("lost time is charged to the holder's line and to the waiter's") {
  const std::pair<taker, taker> pairs[]{{by_guard, by_locker},    {by_locker, by_unique_lock},
                                        {by_members, by_reader},  {by_reader, by_guard},
                                        {by_wrapper, by_members}, {by_guard, by_wrapper}};
  for (const auto& [holder, waiter] : pairs) {
    lock_type lock;
    const monitor_name name{lock, "assets"};
    collide(lock, holder, waiter);
    CHECK(counters::totals().contended_attempts == 1);
    const lock_profile profile = take_profile();
    INFO(to_string(profile));
    REQUIRE(profile.causes.size() == 1);
    REQUIRE(profile.waiters.size() == 1);
    CHECK(profile.victims.empty());
    CHECK(is_at(profile.causes[0], holder));
    CHECK(is_at(profile.waiters[0], waiter));
    CHECK(profile.causes[0].monitor == R"("assets")");
    CHECK(profile.causes[0].time_lost >= stall_time);
    CHECK(profile.causes[0].frames.size() > 1);
    CHECK(profile.causes[0].release_frames.empty());
  }
}

TEST_CASE("a hold that is taken deep in a library is still charged to the user's function") {
  for (const auto& [holder, function] : {std::pair<taker, const char*>{by_unique_lock, "by_unique"},
                                         std::pair<taker, const char*>{by_upgrader, "by_upgr"}}) {
    lock_type lock;
    collide(lock, holder, by_guard);
    const site_counts cause = take_profile().causes.at(0);
    const auto& frames = cause.frames.empty() ? cause.release_frames : cause.frames;
    CHECK(contains(frames.at(0).function, function));
    CHECK(cause.time_lost >= stall_time);
  }
}

TEST_CASE("a lock that is held while its owner stalls is a victim, however long the chain") {
  lock_type assets;
  lock_type scores;
  lock_type screen;
  const monitor_name names[]{{assets, "assets"}, {scores, "scores"}, {screen, "screen"}};
  {
    std::jthread threads[3];
    by_guard(assets, [&] {
      threads[0] =
          start_stalled(assets, [&] { by_locker(scores, [&] { by_members(assets, nothing); }); });
      threads[1] =
          start_stalled(scores, [&] { by_reader(screen, [&] { by_members(scores, nothing); }); });
      threads[2] = start_stalled(screen, [&] { by_members(screen, nothing); });
      let_stall_time_pass();
    });
  }
  const std::string report = profiler::report();
  INFO(report);
  const lock_profile profile = take_profile();
  const site_counts near = site_at(profile.victims, by_locker);
  const site_counts far = site_at(profile.victims, by_reader);
  CHECK(profile.victims.size() == 2);
  CHECK(near.monitor == R"("scores")");
  CHECK(near.awaited == R"("assets")");
  CHECK(near.time_lost >= stall_time);
  CHECK(far.awaited == R"("scores")");
  CHECK(far.time_lost >= stall_time);
  // The far one's time goes to whichever hold kept its holder out for longer.
  const site_counts root = site_at(profile.causes, by_guard);
  const site_counts middle = site_at(profile.causes, by_locker);
  CHECK(root.knock_on == near.time_lost + (middle.time_lost >= near.time_lost ? 0 : far.time_lost));
  CHECK(root.knock_on + middle.knock_on == near.time_lost + far.time_lost);
  CHECK(contains(report, "by_locker at profile.cpp:" + std::to_string(line_of(by_locker)) +
                             R"(, stalled on "assets")"));
  CHECK(contains(report, " 3 contended attempts"));
}

TEST_CASE("one stall is shared out among the holds that it lasted through") {
  lock_type lock;
  event first_has_left;
  event second_reads;
  {
    std::jthread writer;
    const std::jthread second{[&] {
      by_other_reader(lock, [&] {
        second_reads.set();
        first_has_left.await();
        let_stall_time_pass();
      });
    }};
    by_reader(lock, [&] {
      second_reads.await();
      writer = start_stalled(lock, [&] { by_guard(lock, nothing); });
      let_stall_time_pass();
    });
    first_has_left.set();
  }
  const lock_profile profile = take_profile();
  CHECK(site_at(profile.causes, by_reader).time_lost >= stall_time);
  CHECK(site_at(profile.causes, by_other_reader).time_lost >= stall_time);
  CHECK(site_at(profile.waiters, by_guard).count == 1);
}

TEST_CASE("a wait and a downgrade end a hold, and a level of recursion does not") {
  lock_type lock;
  const auto check_one_hold = [] {
    const lock_profile profile = take_profile();
    CHECK(profile.causes.size() == 1);
    CHECK(site_at(profile.causes, by_guard).count == 1);
    CHECK(site_at(profile.causes, by_guard).time_lost >= stall_time);
  };
  const auto stall = [&lock](taker take, const action& inside) {
    std::jthread thread = start_stalled(lock, [&lock, take, inside] { take(lock, inside); });
    let_stall_time_pass();
    return thread;
  };

  std::jthread other;
  by_guard(lock, [&] { by_locker(lock, [&] { other = stall(by_members, nothing); }); });
  other.join();
  check_one_hold();

  by_guard(lock, [&] {
    other = stall(by_members, [&] { lock.notify_one(); });
    lock.wait();
  });
  other.join();
  check_one_hold();

  by_guard(lock, [&] {
    other = stall(by_reader, nothing);
    lock.unlock_and_lock_upgrade();
    other.join();
    lock.unlock_upgrade_and_lock();
  });
  check_one_hold();
}

TEST_CASE("holds past the list's size, or released out of order, are still charged") {
  std::vector<lock_type> others(200);
  lock_type lock;
  std::jthread waiter;
  by_guard(lock, [&] {
    std::ranges::for_each(others, &lock_type::lock);
    std::ranges::for_each(others, &lock_type::unlock);
    waiter = start_stalled(lock, [&] { by_locker(lock, nothing); });
    let_stall_time_pass();
  });
  waiter.join();
  CHECK(contains(take_profile().causes.at(0).release_frames.at(0).function, "by_guard"));

  lock_type outer;
  outer.lock();
  by_guard(lock, [&] {
    outer.unlock();
    waiter = start_stalled(lock, [&] { by_locker(lock, nothing); });
    let_stall_time_pass();
  });
  waiter.join();
  CHECK(is_at(take_profile().causes.at(0), by_guard));
}

TEST_CASE("locks that time out are charged to the holder, and a full table says what it drops") {
  lock_type lock;
  by_guard(lock, [&] {
    support::on_another_thread([&] {
      for (int round = 0; round < 4200; ++round) {
        const monitor_name name{lock, std::to_string(round)};
        support::expect(!lock.try_lock_for(1ns));
      }
    });
  });
  const lock_profile profile = take_profile();
  CHECK(is_at(profile.causes.at(0), by_guard));
  CHECK(profile.between_holds == 0);
  CHECK(profile.dropped > 0);
  CHECK(contains(to_string(profile), "Full tables have dropped"));
}

TEST_CASE("unnamed monitors of one call site add up") {
  std::vector<lock_type> locks(3);
  for (lock_type& each : locks) {
    collide(each, by_guard, by_locker);
  }
  const site_counts waiter = take_profile().waiters.at(0);
  CHECK(waiter.monitor == "unnamed monitors");
  CHECK(waiter.count == 3);
}

TEST_CASE("every nanosecond is charged once, in a scramble that is profiled as it runs") {
  lock_type outer;
  lock_type inner;
  std::atomic<bool> stop{false};
  support::on_threads(4, [&](int self) {
    if (self == 0) {
      support::poll_until([] { return counters::totals().contended_attempts >= 20; });
      support::poll_until([] { return !profiler::collect().causes.empty(); });
      stop = true;
    }
    while (!stop) {
      (self == 1 ? by_reader : by_guard)(outer, [&] { by_locker(inner, std::this_thread::yield); });
      by_members(inner, std::this_thread::yield);
    }
  });
  CHECK(!take_profile().causes.empty());
}

TEST_CASE("a stack goes through a shared object, and a name stays one frame of a flame graph") {
  const int line = call_from_library([] {
    lock_type lock;
    const monitor_name name{lock, "a;b\n"};
    collide(lock, by_guard, by_locker);
  });
  const lock_profile profile = take_profile();
  const std::string folded = to_folded_stacks(profile);
  INFO(folded);
  const std::string first_line = folded.substr(0, folded.find('\n'));
  CHECK(std::ranges::count(folded, '\n') == 2);
  CHECK(first_line.starts_with("causes;"));
  CHECK(contains(first_line, " at profile_library.cpp:" + std::to_string(line) + ';'));
  CHECK(first_line.ends_with("profile.cpp:" + std::to_string(line_of(by_guard)) + R"(;"a:b\n" )" +
                             std::to_string(profile.causes.at(0).time_lost)));
  CHECK(contains(folded, "\nwaiters;"));
}

TEST_CASE("the text sums a site's callers, ranks by knock-on too, and drops only parameters") {
  const source_frame site{"(anonymous namespace)::pool::take(int (*)()) const", "/src/pool.cpp", 7};
  const source_frame lambda{"operator()", "main.cpp", 9};
  lock_profile profile;
  profile.causes = {{"busy", {{"spin()", "", 0}}, {}, 5 * millisecond, 1, 0, ""},
                    {"pool", {site, lambda}, {}, 3 * millisecond, 2, 2 * millisecond, ""},
                    {"pool", {site}, {{"f<g()>", "", 0}}, millisecond, 1, 0, ""}};
  CHECK(contains(to_string(profile, 1),
                 "       4.000       2.000           3  pool in pool::take at pool.cpp:7\n"
                 "                                        3.000 ms from operator() at main.cpp:9\n"
                 "                                        1.000 ms until f<g()>\n"
                 "and 1 more\n"));
}

TEST_CASE("a streak of brief holds is charged only now and then, and a long hold always") {
  detail::charge_pacer pacer;
  const int monitors[2]{};
  int charges = 0;
  nanoseconds now = 0;
  for (nanoseconds last = 0; now < 10 * millisecond; now += 50) {
    if (!pacer.may_skip(monitors, 1, now)) {
      ++charges;
      last = now;
    }
    support::expect(now - last <= std::min(now / 8, 20 * microsecond));
  }
  CHECK(charges < 600);
  CHECK_FALSE(pacer.may_skip(monitors, 1, now += 20 * microsecond));
  CHECK(pacer.may_skip(monitors, 1, now));
  CHECK_FALSE(detail::charge_pacer{pacer}.may_skip(monitors, 2, now));
  CHECK_FALSE(detail::charge_pacer{pacer}.may_skip(monitors + 1, 1, now));
}

TEST_CASE("the child of a fork is not charged for the parent's waiters") {
  lock_type lock;
  std::unique_lock hold{lock};
  std::jthread waiter = start_stalled(lock, [&] { by_guard(lock, nothing); });
  const support::child_result child = support::in_child_process([&] {
    hold.unlock();
    support::expect(profiler::collect().causes.empty());
  });
  CHECK_MESSAGE(child.succeeded(), child);
  hold.unlock();
  waiter.join();
  CHECK(take_profile().causes.size() == 1);
}

// NOLINTBEGIN(concurrency-mt-unsafe): each child has one thread by then
support::child_result exit_with(const char* variable, const std::string& value) {
  return support::in_child_process([&] {
    lock_type lock;
    collide(lock, by_guard, by_locker);
    setenv(variable, value.c_str(), 1);
    std::exit(0);
  });
}
// NOLINTEND(concurrency-mt-unsafe)

TEST_CASE("the report is written at exit, to standard error or to files") {
  const std::string site = "at profile.cpp:" + std::to_string(line_of(by_guard));
  const std::filesystem::path file =
      std::filesystem::temp_directory_path() / ("objmon-profile-" + std::to_string(getpid()));

  support::child_result child = exit_with("OBJMON_PROFILE_STACKS", file);
  CHECK_MESSAGE((child.succeeded() && child.printed(site)), child);
  CHECK_MESSAGE(child.printed(" 1 contended attempts"), child);
  CHECK(contains(text_of_file(file), site + ";monitor 0x"));

  child = exit_with("OBJMON_PROFILE_REPORT", file);
  CHECK_MESSAGE((child.succeeded() && child.output.empty()), child);
  CHECK(contains(text_of_file(file), site + '\n'));

  child = exit_with("OBJMON_PROFILE_REPORT", file / "not a folder");
  CHECK_MESSAGE((child.printed("objmon: cannot write") && child.printed(site)), child);
  std::filesystem::remove(file);
}

TEST_CASE("without addr2line, a site is a module and an offset") {
  const support::child_result child = exit_with("PATH", "/nonexistent");
  CHECK_MESSAGE((child.succeeded() && child.printed("+0x")), child);
}

}  // namespace
