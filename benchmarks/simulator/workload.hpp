// What the simulated threads do. With no reads and no more lines, it is workloads/locking.hpp's
// `contend`, so the two can be compared.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <numeric>
#include <vector>

#include "harness/require.hpp"
#include "harness/wait_histogram.hpp"
#include "simulator/arena.hpp"
#include "simulator/baselines.hpp"
#include "simulator/machine.hpp"
#include "simulator/run.hpp"

namespace sim {

template <class Lock>
class workload {
 public:
  static run_result run(const run_plan& plan) { return workload{plan}.measure(); }

 private:
  struct object {
    Lock lock;
    word count;
    std::byte* lines = nullptr;
    bool is_written = false;
  };

  explicit workload(const run_plan& plan) : plan_{plan}, operations_(plan.threads) {
    for (std::size_t index = 0; index < plan.locks; ++index) {
      objects_.push_back(&arena::make<object>());
      objects_.back()->lines = static_cast<std::byte*>(arena::allocate(plan.lines * line_size));
    }
  }

  run_result measure() {
    const usage used = simulate(plan_.machine, plan_.threads + plan_.bystanders,
                                [this](std::size_t index) { live(index); });
    std::uint32_t counted = 0;
    for (const object* each : objects_) {
      counted += each->count.raw();
    }
    bench::require(counted == writes_, "no increment is lost");
    const double total = std::accumulate(operations_.begin(), operations_.end(), 0.0);
    const double mean = std::max(total, 1.0) / static_cast<double>(plan_.threads);
    return {used, total, *std::min_element(operations_.begin(), operations_.end()) / mean,
            static_cast<double>(waits_.p99()), static_cast<double>(waits_.worst())};
  }

  [[nodiscard]] bool is_running() const { return time() < plan_.machine.count_until; }

  void live(std::size_t index) {
    if (index >= plan_.threads) {
      work(plan_.machine.count_until - time());
    } else if (plan_.uses == 0) {
      contend(index);
    } else if (index == 0) {
      lead();
    } else {
      follow(index);
    }
  }

  void contend(std::size_t index) {
    while (is_running()) {
      const double pick = plan_.locks > 1 ? random() * static_cast<double>(plan_.locks) : 0;
      operate(index, *objects_[static_cast<std::size_t>(pick)]);
    }
  }

  void lead() {
    for (std::uint32_t done = 0; is_running(); left_behind_.store(++done)) {
      for (std::size_t use = 0; use < plan_.uses; ++use) {
        operate(0, *objects_[done % plan_.locks]);
      }
    }
  }

  void follow(std::size_t index) {
    constexpr double poll_spacing = 1000;
    for (std::uint32_t done = 0; is_running(); work(poll_spacing)) {
      if (done != left_behind_.load()) {
        operate(index, *objects_[done++ % plan_.locks]);
      }
    }
  }

  void operate(std::size_t index, object& target) {
    const double began = time();
    if (plan_.read_share > 0 && random() < plan_.read_share) {
      hold_shared(target.lock, [&] { read(target); });
    } else {
      hold(target.lock, [&] { write(target); });
      ++writes_;
    }
    // A wait that outlasts the run counts too, or a thread that starves would never show.
    if (const double ended = time(); ended >= plan_.machine.count_from) {
      waits_.record(static_cast<std::uint64_t>(std::max(ended - began - plan_.section_ns, 0.0)));
      operations_[index] += ended < plan_.machine.count_until ? 1 : 0;
    }
    // Real threads do not keep step.
    if (plan_.outside_ns > 0) {
      work(plan_.outside_ns * (0.95 + 0.1 * random()));
    }
  }

  static void hold(Lock& lock, const auto& section) {
    if constexpr (requires { lock.combine(section); }) {
      lock.combine(section);
    } else {
      const std::lock_guard held{lock};
      section();
    }
  }

  static void hold_shared(Lock& lock, const auto& section) {
    if constexpr (requires { lock.lock_shared(); }) {
      lock.lock_shared();
      section();
      lock.unlock_shared();
    } else {
      bench::wrong_result("only a lock with a shared mode is given reads");
    }
  }

  void write(object& target) const {
    const std::uint32_t seen = target.count.load();
    target.is_written = true;
    touch_lines(target, access_kind::store);
    work(plan_.section_ns);
    target.count.store(seen + 1);
    target.is_written = false;
  }

  void read(const object& target) const {
    const std::uint32_t seen = target.count.load();
    touch_lines(target, access_kind::load);
    work(plan_.section_ns);
    bench::require(target.count.load() == seen && !target.is_written, "no read meets a write");
  }

  void touch_lines(const object& target, access_kind kind) const {
    for (std::size_t line = 0; line < plan_.lines; ++line) {
      access(target.lines + line * line_size, kind);
    }
  }

  const run_plan& plan_;
  std::vector<object*> objects_;
  word& left_behind_ = arena::make<word>();
  std::vector<double> operations_;  // by thread
  std::uint32_t writes_ = 0;
  bench::wait_histogram waits_;
};

}  // namespace sim
