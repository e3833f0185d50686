// Limits under caps on memory and time, running out of pages, and clocks. All on faulty_port.hpp,
// and each case in a process of its own.
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <ctime>
#include <deque>
#include <filesystem>
#include <iterator>
#include <vector>

#include <doctest/doctest.h>

#include <objmon/diagnostics/counters.hpp>
#include <objmon/diagnostics/monitor_name.hpp>
#include <objmon/objmon.hpp>
#include <objmon/safepoint.hpp>

#include "support/child.hpp"
#include "support/failures.hpp"
#include "support/states.hpp"

namespace trust {
namespace {

using namespace objmon;
using namespace std::chrono_literals;
using namespace support;

using thin_monitor = basic_object_monitor<bias::none>;

constexpr std::int64_t megabyte = 1 << 20;

bool wall_clock_leaps = false;

/// The time is the processor's, and many times what is needed. Quadratic cost would exceed it.
template <class Work>
child_result under_caps(std::int64_t bytes, Work work) {
  return in_child_process([&] {
    const rlimit seconds{10, 10};
    expect(setrlimit(RLIMIT_CPU, &seconds) == 0);
    faults::bytes_left.set(bytes);
    work();
  });
}

void lock_each_twice(auto& monitors) {
  for (auto& each : monitors) {
    each.lock();
    each.lock();
  }
}

void unlock_each_twice(auto& monitors) {
  for (auto& each : monitors) {
    each.unlock();
    each.unlock();
    expect(!each.in_use());
  }
}

TEST_CASE("a million levels fit in one megabyte, and the next is refused") {
  const child_result child = under_caps(megabyte, [] {
    failure_log log;
    object_monitor monitor;
    int levels = 0;
    while (monitor.try_lock()) {
      ++levels;
    }
    expect(levels == 1'000'000 && log.take_only(failure_cause::depth_limit));
    while (monitor.try_unlock()) {
      --levels;
    }
    expect(levels == 0 && !monitor.in_use());
  });
  CHECK_MESSAGE(child.succeeded(), child);
}

TEST_CASE("100,000 nested holds fit in 8 megabytes, and more run out of memory") {
  const child_result child = under_caps(8 * megabyte, [] {
    std::vector<object_monitor> monitors(100'000);
    lock_each_twice(monitors);
    unlock_each_twice(monitors);
    std::fputs("reached 100,000\n", stderr);
    std::vector<object_monitor> too_many(1'000'000);
    lock_each_twice(too_many);
  });
  CHECK_MESSAGE(child.aborted_with("reached 100,000\nobjmon: out of memory"), child);
}

TEST_CASE("a million plain holds need no memory of their own") {
  const child_result child = under_caps(megabyte, [] {
    std::vector<object_monitor> monitors(1'000'000);
    for (object_monitor& each : monitors) {
      each.lock();
    }
    for (object_monitor& each : monitors) {
      expect(each.try_unlock());
    }
  });
  CHECK_MESSAGE(child.succeeded(), child);
}

TEST_CASE("65,535 contexts fit in 256 megabytes at a constant cost each, and the next aborts") {
  const child_result child = under_caps(256 * megabyte, [] {
    // One thread plays them all, since few systems allow as many.
    detail::context& unattached = detail::current_context();
    for (std::uint32_t id = 1; id <= 65'535; ++id) {
      expect(this_context().id() == id && faults::exit_checks.get() <= 3 * std::int64_t{id});
      platform::bind(unattached);
    }
    std::fputs("reached 65,535\n", stderr);
    (void)this_context();
  });
  CHECK_MESSAGE(child.aborted_with("reached 65,535\nobjmon: too many threads"), child);
}

/// Makes each kind of allocation, and grows each table that can grow.
void use_all_that_allocates() {
  const mutator_scope mutator;
  std::vector<thin_monitor> nested(1'000);
  lock_each_twice(nested);
  unlock_each_twice(nested);

  std::vector<basic_object_monitor<rank<1>, bias::none>> ranked(1'000);
  for (auto& each : ranked) {
    expect(each.try_lock());
  }
  for (auto& each : ranked) {
    each.unlock();
  }

  basic_object_monitor<observe<counters>, bias::none> observed;
  const monitor_name name{observed, "observed"};
  expect(monitor_locker{observed}.wait_for(0s) == wait_status::timeout);

  std::vector<thin_monitor> one_each(platform::limits.contexts_per_chunk);
  std::deque<held_elsewhere> holders{one_each.begin(), one_each.end()};
}

TEST_CASE("whichever allocation fails, the process names the cause and aborts") {
  int allowed = 0;
  for (;; ++allowed) {
    const child_result child = in_child_process([allowed] {
      faults::allocations_left.set(allowed);
      use_all_that_allocates();
      expect(faults::injected.get() == 0);
    });
    if (child.succeeded()) {
      break;
    }
    REQUIRE_MESSAGE(child.aborted_with("objmon: out of memory"), allowed, ": ", child);
  }
  CHECK(allowed >= 12);
}

/// On a clock that moves by `pause` at each turn of a spin.
nanoseconds time_spent_spinning(nanoseconds pause) {
  faults::clock_step = pause;
  object_monitor monitor;
  const nanoseconds began = platform::now() - faults::slept.get();
  // Each new thread has no history of spinning.
  monitor.lock();
  expect(!on_another_thread([&] { return monitor.try_lock_for(10ms); }));
  monitor.unlock();
  return platform::now() - faults::slept.get() - began;
}

TEST_CASE("a spin lasts no longer where a pause costs seven times as much") {
  const child_result child = in_child_process([] {
    const nanoseconds on_quick = time_spent_spinning(10);
    const nanoseconds on_slow = time_spent_spinning(70);
    expect(on_quick >= 10 * microsecond && on_slow < on_quick + on_quick / 4);
  });
  CHECK_MESSAGE(child.succeeded(), child);
}

TEST_CASE("a relative wait keeps its length while the wall clock leaps") {
  const child_result child = in_child_process([] {
    wall_clock_leaps = true;
    const auto leap = std::chrono::system_clock::now() - std::chrono::system_clock::now();
    expect(abs(leap) > 1h);
    object_monitor monitor;
    monitor_locker lock{monitor};
    const auto began = std::chrono::steady_clock::now();
    expect(lock.wait_for(5ms) == wait_status::timeout);
    expect(!on_another_thread([&] { return monitor.try_lock_for(5ms); }));
    expect(std::chrono::steady_clock::now() - began >= 10ms);
  });
  CHECK_MESSAGE(child.succeeded(), child);
}

TEST_CASE("the library starts no thread") {
  const child_result child = in_child_process([] {
    object_monitor monitor;
    make_biased(monitor);
    expect(monitor_locker{monitor}.wait_for(2ms) == wait_status::timeout);
    const std::filesystem::directory_iterator threads{"/proc/self/task"};
    expect(std::distance(begin(threads), end(threads)) == 1);
  });
  CHECK_MESSAGE(child.succeeded(), child);
}

}  // namespace
}  // namespace trust

// Takes the place of the C library's, since a test must not set the machine's clock.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved names
int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const auto result = static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  if (trust::wall_clock_leaps && clock == CLOCK_REALTIME) {
    static constinit trust::counter readings;
    time->tv_sec += readings.add(1) % 2 == 0 ? 86'400 : -86'400;
  }
  return result;
}
