// Runs a workload on several threads for a fixed time.
//
// The threads start together and pass through two phases. In the first they time every wait. In the
// second they read no clock, and once they have settled, the main thread samples their counts and
// CPU clocks at both ends of a window. So neither the stopwatch nor the starting and stopping of
// threads is in the throughput.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>

#include "harness/registry.hpp"
#include "harness/threads.hpp"
#include "harness/wait_histogram.hpp"

namespace bench {

enum class phase { gathering, timing_waits, counting, over };

// An operation calls start() and stop() around the part that is waiting.
class stopwatch {
 public:
  explicit stopwatch(wait_histogram& waits) : waits_{waits} {}
  stopwatch(const stopwatch&) = delete;

  // Recording is left until now so that it happens outside the lock.
  ~stopwatch() {
    if (stopped_ != clock::time_point{}) {
      const std::chrono::nanoseconds waited = stopped_ - started_;
      waits_.record(static_cast<std::uint64_t>(waited.count()));
    }
  }

  void start() { started_ = clock::now(); }
  void stop() { stopped_ = clock::now(); }

 private:
  using clock = std::chrono::steady_clock;

  wait_histogram& waits_;
  clock::time_point started_;
  clock::time_point stopped_;
};

struct no_stopwatch {
  void start() {}
  void stop() {}
};

// One thread of a crew. Its atomics are relaxed: they publish nothing but themselves.
class alignas(apart) worker {
 public:
  worker(int index, const std::atomic<phase>& current) : index_{index}, phase_{current} {}

  int index() const { return index_; }
  bool running() const { return phase_.load(std::memory_order_relaxed) != phase::over; }

  // Calls operation(watch) until the run is over, and counts each call as one operation.
  template <class Operation>
  void repeat(Operation operation) {
    const std::atomic<phase>& current = phase_;
    std::uint64_t done = 0;
    while (current.load(std::memory_order_relaxed) == phase::timing_waits) {
      stopwatch watch{waits_};
      operation(watch);
      set_operations(++done);
    }
    while (current.load(std::memory_order_relaxed) == phase::counting) {
      no_stopwatch watch;
      operation(watch);
      set_operations(++done);
    }
  }

  void set_operations(std::uint64_t done) { operations_.store(done, std::memory_order_relaxed); }
  std::uint64_t operations() const { return operations_.load(std::memory_order_relaxed); }
  const wait_histogram& waits() const { return waits_; }

 private:
  int index_;
  const std::atomic<phase>& phase_;
  std::atomic<std::uint64_t> operations_{0};
  wait_histogram waits_;
};

// Runs body on each of size.threads threads, reports the figures to Google Benchmark, and returns
// the number of operations in the whole run. Fairness is reported if the body used its stopwatch.
std::uint64_t run_crew(benchmark::State& state, const shape& size,
                       const std::function<void(worker&)>& body);

}  // namespace bench
