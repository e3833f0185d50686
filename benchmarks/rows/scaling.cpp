// Whether ten times the holds, monitors or threads costs more than ten times the time. Each scale
// row compares the cost of one operation at two sizes, so a ratio of 1 is linear. The rows of
// crowds compare with the standard library instead.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <numeric>
#include <random>
#include <stop_token>
#include <string>
#include <thread>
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

// The main thread lets the others fall asleep at a barrier, untimed, and then arrives. One
// operation is one of them waking and coming back to the barrier.
template <class Mutex, class Condition>
void wake_sleepers(benchmark::State& state, const shape& /*size*/) {
  constexpr int sleepers = 200;
  meeting<Mutex, Condition> point;
  std::atomic<int> on_their_way{sleepers};
  std::vector<std::jthread> threads(sleepers);
  for (std::jthread& each : threads) {
    each = std::jthread{[&](const std::stop_token& stop) {
      for (std::uint64_t round = 0; !stop.stop_requested(); ++round) {
        if (--on_their_way == 0) {
          on_their_way.notify_one();
        }
        point.attend(round, sleepers + 1);
      }
    }};
  }
  const auto await_all = [&] {
    for (int left = on_their_way; left != 0; left = on_their_way) {
      on_their_way.wait(left);
    }
  };
  await_all();
  for (std::uint64_t round = 0; state.KeepRunningBatch(sleepers); ++round) {
    state.PauseTiming();
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
    on_their_way = sleepers;
    state.ResumeTiming();
    point.attend(round, sleepers + 1);
    await_all();
  }
  std::ranges::for_each(threads, &std::jthread::request_stop);
  point.close(point.all_arrived);
}

using std_condition = condition_from<std::condition_variable, notify::after_unlocking>;

const add_row added[]{
    tenfold<hold_all<1>, &shape::locks, 10'000>("holds", "Monitors held by one thread"),
    tenfold<hold_all<2>, &shape::locks, 10'000>("nested", "Monitors held twice by one thread"),
    tenfold<contend<object_monitor>, &shape::locks, 10'000>(
        "monitors", "Monitors that 2 threads lock at random", {.threads = 2}),
    tenfold<hot_lock<object_monitor>, &shape::threads, 20>("lockers", "Threads on one hot lock",
                                                           {.threads = 20}),
    tenfold<barrier<object_monitor, wait_set>, &shape::threads, 20>(
        "waiters", "Threads at a barrier by notify_all", {.threads = 20}),
    add_row{{
        .name = "crowd/barrier",
        .title = "Barrier by notify_all, 200 threads",
        .size = {.threads = 200},
        .contestants = {{"objmon", role::subject, barrier<object_monitor, wait_set>},
                        {"std", role::peer, barrier<std::mutex, std_condition>}},
    }},
    add_row{{
        .name = "crowd/asleep",
        .title = "notify_all to 200 sleeping threads",
        .contestants = {{"objmon", role::subject, wake_sleepers<object_monitor, wait_set>},
                        {"std", role::peer, wake_sleepers<std::mutex, std_condition>}},
    }},
};

}  // namespace
}  // namespace bench
