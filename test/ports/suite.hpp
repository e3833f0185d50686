// Tests the program's port against what the library expects of any port. It needs no test
// framework, heap or exceptions, so that it also runs on a microcontroller.
#pragma once

#include <cstddef>
#include <cstdint>

#include <objmon/core/process/attach.hpp>

namespace port_suite {

/// `concurrently` runs each function on a thread of its own, and returns once both have returned.
template <class H>
concept harness = requires(bool holds, const char* expectation, void (*work)()) {
  H::expect(holds, expectation);
  H::concurrently(work, work);
};

template <harness Harness>
class tests {
 public:
  static void run() {
    clock_advances();
    sleep_times_out();
    post_is_remembered();
    post_wakes_a_sleeper();
    lock_excludes();
    threads_have_their_own_context();
    heavy_fence_works_once_enabled();
  }

  /// For a port whose `allocate` can serve more than the contexts.
  static void memory_is_aligned_and_separate() {
    constexpr std::size_t size = platform::limits.page;
    auto* first = static_cast<volatile char*>(platform::allocate(size));
    auto* second = static_cast<volatile char*>(platform::allocate(size));
    expect(first != nullptr && second != nullptr, "allocate gives memory");
    expect(reinterpret_cast<std::uintptr_t>(first) % objmon::arch::cpu::cache_line == 0,
           "memory is aligned to a cache line");
    for (std::size_t index = 0; index < size; ++index) {
      first[index] = 1;
      second[index] = 2;
    }
    expect(first[0] == 1 && first[size - 1] == 1, "allocations do not overlap");
    platform::deallocate(const_cast<char*>(first), size);
    platform::deallocate(const_cast<char*>(second), size);
  }

  /// For a port that notices exits, with a harness whose threads have exited when it returns.
  static void exit_is_noticed() {
    static objmon::detail::context* ended = nullptr;
    Harness::concurrently([] { ended = &objmon::detail::attached_context(); }, [] {});
    objmon::detail::context& self = objmon::detail::attached_context();
    objmon::detail::context_registry& contexts = objmon::detail::process().contexts;
    const objmon::detail::scoped_hold hold{contexts.lock};
    expect(!contexts.has_ended(self), "a running thread has not ended");
    expect(ended == &self || contexts.has_ended(*ended), "a thread's exit is noticed");
  }

 private:
  using platform = objmon::platform;
  using nanoseconds = objmon::nanoseconds;

  static constexpr nanoseconds patience = 30 * objmon::second;

  static void expect(bool holds, const char* expectation) { Harness::expect(holds, expectation); }

  static void clock_advances() {
    const nanoseconds start = platform::now();
    bool is_monotonic = true;
    for (nanoseconds last = start; last < start + 2 * objmon::millisecond && is_monotonic;) {
      platform::yield();
      const nanoseconds reading = platform::now();
      is_monotonic = reading >= last;
      last = reading;
    }
    expect(is_monotonic, "the clock never goes back");
  }

  static void sleep_times_out() {
    auto& own = objmon::detail::attached_context().parker.semaphore;
    own.wait_until(platform::now() - objmon::second);
    const nanoseconds end = platform::now() + 10 * objmon::millisecond;
    int sleeps = 0;
    for (; platform::now() < end; ++sleeps) {
      own.wait_until(end);
    }
    expect(sleeps < 100, "a sleep may end early, but is no spin");
  }

  static void post_is_remembered() {
    auto& own = objmon::detail::attached_context().parker.semaphore;
    const nanoseconds end = platform::now() + patience;
    own.post();
    own.post();
    own.wait_until(end);
    expect(platform::now() < end, "a post before the sleep ends it");
  }

  /// Two threads take turns, each sleeping until the other has moved.
  static void post_wakes_a_sleeper() {
    static platform::semaphore semaphores[2];
    static objmon::arch::atomic<std::uint32_t> turn{0};
    static nanoseconds end = 0;
    constexpr auto play = [](std::uint32_t side) {
      for (std::uint32_t own_turn = side; own_turn < 200; own_turn += 2) {
        while (turn.load(objmon::arch::acquire) != own_turn) {
          semaphores[side].wait_until(end);
        }
        turn.store(own_turn + 1, objmon::arch::release);
        semaphores[1 - side].post();
      }
    };
    end = platform::now() + patience;
    Harness::concurrently([] { decltype(play){}(0); }, [] { decltype(play){}(1); });
    expect(platform::now() < end, "no post is lost");
  }

  static void lock_excludes() {
    constexpr int rounds = 20'000;
    static platform::lock lock;
    static volatile int count = 0;
    const auto add = [] {
      for (int round = 0; round < rounds; ++round) {
        lock.lock();
        const int before = count;
        for (int delay = 0; delay < 10; ++delay) {
          objmon::arch::cpu::pause();
        }
        count = before + 1;
        lock.unlock();
      }
    };
    Harness::concurrently(add, add);
    expect(count == 2 * rounds, "the internal lock excludes");
  }

  struct identity {
    const void* process = nullptr;
    const void* context = nullptr;
    bool is_steady = false;
  };

  static void threads_have_their_own_context() {
    static identity seen[2];
    static objmon::arch::atomic<std::uint32_t> attached{0};
    constexpr auto look = [](identity& own) {
      objmon::detail::context& self = objmon::detail::attached_context();
      attached.fetch_add(1, objmon::arch::relaxed);
      while (attached.load(objmon::arch::relaxed) < 2) {
        self.parker.park_until(platform::now() + objmon::millisecond);
      }
      own = {&objmon::detail::process(), &self, &objmon::detail::current_context() == &self};
    };
    Harness::concurrently([] { decltype(look){}(seen[0]); }, [] { decltype(look){}(seen[1]); });
    expect(seen[0].process == seen[1].process, "threads share the process-wide object");
    expect(seen[0].context != seen[1].context, "each thread has its own context");
    expect(seen[0].is_steady && seen[1].is_steady, "a thread stays bound to its context");
  }

  static void heavy_fence_works_once_enabled() {
    expect(!platform::enable_heavy_fence() || platform::heavy_fence(),
           "a heavy fence that was enabled works");
  }
};

}  // namespace port_suite
