// One run of a workload on one contestant: its threads, their lengths of work, and the figures.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <thread>

#include "harness/threads.hpp"
#include "harness/wait_histogram.hpp"
#include "harness/work.hpp"
#include "hunt/workload.hpp"

namespace bench::hunt {

struct tail {
  double p99_ns = 0;
  double beyond_ns = 0;  // the mean of the slowest hundredth
  std::uint64_t samples = 0;
};

struct figures {
  double seconds = 0;
  double operations = 0;
  double cpu_seconds = 0;
  tail waits{};
  tail first_thread_waits{};  // kept apart if that thread differs, since the others would hide it
  tail writers_waits{};       // likewise, where locks are shared; the other two are then readers'
};

enum class stage { gathering, warming_up, measuring, over };

// One thread of a run. The atomics are relaxed: they publish nothing but themselves.
class alignas(apart) player {
 public:
  player(const workload& load, int index, const std::atomic<stage>& current);

  int index() const { return index_; }
  dice& random() { return random_; }
  std::uint64_t operations() const { return operations_.load(std::memory_order_relaxed); }
  const wait_histogram& waits() const { return waits_; }
  const wait_histogram& writers_waits() const { return writers_waits_; }
  // Where locks are shared: whether this operation is to write.
  bool writes() const { return writes_; }

  // Calls operation() until the run is over. Each call must end its wait by calling served().
  template <class Operation>
  void repeat(Operation operation) {
    while (current() != stage::over) {
      writes_ = load_.write_odds > 0 && random_.one_in(load_.write_odds);
      timing_ = timed_odds_ == 1 || (writes_ && load_.write_odds >= timed_odds_) ||
                random_.one_in(timed_odds_);
      if (timing_) {
        asked_ = clock::now();
      }
      operation();
      // A wait counts by when it ends, or one that outlasts the whole run would be missed.
      if (timing_ && current() != stage::warming_up) {
        (writes_ ? writers_waits_ : waits_)
            .record(static_cast<std::uint64_t>((served_ - asked_) / std::chrono::nanoseconds{1}));
      }
      operations_.store(operations() + 1, std::memory_order_relaxed);
      stay_outside();
    }
  }

  void served() {
    if (timing_) {
      served_ = clock::now();
    }
  }

  // The critical section. If two threads overlap in it, the count loses an increment.
  void stay_inside(std::uint64_t& count) {
    const std::uint64_t seen = count;
    spend_section(seen);
    count = seen + 1;
    ++sections_;
  }

  void read_inside(const std::uint64_t& count) {
    const std::uint64_t seen = count;
    spend_section(seen);
    require(count == seen, "no writer overlaps a reader");
  }

  std::uint64_t sections() const { return sections_; }

 private:
  using clock = std::chrono::steady_clock;

  stage current() const { return stage_.load(std::memory_order_relaxed); }

  std::uint64_t skewed(std::uint64_t steps, bool may_be_long) {
    return may_be_long && random_.one_in(long_odds) ? steps * long_factor : steps;
  }

  void spend_section(std::uint64_t seen) {
    work(seen, skewed(section_steps_, load_.skewed_sections));
    if (load_.sleep_odds > 0 && random_.one_in(load_.sleep_odds)) {
      std::this_thread::sleep_for(std::chrono::nanoseconds{load_.sleep_ns});
    }
  }

  void stay_outside() {
    work(sections_, skewed(outside_steps_, load_.skewed_outsides) + extra_steps_);
    std::this_thread::sleep_for(extra_sleep_);
  }

  workload load_;
  int index_;
  const std::atomic<stage>& stage_;
  dice random_;
  std::uint64_t section_steps_;
  std::uint64_t outside_steps_;
  std::uint64_t extra_steps_ = 0;
  std::chrono::nanoseconds extra_sleep_{0};
  int timed_odds_ = 1;
  bool timing_ = false;
  bool writes_ = false;
  clock::time_point asked_;
  clock::time_point served_;
  std::uint64_t sections_ = 0;
  std::atomic<std::uint64_t> operations_{0};
  wait_histogram waits_;
  wait_histogram writers_waits_;
};

struct script {
  std::function<void(player&)> play;
  std::function<void()> release_waiters;    // called once the run is over
  std::function<std::uint64_t()> sections;  // as counted under the locks
};

figures run(const workload& load, double seconds, const script& parts);

// The contestants, each in a source file of its own.
figures run_subject(const workload& load, double seconds);
figures run_std(const workload& load, double seconds);

}  // namespace bench::hunt
