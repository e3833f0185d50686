// What safepoints cost a mutator that is left alone, and how long stopping one or all takes.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <latch>
#include <mutex>
#include <objmon/safepoint.hpp>
#include <string>
#include <thread>
#include <vector>

#include "workloads/locking.hpp"

namespace bench {
namespace {

// The barrier stands for a loop's body: nothing that a poll reads can stay in a register.
template <bool Polls>
void loop(benchmark::State& state, const shape&) {
  const objmon::mutator_scope scope;
  for ([[maybe_unused]] auto iteration : state) {
    if constexpr (Polls) {
      objmon::safepoint_poll();
    }
    benchmark::ClobberMemory();
  }
}

[[gnu::noinline]] void increment_in_region(counter<std::mutex>& target) {
  const objmon::safe_region region;
  ++target.count;
  benchmark::ClobberMemory();
}

void regions(benchmark::State& state, const shape& size) {
  const objmon::mutator_scope scope;
  uncontended<std::mutex, increment_in_region>(state, size);
}

using stop_clock = std::chrono::steady_clock;

// Each of these returns the time at which the stop had taken effect.
stop_clock::time_point stop_all(const objmon::context_handle& /*target*/) {
  const objmon::stop_the_world stop;
  const auto stopped = stop_clock::now();
  require(objmon::at_safepoint(), "the world is stopped");
  return stopped;
}

stop_clock::time_point stop_one(const objmon::context_handle& target) {
  stop_clock::time_point stopped;
  require(objmon::handshake(target, [&] { stopped = stop_clock::now(); }), "the target stops");
  return stopped;
}

// The median time until the stop takes effect. Each mutator that polls has been released since the
// last stop, so it has to get a processor and reach a poll. If `OthersRest`, only the handshake's
// target polls, and the others are blocked on a monitor.
template <auto Stop, bool OthersRest = false>
void time_to_safepoint(benchmark::State& state, const shape& size) {
  using clock = stop_clock;
  objmon::object_monitor gate;
  objmon::context_handle target;
  gate.lock();
  std::atomic<bool> over{false};
  std::latch attached{size.threads};
  std::vector<std::jthread> mutators;
  mutators.reserve(static_cast<std::size_t>(size.threads));
  for (int index = 0; index < size.threads; ++index) {
    mutators.emplace_back([&, index] {
      const objmon::mutator_scope scope;
      if (index == 0) {
        target = objmon::this_context();
      }
      attached.count_down();
      if (OthersRest && index != 0) {
        const objmon::mutex_locker hold{gate};
      }
      while (!over.load(std::memory_order_relaxed)) {
        objmon::safepoint_poll();
      }
    });
  }
  attached.wait();
  {
    const objmon::stop_the_world warm_up;
  }

  std::vector<std::chrono::duration<double>> lengths;
  const auto end = clock::now() + std::chrono::duration<double>{size.seconds};
  for ([[maybe_unused]] auto iteration : state) {
    do {
      std::this_thread::sleep_for(std::chrono::microseconds{100});
      const auto asked = clock::now();
      lengths.emplace_back(Stop(target) - asked);
    } while (clock::now() < end);
    std::ranges::sort(lengths);
    state.SetIterationTime(lengths[lengths.size() / 2].count());
  }
  over = true;
  gate.unlock();
}

row stopping_row(int threads) {
  return {.name = "time-to-safepoint-" + std::to_string(threads),
          .title = "Stopping " + std::to_string(threads) + " mutators that poll in a tight loop",
          .size = {.threads = threads},
          .contestants = {{"objmon", role::subject, time_to_safepoint<stop_all>},
                          {"handshake", role::reference, time_to_safepoint<stop_one>}}};
}

row handshake_row(int threads) {
  return {.name = "handshake-" + std::to_string(threads),
          .title = "Stopping the one of " + std::to_string(threads) + " mutators that is running",
          .size = {.threads = threads},
          .contestants = {{"objmon", role::subject, time_to_safepoint<stop_one, true>},
                          {"stop_the_world", role::reference, time_to_safepoint<stop_all, true>}}};
}

const add_row polls{{
    .name = "safepoint-poll",
    .title = "A loop with a poll in it",
    .contestants = {{"objmon", role::subject, loop<true>},
                    {"no poll", role::reference, loop<false>}},
}};

const add_row safe_regions{{
    .name = "safe-region",
    .title = "Entering and leaving a safe region, through a call",
    .target = 2,
    .contestants = {{"objmon", role::subject, regions},
                    {"std::mutex", role::peer,
                     uncontended<std::mutex, increment_by_call<std::mutex>>}},
}};

const add_row stop_2{stopping_row(2)};
const add_row stop_8{stopping_row(8)};
const add_row stop_64{stopping_row(64)};
const add_row handshake_2{handshake_row(2)};
const add_row handshake_8{handshake_row(8)};
const add_row handshake_64{handshake_row(64)};

}  // namespace
}  // namespace bench
