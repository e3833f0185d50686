#include "harness/crew.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <deque>
#include <latch>
#include <numeric>
#include <objmon/objmon.hpp>
#include <thread>
#include <vector>

#include "harness/shared_lines.hpp"
#include "harness/work.hpp"

namespace bench {
namespace {

std::uint32_t heavy_fences() {
  return objmon::detail::process().heavy_fences.load(objmon::arch::relaxed);
}

using seconds = std::chrono::duration<double>;

// The lengths of the unmeasured parts of a run, as fractions of the measured window.
constexpr double timing_waits_fraction = 0.4;
constexpr double settling_fraction = 0.2;

// How often the threads other than the caller have given up their cores to block.
long sleeps_of_others() {
  rusage all{};
  rusage own{};
  require(getrusage(RUSAGE_SELF, &all) == 0 && getrusage(RUSAGE_THREAD, &own) == 0,
          "context switches can be counted");
  return all.ru_nvcsw - own.ru_nvcsw;
}

struct sample {
  std::chrono::steady_clock::time_point taken = std::chrono::steady_clock::now();
  std::vector<std::uint64_t> operations;
  double cpu = 0;
  std::uint32_t fences = heavy_fences();
  std::uint64_t shared_writes = shared_lines::writes();
  long sleeps = sleeps_of_others();

  std::uint64_t total() const {
    return std::accumulate(operations.begin(), operations.end(), std::uint64_t{0});
  }
};

class crew {
 public:
  crew(const shape& size, const std::function<void(worker&)>& body)
      : gathered_{size.threads + size.bystanders} {
    for (int index = 0; index < size.bystanders; ++index) {
      bystanders_.emplace_back([this, index] {
        await_start(index);
        while (phase_.load(std::memory_order_relaxed) != phase::over) {
          work(1, steps_for(1000));
        }
      });
    }
    for (int index = 0; index < size.threads; ++index) {
      threads_.emplace_back([this, &body, &self = workers_.emplace_back(index, phase_)] {
        await_start(self.index());
        body(self);
      });
    }
    gathered_.wait();
  }

  void run_phase(phase next, seconds length) {
    phase_.store(next, std::memory_order_relaxed);
    std::this_thread::sleep_for(length);
  }

  void finish() {
    phase_.store(phase::over, std::memory_order_relaxed);
    threads_.clear();
    bystanders_.clear();
  }

  sample take_sample() {
    sample now;
    for (const worker& each : workers_) {
      now.operations.push_back(each.operations());
    }
    for (std::jthread& thread : threads_) {
      now.cpu += cpu_seconds(thread.native_handle());
    }
    return now;
  }

  wait_histogram waits() const {
    wait_histogram all;
    for (const worker& each : workers_) {
      all.merge(each.waits());
    }
    return all;
  }

 private:
  // Linux may leave new threads on one core for longer than a run lasts. Each therefore waits at
  // the start on a core of its own, as far as the cores go, and is then free to move.
  void await_start(int index) {
    const pinned place{index};
    gathered_.count_down();
    while (phase_.load(std::memory_order_relaxed) == phase::gathering) {
      std::this_thread::yield();
    }
  }

  alignas(apart) std::atomic<phase> phase_{phase::gathering};
  std::latch gathered_;
  std::deque<worker> workers_;
  std::vector<std::jthread> threads_;
  std::vector<std::jthread> bystanders_;
};

// What the least served thread did, as a fraction of an equal share.
double worst_share(const sample& first, const sample& last) {
  std::uint64_t least = UINT64_MAX;
  for (std::size_t index = 0; index < first.operations.size(); ++index) {
    least = std::min(least, last.operations[index] - first.operations[index]);
  }
  return static_cast<double>(least * first.operations.size()) /
         static_cast<double>(last.total() - first.total());
}

void report(benchmark::State& state, const sample& first, const sample& last,
            const wait_histogram& waits) {
  state.SetIterationTime(seconds{last.taken - first.taken}.count());
  state.counters["operations"] = static_cast<double>(last.total() - first.total());
  state.counters["cpu_seconds"] = last.cpu - first.cpu;
  state.counters["sleeps"] = static_cast<double>(last.sleeps - first.sleeps);
  state.counters["heavy_fences"] = static_cast<double>(last.fences - first.fences);
  state.counters["shared_writes"] = static_cast<double>(last.shared_writes - first.shared_writes);
  if (!waits.empty()) {
    state.counters["worst_share"] = worst_share(first, last);
    state.counters["p99_wait_ns"] = static_cast<double>(waits.p99());
    state.counters["worst_wait_ns"] = static_cast<double>(waits.worst());
  }
}

}  // namespace

std::uint64_t run_crew(benchmark::State& state, const shape& size,
                       const std::function<void(worker&)>& body) {
  require(!objmon::detail::heavy_fence_works() ||
              (objmon::detail::fence_all_threads() && heavy_fences() != 0),
          "heavy fences are counted");
  const seconds window{size.seconds};
  std::uint64_t operations = 0;
  while (state.KeepRunning()) {
    crew team{size, body};
    team.run_phase(phase::timing_waits, window * timing_waits_fraction);
    team.run_phase(phase::counting, window * settling_fraction);
    const sample first = team.take_sample();
    sample last = first;
    // On a loaded machine, a short window can pass without a single operation.
    while (last.total() == first.total()) {
      std::this_thread::sleep_for(window);
      last = team.take_sample();
    }
    team.finish();
    report(state, first, last, team.waits());
    operations = team.take_sample().total();
  }
  return operations;
}

}  // namespace bench
