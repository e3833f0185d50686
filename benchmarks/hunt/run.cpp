#include "hunt/run.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <deque>
#include <latch>
#include <optional>
#include <vector>

namespace bench::hunt {
namespace {

using clock = std::chrono::steady_clock;
using seconds_length = std::chrono::duration<double>;

constexpr double warm_up_fraction = 0.12;

// Reading the clock twice would be most of an operation that is shorter than this.
constexpr int short_operation_ns = 1000;
constexpr int short_operation_timed_odds = 16;

bool is_nice(const workload& load, int index) {
  return load.nice == niceness::everybody ||
         load.nice == (index == 0 ? niceness::first_thread : niceness::other_threads);
}

// On Linux, niceness belongs to a thread.
void become_nicer() {
  const auto self = static_cast<id_t>(gettid());
  require(setpriority(PRIO_PROCESS, self, getpriority(PRIO_PROCESS, self) + nice_step) == 0,
          "a thread can become nicer");
}

int count_neighbours(neighbours beside) {
  if (beside == neighbours::every_core) {
    const cpu_set_t cores = allowed_cores();
    return CPU_COUNT(&cores);
  }
  return beside == neighbours::one ? 1 : 0;
}

class team {
 public:
  team(const workload& load, const script& parts)
      : gathered_{load.threads + count_neighbours(load.beside)} {
    for (int index = 0; index < count_neighbours(load.beside); ++index) {
      neighbours_.emplace_back([this, index] {
        await_start(index);
        while (stage_.load(std::memory_order_relaxed) != stage::over) {
          work(1, steps_for(1000));
        }
      });
    }
    for (int index = 0; index < load.threads; ++index) {
      threads_.emplace_back([&, this, &self = players_.emplace_back(load, index, stage_)] {
        if (is_nice(load, self.index())) {
          become_nicer();
        }
        await_start(self.index());
        parts.play(self);
      });
    }
    gathered_.wait();
  }

  void enter(stage next) { stage_.store(next, std::memory_order_relaxed); }
  void join() { threads_.clear(); }
  const std::deque<player>& players() const { return players_; }

  // Running totals, of which only differences mean anything.
  figures totals() {
    figures now{.seconds = seconds_length{clock::now().time_since_epoch()}.count()};
    for (const player& each : players_) {
      now.operations += static_cast<double>(each.operations());
    }
    for (std::jthread& thread : threads_) {
      now.cpu_seconds += cpu_seconds(thread.native_handle());
    }
    return now;
  }

 private:
  // Linux may leave new threads on one core for longer than a run lasts, so they start spread out.
  void await_start(int index) {
    const pinned place{index};
    gathered_.count_down();
    while (stage_.load(std::memory_order_relaxed) == stage::gathering) {
      std::this_thread::sleep_for(std::chrono::microseconds{500});
    }
  }

  alignas(apart) std::atomic<stage> stage_{stage::gathering};
  std::latch gathered_;
  std::deque<player> players_;
  std::vector<std::jthread> threads_;
  std::vector<std::jthread> neighbours_;
};

tail tail_of(const wait_histogram& waits) {
  return {static_cast<double>(waits.p99()), waits.tail_mean(), waits.count()};
}

}  // namespace

player::player(const workload& load, int index, const std::atomic<stage>& current)
    : load_{load},
      index_{index},
      stage_{current},
      random_{(std::uint64_t{load.number} << 32U) + static_cast<std::uint64_t>(index)},
      section_steps_{steps_for(load.section_ns)},
      outside_steps_{steps_for(load.outside_ns)} {
  int least_ns = load.section_ns + load.outside_ns;
  if (index == 0) {
    extra_steps_ = steps_for(load.first_thread_work_ns);
    extra_sleep_ = std::chrono::nanoseconds{load.first_thread_sleep_ns};
    least_ns += load.first_thread_work_ns + load.first_thread_sleep_ns;
  }
  const bool may_run_freely = !load.waits() || load.kind == pattern::queues;
  if (may_run_freely && least_ns < short_operation_ns && load.sleep_odds != 1) {
    timed_odds_ = short_operation_timed_odds;
  }
}

figures run(const workload& load, double seconds, const script& parts) {
  std::optional<pinned> place;
  if (load.one_core) {
    place.emplace(0);
  }
  team all{load, parts};
  all.enter(stage::warming_up);
  std::this_thread::sleep_for(seconds_length{seconds * warm_up_fraction});
  all.enter(stage::measuring);
  const figures first = all.totals();
  std::this_thread::sleep_for(seconds_length{seconds});
  const figures last = all.totals();
  all.enter(stage::over);
  parts.release_waiters();
  all.join();

  std::uint64_t sections = 0;
  wait_histogram waits;
  wait_histogram first_thread_waits;
  wait_histogram writers_waits;
  for (const player& each : all.players()) {
    sections += each.sections();
    const bool stands_apart = each.index() == 0 && load.first_thread_differs();
    wait_histogram& group = stands_apart ? first_thread_waits : waits;
    group.merge(each.waits());
    writers_waits.merge(each.writers_waits());
  }
  require(parts.sections() == sections, "no increment is lost");
  return {.seconds = last.seconds - first.seconds,
          .operations = last.operations - first.operations,
          .cpu_seconds = last.cpu_seconds - first.cpu_seconds,
          .waits = tail_of(waits),
          .first_thread_waits = tail_of(first_thread_waits),
          .writers_waits = tail_of(writers_waits)};
}

}  // namespace bench::hunt
