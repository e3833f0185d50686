// Times the rare operations of one thread, while other threads make the conditions around it.
#pragma once

#include <semaphore.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <numeric>
#include <vector>

#include "harness/registry.hpp"
#include "harness/threads.hpp"

namespace bench {

// std::binary_semaphore spins and yields, which would change what is measured.
class semaphore {
 public:
  semaphore() { require(sem_init(&native_, 0, 0) == 0, "a semaphore can be made"); }
  semaphore(const semaphore&) = delete;
  ~semaphore() { sem_destroy(&native_); }

  void release() { sem_post(&native_); }
  void acquire() {
    while (sem_wait(&native_) != 0) {
    }
  }

 private:
  sem_t native_{};
};

class probe {
 public:
  // Calls round(probe) until the run is over, and at least once. Each call times one wait.
  template <class Round>
  static void run(benchmark::State& state, const shape& size, Round round) {
    while (state.KeepRunning()) {
      probe watch;
      const auto end = clock::now() + std::chrono::duration<double>{size.seconds};
      const double cpu_before = cpu_seconds(pthread_self());
      do {
        round(watch);
      } while (clock::now() < end);
      state.counters["cpu_seconds"] = cpu_seconds(pthread_self()) - cpu_before;
      watch.report(state);
    }
  }

  std::chrono::nanoseconds time(auto wait) {
    const auto start = clock::now();
    wait();
    return waits_.emplace_back(clock::now() - start);
  }

 private:
  using clock = std::chrono::steady_clock;

  void report(benchmark::State& state) {
    std::sort(waits_.begin(), waits_.end());
    const std::chrono::duration<double> total = std::reduce(waits_.begin(), waits_.end());
    state.SetIterationTime(total.count());
    state.counters["operations"] = static_cast<double>(waits_.size());
    state.counters["median_wait_ns"] = percentile(50);
    state.counters["p90_wait_ns"] = percentile(90);
    state.counters["p99_wait_ns"] = percentile(99);
    state.counters["worst_wait_ns"] = percentile(100);
  }

  // By nearest rank.
  double percentile(std::size_t percent) const {
    return static_cast<double>(waits_[(((waits_.size() * percent) + 99) / 100) - 1].count());
  }

  std::vector<std::chrono::nanoseconds> waits_;
};

}  // namespace bench
