// The workloads that only lock and unlock. Each checks that no increment was lost.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "harness/crew.hpp"
#include "harness/registry.hpp"
#include "harness/work.hpp"

namespace bench {

template <class Mutex>
struct counter {
  Mutex mutex;
  std::uint32_t count = 0;  // may wrap
};

// A compiler may leave std::lock_guard out of line for one lock and not for another. This times
// every lock's own members; the interfaces rows show what the guards add.
template <class Mutex>
class inlined_guard {
 public:
  [[gnu::always_inline]] explicit inlined_guard(Mutex& mutex) : mutex_{mutex} { mutex_.lock(); }
  [[gnu::always_inline]] ~inlined_guard() { mutex_.unlock(); }
  inlined_guard(const inlined_guard&) = delete;

 private:
  Mutex& mutex_;
};

template <class Mutex>
void require_total(std::span<const counter<Mutex>> counters, std::uint64_t increments) {
  std::uint32_t total = 0;
  for (const auto& each : counters) {
    total += each.count;
  }
  require(total == static_cast<std::uint32_t>(increments), "no increment is lost");
}

// The barrier keeps the compiler from merging increments, even when there is no lock.
template <class Mutex, int Depth = 1>
[[gnu::always_inline]] inline void increment(counter<Mutex>& target) {
  const inlined_guard hold{target.mutex};
  if constexpr (Depth > 1) {
    increment<Mutex, Depth - 1>(target);
  } else {
    ++target.count;
    benchmark::ClobberMemory();
  }
}

template <class Mutex, int Depth = 1>
[[gnu::noinline]] void increment_by_call(counter<Mutex>& target) {
  increment<Mutex, Depth>(target);
}

// One thread increments one counter.
template <class Mutex, void (*Increment)(counter<Mutex>&)>
void uncontended(benchmark::State& state, const shape&) {
  alignas(apart) counter<Mutex> storage;
  auto* target = &storage;
  benchmark::DoNotOptimize(target);
  for ([[maybe_unused]] auto iteration : state) {
    Increment(*target);
  }
  require_total<Mutex>({target, 1}, static_cast<std::uint64_t>(state.iterations()));
}

// Two threads each work through half of the objects, then swap halves. They never contend, and both
// stay on their cores, which is when a process-wide fence costs most.
template <class Mutex>
void handover(benchmark::State& state, const shape& size) {
  std::vector<counter<Mutex>> objects(static_cast<std::size_t>(size.locks));
  const std::size_t half = objects.size() / 2;
  alignas(apart) std::atomic<std::size_t> halves_finished{0};

  const auto increments = run_crew(state, size, [&](worker& self) {
    const int uses = size.uses;
    std::uint64_t done = 0;
    for (std::size_t round = 0; self.running(); ++round) {
      const std::size_t mine = (round + static_cast<std::size_t>(self.index())) % 2;
      for (auto& object : std::span{objects}.subspan(mine * half, half)) {
        for (int use = 0; use < uses; ++use) {
          increment(object);
        }
        done += static_cast<std::uint64_t>(uses);
        self.set_operations(done);
      }
      // Relaxed, because it is for the locks to order the accesses to the objects.
      halves_finished.fetch_add(1, std::memory_order_relaxed);
      while (halves_finished.load(std::memory_order_relaxed) < 2 * (round + 1) && self.running()) {
        std::this_thread::yield();
      }
    }
  });
  require_total<Mutex>(objects, increments);
}

// Every thread does nothing but increment the same counter.
template <class Mutex>
void hot_lock(benchmark::State& state, const shape& size) {
  struct alignas(apart) {
    counter<Mutex> object;
  } isolated;

  const auto increments = run_crew(state, size, [&](worker& self) {
    self.repeat([&object = isolated.object](auto& watch) {
      watch.start();
      const inlined_guard hold{object.mutex};
      watch.stop();
      ++object.count;
    });
  });
  require_total<Mutex>({&isolated.object, 1}, increments);
}

// Every thread picks a lock at random, computes while it holds it, and computes some more outside.
template <class Mutex>
void contend(benchmark::State& state, const shape& size) {
  if (size.locks == 1 && size.section_ns == 0 && size.outside_ns == 0) {
    hot_lock<Mutex>(state, size);  // choosing a lock would cost as much as taking it
    return;
  }
  // The spare objects at each end keep other allocations out of the locks' cache lines.
  const auto locks = static_cast<std::size_t>(size.locks);
  std::vector<counter<Mutex>> padded(locks + (2 * apart));
  const auto objects = std::span{padded}.subspan(apart, locks);
  const std::uint64_t inside = steps_for(size.section_ns);
  const std::uint64_t outside = steps_for(size.outside_ns);

  const auto increments = run_crew(state, size, [&](worker& self) {
    auto random = static_cast<std::uint64_t>(self.index()) + 1;
    self.repeat([=](auto& watch) mutable {
      random = scramble(random);
      auto& object = objects[((random >> 32U) * objects.size()) >> 32U];
      {
        watch.start();
        const inlined_guard hold{object.mutex};
        watch.stop();
        // Starting from the count ties the work to the hold, so the CPU cannot run it ahead.
        const std::uint32_t seen = object.count;
        random = work(random + (inside > 0 ? seen : 0), inside);
        object.count = seen + 1;
      }
      random = work(random, outside);
    });
  });
  require_total<Mutex>(objects, increments);
}

template <class Mutex>
void enter_uncontended(const std::string& name, role plays) {
  enter_workload("inline", {name, plays, uncontended<Mutex, increment<Mutex>>});
  enter_workload("call", {name, plays, uncontended<Mutex, increment_by_call<Mutex>>});
}

template <class Mutex>
void enter_recursion(const std::string& name, role plays) {
  enter_workload("recursion", {name, plays, uncontended<Mutex, increment_by_call<Mutex, 3>>});
}

template <class Mutex>
void enter_locking(const std::string& name, role plays) {
  enter_uncontended<Mutex>(name, plays);
  enter_workload("handover", {name, plays, handover<Mutex>});
  enter_workload("contend", {name, plays, contend<Mutex>});
}

}  // namespace bench
