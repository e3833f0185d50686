// Limits under caps on memory and time, running out of pages, and clocks. All on faulty_port.hpp,
// and each case in a process of its own.
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <deque>
#include <filesystem>
#include <iterator>
#include <limits>
#include <shared_mutex>
#include <vector>

#include <doctest/doctest.h>

#include <objmon/diagnostics/monitor_name.hpp>
#include <objmon/objmon.hpp>
#include <objmon/profile/counters.hpp>
#include <objmon/safepoint.hpp>

#include "support/child.hpp"
#include "support/failures.hpp"
#include "support/states.hpp"

namespace robustness {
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

TEST_CASE("a million nested holds need no memory of their own") {
  const child_result child = under_caps(megabyte, [] {
    std::vector<object_monitor> monitors(1'000'000);
    lock_each_twice(monitors);
    unlock_each_twice(monitors);
  });
  CHECK_MESSAGE(child.succeeded(), child);
}

TEST_CASE("threads that start by reading, one after another, need no more memory than one") {
  const child_result child = under_caps(megabyte, [] {
    shared_mutex monitor;
    for (int thread = 0; thread < 2'000; ++thread) {
      on_another_thread([&] { const std::shared_lock hold{monitor}; });
    }
  });
  CHECK_MESSAGE(child.succeeded(), child);
}

/// The holds of both of these are listed in tables.
using ranked_monitor = basic_object_monitor<rank<1>, bias::none>;
using inheriting_monitor = basic_object_monitor<queue::priority_inherit>;

template <class Monitor>
void hold_all_at_once(std::size_t count) {
  std::vector<Monitor> monitors(count);
  for (Monitor& each : monitors) {
    expect(each.try_lock());
  }
  for (Monitor& each : monitors) {
    each.unlock();
  }
}

TEST_CASE_TEMPLATE("listed holds give their memory back, and too many run out of it", Monitor,
                   ranked_monitor, inheriting_monitor) {
  const child_result child = under_caps(16 * megabyte, [] {
    hold_all_at_once<Monitor>(100'000);
    expect(faults::bytes_left.get() > 15 * megabyte);
    std::fputs("reached 100,000\n", stderr);
    hold_all_at_once<Monitor>(1'000'000);
  });
  CHECK_MESSAGE(child.aborted_with("reached 100,000\nobjmon: out of memory"), child);
}

TEST_CASE("among many waiters, a monitor's chain holds few records of others") {
  const child_result child = in_child_process([] {
    constexpr std::size_t count = 3'000;
    std::vector<thin_monitor> monitors(count);
    std::vector<std::jthread> waiters;
    waiters.reserve(count);
    for (thin_monitor& each : monitors) {
      waiters.emplace_back([&each] { monitor_locker{each}.wait(); });
    }
    std::size_t passed = 0;
    for (thin_monitor& each : monitors) {
      await_waiters(each, 1);
    }
    for (thin_monitor& each : monitors) {
      const detail::lock_word* word = &detail::monitor_access::word(each);
      detail::bucket& home = detail::bucket_for(word);
      for (const detail::record* next : {home.first.get(), home.chain_for(word).get()}) {
        for (; next != nullptr; next = next->next_in_bucket) {
          passed += next->word != word ? 1 : 0;
        }
      }
    }
    expect(passed < count);  // With one chain to a bucket, it would be three times that.
    for (thin_monitor& each : monitors) {
      monitor_locker{each}.notify_one();
    }
  });
  CHECK_MESSAGE(child.succeeded(), child);
}

TEST_CASE("addresses spread evenly over a table, whatever their stride") {
  constexpr std::uint32_t cells = 1024;
  std::vector<std::uintptr_t> strides{2'584, 46'368, 832'040};  // Fibonacci numbers
  for (std::uintptr_t stride = 4; stride <= 8'192; stride += 4) {
    strides.push_back(stride);
  }
  for (int shift = 14; shift < std::numeric_limits<std::uintptr_t>::digits - 24; ++shift) {
    strides.push_back(std::uintptr_t{1} << shift);
  }
  for (const std::uintptr_t stride : strides) {
    std::vector<int> loads(cells);
    for (std::uintptr_t index = 0; index < cells; ++index) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): only the address is used
      const auto* word = reinterpret_cast<const detail::lock_word*>(0x1000'0000 + index * stride);
      ++loads[detail::lock_word::index_of(word, cells)];
    }
    CAPTURE(stride);
    CHECK(std::ranges::max(loads) <= 16);
  }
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
  hold_all_at_once<inheriting_monitor>(1'000);
  hold_all_at_once<ranked_monitor>(1'000);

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
  faults::clock_offset.add(second);  // Near time zero, a new thread seems to have only just spun.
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
}  // namespace robustness

// Takes the place of the C library's, since a test must not set the machine's clock.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved names
int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const auto result = static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  if (robustness::wall_clock_leaps && clock == CLOCK_REALTIME) {
    static constinit robustness::counter readings;
    time->tv_sec += readings.add(1) % 2 == 0 ? 86'400 : -86'400;
  }
  return result;
}
