// Measures on two real cores what costs.hpp charges, and prints each as NAME=VALUE.
//
//   bench_costs [--transfer]    with the option, only what one transfer costs just now
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <ctime>
#include <string_view>
#include <thread>
#include <vector>

#include <objmon/arch/cpu.hpp>

#include "harness/require.hpp"

namespace {

using bench::require;
using samples = std::vector<double>;

struct alignas(128) flag : std::atomic<int> {};

double now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) * 1e9 + static_cast<double>(time.tv_nsec);
}

double quantile(samples values, double part) {
  std::sort(values.begin(), values.end());
  return values[static_cast<std::size_t>(part * static_cast<double>(values.size() - 1))];
}

double time_each(int count, auto step) {
  const double start = now();
  for (int done = 0; done < count; ++done) {
    step();
  }
  return (now() - start) / count;
}

double typical(int count, auto step) {
  samples batches(21);
  std::generate(batches.begin(), batches.end(), [&] { return time_each(count, step); });
  return quantile(batches, 0.5);
}

void spin_for(double length) {
  const double end = now() + length;
  while (now() < end) {
  }
}

// To the first or second of the cores that the process started with.
void pin(std::size_t which) {
  static const std::vector<std::size_t> allowed = [] {
    cpu_set_t set;
    sched_getaffinity(0, sizeof set, &set);
    std::vector<std::size_t> cores;
    for (std::size_t core = 0; core < CPU_SETSIZE; ++core) {
      if (CPU_ISSET(core, &set)) {
        cores.push_back(core);
      }
    }
    return cores;
  }();
  require(allowed.size() >= 2, "there are two cores to measure");
  cpu_set_t set{};
  CPU_SET(allowed[which], &set);
  sched_setaffinity(0, sizeof set, &set);
}

// Runs `measure` while another thread repeats `step` on the given core.
auto beside(std::size_t core, auto step, auto measure) {
  flag has_started{};
  const std::jthread other{[&](const std::stop_token& stop) {
    pin(core);
    has_started.store(1);
    while (!stop.stop_requested()) {
      step();
    }
  }};
  while (has_started.load() == 0) {
    sched_yield();
  }
  return measure();
}

void futex(flag& word, int operation, int value) {
  const timespec patience{0, 10'000'000};
  syscall(SYS_futex, &word, operation, value, &patience);
}

void print(const char* name, double value) {
  std::printf("%s=%.4g\n", name, value);
}

// In the model, a flag's round trip between two spinning cores takes three transfers.
double transfer() {
  flag ball{};
  const auto answer = [&] {
    if (ball.load() == 1) {
      ball.store(0, std::memory_order_release);
    }
  };
  const auto serve = [&] {
    ball.store(1, std::memory_order_release);
    while (ball.load() == 1) {
    }
  };
  return beside(1, answer, [&] { return typical(100, serve); }) / 3;
}

// A host moves virtual cores about, so over a few seconds they are both near and far.
void measure_transfers() {
  samples all(300);
  for (double& each : all) {
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
    each = transfer();
  }
  const double limit = 2 * quantile(all, 0.02);
  const auto far = std::partition(all.begin(), all.end(), [=](double t) { return t < limit; });
  print("near_transfer", quantile({all.begin(), far}, 0.5));
  if (far != all.end()) {
    print("far_transfer", quantile({far, all.end()}, 0.5));
  }
}

void measure_instructions() {
  flag word{};
  // Three loads to a store, as on the library's fast paths. The processor overlaps them.
  const auto accesses = [&] {
    constexpr auto relaxed = std::memory_order_relaxed;
    (void)(word.load(relaxed) + word.load(relaxed) + word.load(relaxed));
    word.store(0, relaxed);
  };
  print("access", typical(100'000, accesses) / 4);
  print("atomic", typical(100'000, [&] { word.fetch_add(1); }));
  print("pause", typical(10'000, objmon::arch::cpu::pause));
  print("clock", typical(10'000, [] { now(); }));
}

void measure_scheduling() {
  flag word{};
  const double call = typical(1000, [&] { futex(word, FUTEX_WAKE_PRIVATE, 1); });
  const double yield = typical(1000, sched_yield);
  const double change =
      beside(0, sched_yield, [] { return typical(200, sched_yield); }) / 2 - yield;
  print("system_call", call);
  print("yield", yield);
  print("context_switch", change);

  constexpr int rounds = 2000;
  std::atomic<double> woke_at{0};
  std::atomic<double> sleepers_cpu{0};
  const auto sleep = [&] {
    futex(word, FUTEX_WAIT_PRIVATE, 0);
    if (word.exchange(0) != 0) {
      woke_at = now();
      sleepers_cpu = now(CLOCK_THREAD_CPUTIME_ID);
    }
  };
  samples calls;
  samples latencies;
  beside(1, sleep, [&] {
    for (int round = 0; round < rounds; ++round) {
      spin_for(20'000);
      const double start = now();
      word.store(1);
      futex(word, FUTEX_WAKE_PRIVATE, 1);
      calls.push_back(now() - start);
      while (woke_at < start) {
      }
      latencies.push_back(woke_at - start);
    }
  });
  print("sleep", sleepers_cpu / rounds - call - change);
  print("wake", quantile(calls, 0.5) - call);
  print("wake_latency", quantile(latencies, 0.5) - call - change);
}

// The other core reads the clock without a break, so a gap in its readings is an interrupt.
void measure_heavy_fence() {
  const auto membarrier = [](int command) {
    require(syscall(SYS_membarrier, command, 0, 0) == 0, "the system has a heavy fence");
  };
  membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
  constexpr double shortest_interrupt = 500;  // longer than a cache miss
  samples gaps;
  samples calls(2000);
  auto watch = [&, last = now()]() mutable {
    const double reading = now();
    if (reading - last > shortest_interrupt) {
      gaps.push_back(reading - last);
    }
    last = reading;
  };
  beside(1, watch, [&] {
    for (double& each : calls) {
      spin_for(20'000);
      each = time_each(1, [&] { membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED); });
    }
  });
  print("heavy_fence", quantile(calls, 0.5));
  print("interrupt", quantile(gaps, 0.5));
}

}  // namespace

int main(int argc, char** argv) {
  pin(0);
  if (argc > 1 && std::string_view{argv[1]} == "--transfer") {
    print("transfer", transfer());
    return 0;
  }
  measure_instructions();
  measure_transfers();
  measure_scheduling();
  measure_heavy_fence();
}
