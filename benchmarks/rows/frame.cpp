// What a thread with a deadline meets: busy neighbours, many locks, and an owner that never rests.
#include <linux/sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <objmon/objmon.hpp>
#include <stop_token>
#include <thread>
#include <utility>
#include <vector>

#include "contestants/abseil_mutex.hpp"
#include "contestants/nsync_mutex.hpp"
#include "contestants/tbb_mutex.hpp"
#include "harness/fresh_process.hpp"
#include "harness/probe.hpp"
#include "workloads/locking.hpp"

namespace bench {
namespace {

using objmon::object_monitor;
using std::chrono::nanoseconds;
using std::this_thread::sleep_for;

// The standard library's counterpart of a monitor.
struct std_monitor : std::mutex {
  std::condition_variable changed;

  void notify_one() { changed.notify_one(); }
  void wait(auto ready) {
    std::unique_lock<std::mutex> lock{*this, std::adopt_lock};
    changed.wait(lock, ready);
    lock.release();
  }
  bool wait_for(nanoseconds length, auto ready) {
    std::unique_lock<std::mutex> lock{*this, std::adopt_lock};
    const bool result = changed.wait_for(lock, length, ready);
    lock.release();
    return result;
  }
};

// Returns once the new thread is on its core. There it calls step() until it is destroyed.
std::jthread repeating_on(int core, auto step) {
  semaphore placed;
  std::jthread thread{[core, step, &placed](const std::stop_token& stop) mutable {
    const pinned place{core};
    placed.release();
    while (!stop.stop_requested()) {
      step();
    }
  }};
  placed.acquire();
  return thread;
}

std::jthread busy_on(int core) {
  return repeating_on(core, [] {});
}

// A new thread, so that no run inherits what a lock has learned about the last one's.
void run_probe_on(int core, benchmark::State& state, const shape& size, auto round) {
  std::thread{[&] {
    const pinned place{core};
    probe::run(state, size, round);
  }}.join();
}

template <class Mutex>
void increment_slowly(counter<Mutex>& target, std::uint64_t steps) {
  const std::uint32_t seen = target.count;
  work(seen, steps);
  target.count = seen + 1;
}

template <class Mutex>
void timed_increment(probe& watch, counter<Mutex>& target) {
  watch.time([&] { target.mutex.lock(); });
  ++target.count;
  target.mutex.unlock();
}

// One thread relocks without a pause. Another sleeps for outside_ns between its holds.
template <class Mutex>
void occasional_contender(benchmark::State& state, const shape& size) {
  struct {
    alignas(apart) counter<Mutex> object;
    alignas(apart) std::uint64_t relocks = 0;
    alignas(apart) std::uint64_t visits = 0;
  } shared;
  {
    const auto relock = [&shared, uses = size.uses, steps = steps_for(size.section_ns)] {
      for (int use = 0; use < uses; ++use) {
        const inlined_guard hold{shared.object.mutex};
        increment_slowly(shared.object, steps);
      }
      shared.relocks += static_cast<std::uint64_t>(uses);
    };
    const auto owner = repeating_on(1, relock);
    run_probe_on(0, state, size, [&](probe& watch) {
      sleep_for(nanoseconds{size.outside_ns});
      timed_increment(watch, shared.object);
      ++shared.visits;
    });
  }
  require_total<Mutex>({&shared.object, 1}, shared.relocks + shared.visits);
}

// The same among more busy threads than cores, which the scheduler places as it likes.
template <class Mutex>
void visitor_in_crowd(benchmark::State& state, const shape& size) {
  alignas(apart) counter<Mutex> object;
  std::atomic<std::uint64_t> holds{0};
  {
    const auto relock = [&](const std::stop_token& stop) {
      const std::uint64_t steps = steps_for(size.section_ns);
      std::uint64_t own = 0;
      for (; !stop.stop_requested(); ++own) {
        increment(object);
        work(own, steps);
      }
      holds += own;
    };
    std::vector<std::jthread> crowd(static_cast<std::size_t>(size.threads - 1));
    std::ranges::generate(crowd, [&] { return std::jthread{relock}; });
    const std::jthread visitor{[&] {
      probe::run(state, size, [&](probe& watch) {
        sleep_for(nanoseconds{size.outside_ns});
        timed_increment(watch, object);
        ++holds;
      });
    }};
  }
  require_total<Mutex>({&object, 1}, holds);
}

bool is_biased(const object_monitor& monitor) {
  return monitor.state() == objmon::lock_state::biased;
}

bool is_biased(const std::mutex&) {
  return false;
}

struct pass_result {
  std::chrono::duration<double> took{};
  int biased = 0;
};

// One thread uses each object many times and stays busy. Another then locks each once.
template <class Mutex>
pass_result time_one_pass(const shape& size) {
  std::vector<counter<Mutex>> objects(static_cast<std::size_t>(size.locks));
  semaphore loaded;
  const auto loader = repeating_on(1, [&, done = false]() mutable {
    if (std::exchange(done, true)) {
      return;
    }
    const std::uint64_t steps = steps_for(size.section_ns);
    for (counter<Mutex>& object : objects) {
      for (int use = 0; use < size.uses; ++use) {
        const inlined_guard hold{object.mutex};
        increment_slowly(object, steps);
      }
    }
    loaded.release();
  });
  const pinned place{0};
  loaded.acquire();
  pass_result result;
  for (const counter<Mutex>& object : objects) {
    result.biased += is_biased(object.mutex) ? 1 : 0;
  }
  const auto start = std::chrono::steady_clock::now();
  for (counter<Mutex>& object : objects) {
    increment(object);
  }
  result.took = std::chrono::steady_clock::now() - start;
  require_total<Mutex>(objects, objects.size() * static_cast<std::uint64_t>(size.uses + 1));
  return result;
}

// One operation is one pass. A process that has revoked many biases grants none for a while, so a
// second pass in it would find nothing to revoke.
template <class Mutex>
void pass_over_used_objects(benchmark::State& state, const shape& size) {
  while (state.KeepRunning()) {
    const pass_result pass = in_fresh_process(60, [&] { return time_one_pass<Mutex>(size); });
    state.SetIterationTime(pass.took.count());
    state.counters["biased_objects"] = pass.biased;
  }
}

// Once a frame, a thread that shares its core with a busy one needs the next of the locks, just as
// a thread on another core has taken it.
template <class Mutex>
void beside_busy_thread(benchmark::State& state, const shape& size) {
  std::vector<counter<Mutex>> objects(static_cast<std::size_t>(size.locks));
  const std::uint64_t steps = steps_for(size.section_ns);
  std::atomic<counter<Mutex>*> to_hold{nullptr};
  std::size_t frames = 0;
  const auto neighbour = busy_on(0);
  const auto holder = repeating_on(1, [&] {
    if (counter<Mutex>* object = to_hold) {
      const inlined_guard hold{object->mutex};
      to_hold = nullptr;
      increment_slowly(*object, steps);
    }
  });
  run_probe_on(0, state, size, [&](probe& watch) {
    sleep_for(nanoseconds{size.outside_ns});
    counter<Mutex>& object = objects[frames++ % objects.size()];
    to_hold = &object;
    while (to_hold != nullptr) {
    }
    timed_increment(watch, object);
  });
  require_total<Mutex>(objects, 2 * frames);
}

// Nobody notifies, so the wait is the timeout and its lateness.
template <class Monitor>
void timed_wait(benchmark::State& state, const shape& size) {
  const nanoseconds timeout{size.outside_ns};
  Monitor monitor;
  const auto neighbour = busy_on(0);
  run_probe_on(0, state, size, [&](probe& watch) {
    const inlined_guard hold{monitor};
    const auto waited = watch.time([&] { (void)monitor.wait_for(timeout, [] { return false; }); });
    require(waited >= timeout, "no timeout is early");
  });
}

// A client waits for each reply on the next of the monitors. The server sleeps before it replies.
template <class Monitor>
void futures(benchmark::State& state, const shape& size) {
  struct future {
    Monitor monitor;
    std::size_t replies = 0;
  };
  std::vector<future> pool(static_cast<std::size_t>(size.locks));
  future* requested = nullptr;
  semaphore request;
  const auto ask = [&](future* next) {
    requested = next;
    request.release();
  };
  const std::jthread server{[&] {
    for (request.acquire(); requested != nullptr; request.acquire()) {
      future& reply = *requested;
      sleep_for(nanoseconds{size.outside_ns});
      const inlined_guard hold{reply.monitor};
      ++reply.replies;
      reply.monitor.notify_one();
    }
  }};
  std::size_t sent = 0;
  run_probe_on(0, state, size, [&](probe& watch) {
    future& reply = pool[sent % pool.size()];
    const std::size_t earlier = sent++ / pool.size();
    ask(&reply);
    const inlined_guard hold{reply.monitor};
    watch.time([&] { reply.monitor.wait([&] { return reply.replies != earlier; }); });
    require(reply.replies == earlier + 1, "each request has one reply");
  });
  ask(nullptr);
}

// Each thread takes two neighbouring locks of a ring, and sleeps while it holds them.
template <class Mutex>
void sleeping_holders(benchmark::State& state, const shape& size) {
  std::vector<counter<Mutex>> ring(static_cast<std::size_t>(size.locks));
  const auto holds = run_crew(state, size, [&](worker& self) {
    const auto place = static_cast<std::size_t>(self.index());
    counter<Mutex>& left = ring[place % ring.size()];
    counter<Mutex>& right = ring[(place + 1) % ring.size()];
    self.repeat([&](auto& watch) {
      {
        watch.start();
        const std::scoped_lock hold{left.mutex, right.mutex};
        watch.stop();
        const std::array seen{left.count, right.count};
        sleep_for(nanoseconds{size.section_ns});
        left.count = seen[0] + 1;
        right.count = seen[1] + 1;
      }
      sleep_for(nanoseconds{size.outside_ns});
    });
  });
  require_total<Mutex>(ring, 2 * holds);
}

// Gives the caller a quarter of each period. glibc has no wrapper for sched_setattr(2).
bool enter_deadline_class(std::uint64_t period_ns) {
  struct {
    std::uint32_t size = sizeof *this;
    std::uint32_t policy = SCHED_DEADLINE;
    std::uint64_t flags = 0;
    std::int32_t nice = 0;
    std::uint32_t priority = 0;
    std::uint64_t runtime = 0;
    std::uint64_t deadline = 0;
    std::uint64_t period = 0;
  } attributes{.runtime = period_ns / 4, .deadline = period_ns, .period = period_ns};
  return syscall(SYS_sched_setattr, 0, &attributes, 0) == 0;
}

// Once a period, a SCHED_DEADLINE thread is woken by one that holds the lock that it needs. If it
// yields, or spins its budget away, the kernel stops it until its next period.
template <class Mutex>
void deadline_thread(benchmark::State& state, const shape& size) {
  counter<Mutex> object;
  std::uint64_t periods = 0;
  std::atomic<bool> over{false};
  semaphore idle;
  semaphore held;
  std::jthread holder{[&, steps = steps_for(size.section_ns)] {
    for (idle.acquire(); !over; idle.acquire()) {
      sleep_for(nanoseconds{size.outside_ns});
      const inlined_guard hold{object.mutex};
      held.release();
      increment_slowly(object, steps);
    }
  }};
  // The class admits no thread that is pinned.
  std::thread{[&] {
    if (!enter_deadline_class(static_cast<std::uint64_t>(size.outside_ns))) {
      state.SkipWithError("skipped: SCHED_DEADLINE needs CAP_SYS_NICE and the use of every core");
      return;
    }
    probe::run(state, size, [&](probe& watch) {
      idle.release();
      held.acquire();
      timed_increment(watch, object);
      ++periods;
    });
  }}.join();
  over = true;
  idle.release();
  holder.join();
  require_total<Mutex>({&object, 1}, 2 * periods);
}

std::vector<contestant> beside_std(workload_function ours, workload_function theirs) {
  return {{"objmon", role::subject, ours}, {"std", role::peer, theirs}};
}

std::vector<contestant> occasional_contenders(role other_libraries) {
  return {{"objmon", role::subject, occasional_contender<object_monitor>},
          {"std", role::peer, occasional_contender<std::mutex>},
          {"abseil", other_libraries, occasional_contender<abseil_mutex>},
          {"nsync", other_libraries, occasional_contender<nsync_mutex>},
          {"tbb", other_libraries, occasional_contender<tbb_mutex>}};
}

// Rare operations need long runs to fill a percentile.
const add_row added[]{
    add_row{{
        .name = "frame/occasional/1us",
        .title = "Locking now and then, behind 1 us sections",
        .target = 20,
        .judged_by = metric::p99_wait,
        .size = {.threads = 2, .section_ns = 1000, .outside_ns = 200'000},
        .run_length = 3,
        .contestants = occasional_contenders(role::peer),
    }},
    add_row{{
        .name = "frame/occasional/10ns",
        .title = "Locking now and then, behind 10 ns sections",
        .target = 1,
        .judged_by = metric::p99_wait,
        .size = {.threads = 2, .section_ns = 10, .outside_ns = 200'000},
        .run_length = 3,
        .contestants = occasional_contenders(role::reference),
    }},
    add_row{{
        .name = "frame/occasional/no-gap",
        .title = "The same with no instruction between the sections",
        .target = 1,
        .judged_by = metric::p99_wait,
        .size = {.threads = 2, .section_ns = 10, .outside_ns = 200'000, .uses = 100'000},
        .run_length = 3,
        .contestants = occasional_contenders(role::reference),
    }},
    add_row{{
        .name = "frame/crowd",
        .title = "Locking now and then, among 8 threads that keep locking",
        .target = 1,
        .judged_by = metric::p99_wait,
        .size = {.threads = 9, .section_ns = 300, .outside_ns = 200'000},
        .run_length = 3,
        .contestants = beside_std(visitor_in_crowd<object_monitor>, visitor_in_crowd<std::mutex>),
    }},
    add_row{{
        .name = "frame/once",
        .title = "Taking once a frame a lock that is used all frame",
        .target = 0.5,
        .judged_by = metric::p90_wait,
        .size = {.threads = 2, .section_ns = 10, .outside_ns = 8'000'000},
        .run_length = 12,
        .contestants = occasional_contenders(role::peer),
    }},
    add_row{{
        .name = "frame/pass",
        .title = "One pass over 4,000 objects biased to a busy thread",
        .target = 0.5,
        .size = {.threads = 2, .section_ns = 30, .locks = 4000, .uses = 3000},
        .contestants =
            beside_std(pass_over_used_objects<object_monitor>, pass_over_used_objects<std::mutex>),
    }},
    add_row{{
        .name = "frame/beside-busy",
        .title = "64 locks held 50 us, beside a busy thread",
        .target = 0.9,
        .size = {.threads = 2, .section_ns = 50'000, .outside_ns = 2'000'000, .locks = 64},
        .run_length = 2,
        .wait_limit_ns = 1'000'000,
        .contestants =
            beside_std(beside_busy_thread<object_monitor>, beside_busy_thread<std::mutex>),
    }},
    add_row{{
        .name = "frame/wait_for",
        .title = "wait_for(200us) beside a busy thread",
        .target = 0.95,
        .judged_by = metric::median_wait,
        .size = {.threads = 1, .outside_ns = 200'000},
        .contestants = beside_std(timed_wait<object_monitor>, timed_wait<std_monitor>),
    }},
    add_row{{
        .name = "frame/futures",
        .title = "Waiting for each of 64 futures",
        .target = 0.8,
        .judged_by = metric::cpu,
        .size = {.threads = 2, .outside_ns = 500'000, .locks = 64},
        .run_length = 2,
        .contestants = beside_std(futures<object_monitor>, futures<std_monitor>),
    }},
    add_row{{
        .name = "frame/scoped_lock",
        .title = "std::scoped_lock behind sleeping holders",
        .target = 0.8,
        .judged_by = metric::cpu,
        .size = {.threads = 5, .section_ns = 200'000, .outside_ns = 50'000, .locks = 5},
        .run_length = 2,
        .contestants = beside_std(sleeping_holders<object_monitor>, sleeping_holders<std::mutex>),
    }},
    add_row{{
        .name = "frame/deadline",
        .title = "A SCHED_DEADLINE thread with a period of 8 ms",
        .judged_by = metric::p90_wait,
        .size = {.threads = 2, .section_ns = 200'000, .outside_ns = 8'000'000},
        .run_length = 3,
        .wait_limit_ns = 4'000'000,
        .contestants = beside_std(deadline_thread<object_monitor>, deadline_thread<std::mutex>),
    }},
};

}  // namespace
}  // namespace bench
