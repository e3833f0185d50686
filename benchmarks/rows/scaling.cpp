// Whether ten times the holds, monitors or threads costs more than ten times the time. Each row
// compares the cost of one operation at two sizes, so a ratio of 1 is linear.
#include <algorithm>
#include <cstddef>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include <objmon/objmon.hpp>

#include "contestants/monitor.hpp"
#include "workloads/locking.hpp"
#include "workloads/waiting.hpp"

namespace bench {
namespace {

using objmon::object_monitor;

// Takes every monitor `Depth` times, then releases them all in a random order.
template <int Depth>
void hold_all(benchmark::State& state, const shape& size) {
  std::vector<object_monitor> monitors(static_cast<std::size_t>(size.locks));
  std::vector<unsigned> order(monitors.size());
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), std::minstd_rand{1});
  while (state.KeepRunningBatch(size.locks)) {
    for (object_monitor& each : monitors) {
      for (int level = 0; level < Depth; ++level) {
        each.lock();
      }
    }
    for (const unsigned index : order) {
      for (int level = 0; level < Depth; ++level) {
        require(monitors[index].try_unlock(), "every hold is still there");
      }
    }
  }
}

template <workload_function Run, int shape::* Dimension, int Value>
void resized(benchmark::State& state, const shape& size) {
  shape changed = size;
  changed.*Dimension = Value;
  Run(state, changed);
}

template <workload_function Run, int shape::* Dimension, int Small>
add_row tenfold(const std::string& name, const std::string& title, shape size = {}) {
  return add_row{{
      .name = "scale/" + name,
      .title = title,
      .size = size,
      .contestants = {{std::to_string(10 * Small), role::subject,
                       resized<Run, Dimension, 10 * Small>},
                      {std::to_string(Small), role::peer, resized<Run, Dimension, Small>}},
  }};
}

const add_row added[]{
    tenfold<hold_all<1>, &shape::locks, 10'000>("holds", "Monitors held by one thread"),
    tenfold<hold_all<2>, &shape::locks, 10'000>("nested", "Monitors held twice by one thread"),
    tenfold<contend<object_monitor>, &shape::locks, 10'000>(
        "monitors", "Monitors that 2 threads lock at random", {.threads = 2}),
    tenfold<hot_lock<object_monitor>, &shape::threads, 20>("lockers", "Threads on one hot lock",
                                                           {.threads = 20}),
    tenfold<barrier<object_monitor, wait_set>, &shape::threads, 20>(
        "waiters", "Threads at a barrier by notify_all", {.threads = 20}),
};

}  // namespace
}  // namespace bench
