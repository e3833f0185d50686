// Shared mode and conditional sections, beside the peers' own.
#include <oneapi/tbb/rw_mutex.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <latch>
#include <objmon/objmon.hpp>
#include <shared_mutex>
#include <string>
#include <thread>
#include <vector>

#ifdef BENCH_WITH_FOLLY
#include <folly/SharedMutex.h>
#endif

#include "contestants/abseil_mutex.hpp"
#include "contestants/nsync_mutex.hpp"
#include "harness/probe.hpp"
#include "workloads/locking.hpp"

namespace bench {
namespace {

struct abseil_shared : abseil_mutex {
  void lock_shared() { native.ReaderLock(); }
  void unlock_shared() { native.ReaderUnlock(); }
  void lock_when(auto ready) { native.LockWhen(absl::Condition{&ready}); }
};

struct nsync_shared : nsync_mutex {
  void lock_shared() { nsync::nsync_mu_rlock(&native); }
  void unlock_shared() { nsync::nsync_mu_runlock(&native); }

  template <class Ready>
  void lock_when(Ready ready) {
    const auto evaluate = [](const void* predicate) {
      return (*static_cast<const Ready*>(predicate))() ? 1 : 0;
    };
    lock();
    nsync::nsync_mu_wait(&native, evaluate, &ready, nullptr);
  }
};

// A writer keeps the two halves equal.
template <class Mutex>
struct alignas(apart) pair_of_counts {
  Mutex mutex;
  std::uint32_t left = 0;
  std::uint32_t right = 0;

  [[gnu::always_inline]] void read(auto& watch) {
    watch.start();
    mutex.lock_shared();
    watch.stop();
    const bool is_whole = left == right;
    mutex.unlock_shared();
    require(is_whole, "no reader sees half of a write");
  }

  [[gnu::always_inline]] void write(auto& watch) {
    watch.start();
    const inlined_guard hold{mutex};
    watch.stop();
    ++left;
    ++right;
  }
};

// One operation in size.uses is a write, at random. With no uses, none is.
template <class Mutex>
void mixed(benchmark::State& state, const shape& size) {
  std::vector<pair_of_counts<Mutex>> objects(static_cast<std::size_t>(size.locks));
  const auto mean_gap = static_cast<std::uint64_t>(size.uses);
  const std::size_t mask = objects.size() - 1;
  run_crew(state, size, [&](worker& self) {
    auto random = static_cast<std::uint64_t>(self.index()) + 1;
    std::uint64_t until_write = mean_gap != 0 ? 1 : UINT64_MAX;
    self.repeat([=, first = objects.data(), index = random](auto& watch) mutable {
      index = ((5 * index) + 1) & mask;
      if (--until_write != 0) {
        first[index].read(watch);
        return;
      }
      first[index].write(watch);
      random = mean_gap > 1 ? scramble(random) : 0;
      until_write = 1 + (((random >> 32U) * ((2 * mean_gap) - 1)) >> 32U);
    });
  });
}

// The writer sleeps between writes, and the readers never do. Idle threads have each read as well.
template <class Mutex>
void time_writes(benchmark::State& state, const shape& size) {
  pair_of_counts<Mutex> object;
  no_stopwatch untimed;
  std::latch have_read{size.bystanders};
  semaphore over;
  std::vector<std::jthread> threads;
  threads.reserve(static_cast<std::size_t>(size.bystanders) +
                  static_cast<std::size_t>(size.threads));
  for (int index = 0; index < size.bystanders; ++index) {
    threads.emplace_back([&] {
      for (int use = 0; use < size.uses; ++use) {
        object.read(untimed);
      }
      have_read.count_down();
      over.acquire();
    });
  }
  have_read.wait();
  for (int index = 1; index < size.threads; ++index) {
    threads.emplace_back([&, index](const std::stop_token& stop) {
      const pinned place{index};
      while (!stop.stop_requested()) {
        object.read(untimed);
      }
    });
  }
  std::thread{[&] {
    const pinned place{0};
    probe::run(state, size, [&](probe& watch) {
      std::this_thread::sleep_for(std::chrono::nanoseconds{size.outside_ns});
      watch.time([&] { object.mutex.lock(); });
      object.right = ++object.left;
      object.mutex.unlock();
    });
  }}.join();
  for (int index = 0; index < size.bystanders; ++index) {
    over.release();
  }
}

// Each thread awaits its own turn. One operation is one turn.
template <class Mutex>
void take_turns(benchmark::State& state, const shape& size) {
  struct alignas(apart) {
    Mutex mutex;
    int next = 0;
    bool closed = false;
  } ring;
  run_crew(state, size, [&](worker& self) {
    self.repeat([&ring, &size, own = self.index()](auto& watch) {
      watch.start();
      ring.mutex.lock_when([&ring, own] { return ring.next == own || ring.closed; });
      watch.stop();
      require(ring.next == own || ring.closed, "the players take turns");
      ring.next = (own + 1) % size.threads;
      ring.mutex.unlock();
    });
    const inlined_guard hold{ring.mutex};
    ring.closed = true;
  });
}

template <class Mutex>
void enter_shared(const std::string& name, role plays) {
  enter_workload("mixed", {name, plays, mixed<Mutex>});
  enter_workload("writer", {name, plays, time_writes<Mutex>});
}

void add_mixed(const std::string& name, const std::string& title, double target, shape size) {
  const add_row added{{.name = "shared/" + name,
                       .title = title,
                       .target = target,
                       .size = size,
                       .workload = "mixed"}};
}

void add_writer(const std::string& name, const std::string& title, double target, shape size) {
  size.outside_ns = 200'000;
  const add_row added{{.name = "shared/" + name,
                       .title = title,
                       .target = target,
                       .judged_by = metric::p99_wait,
                       .size = size,
                       .workload = "writer",
                       .run_length = 3}};
}

void add_rows() {
  add_mixed("reads/1", "Only reads, 1 thread", 4, {.threads = 1, .uses = 0});
  add_mixed("reads/2", "Only reads, 2 threads", 15, {.threads = 2, .uses = 0});
  add_mixed("reads/8", "Only reads, 8 threads", 15, {.threads = 8, .uses = 0});
  for (const auto& [uses, target] :
       {std::pair{100'000, 10.0}, {1000, 3.5}, {100, 2.5}, {10, 1.5}, {2, 1.5}}) {
    const std::string odds = std::to_string(uses);
    add_mixed("mixed/" + odds, "1 write in " + odds + ", 2 threads", target,
              {.threads = 2, .uses = uses});
  }
  add_mixed("writes", "Only writes, 1 thread", 3, {.threads = 1, .uses = 1});
  add_mixed("many-locks", "1 write in 100 over 1,024 locks, 2 threads", 0,
            {.threads = 2, .locks = 1024, .uses = 100});
  add_writer("writer", "A writer beside a constant reader", 1, {.threads = 2});
  add_writer("idle/1000", "The same with 1,000 idle threads that have read", 0,
             {.threads = 2, .uses = 200, .bystanders = 1000});
  add_writer("idle/10000", "The same with 10,000", 0,
             {.threads = 2, .uses = 200, .bystanders = 10'000});

  const add_row turns{{.name = "await/40",
                       .title = "40 threads that each await their own turn",
                       .target = 2,
                       .size = {.threads = 40},
                       .workload = "turns"}};
}

const at_start add_all{[] {
  add_rows();
  enter_shared<objmon::shared_mutex>("objmon", role::subject);
  enter_shared<std::shared_mutex>("std", role::peer);
  enter_shared<abseil_shared>("abseil", role::peer);
  enter_shared<nsync_shared>("nsync", role::peer);
  enter_shared<tbb::rw_mutex>("tbb", role::peer);
#ifdef BENCH_WITH_FOLLY
  enter_shared<folly::SharedMutex>("folly", role::reference);
#endif
  enter_workload("turns", {"objmon", role::subject, take_turns<objmon::mutex>});
  enter_workload("turns", {"abseil", role::peer, take_turns<abseil_shared>});
  enter_workload("turns", {"nsync", role::peer, take_turns<nsync_shared>});
}};

}  // namespace
}  // namespace bench
