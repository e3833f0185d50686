// One simulated run: what it is asked to do, and what it finds.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "simulator/machine.hpp"

namespace sim {

struct run_plan {
  machine_plan machine;
  std::size_t threads = 2;
  std::size_t bystanders = 0;  // more threads, which only compute
  std::size_t locks = 1;
  std::size_t lines = 0;  // that a section writes, besides the lock's own
  double section_ns = 0;
  double outside_ns = 0;
  double read_share = 0;
  // If not zero, one thread uses each lock this often and moves on, and another follows it.
  std::size_t uses = 0;
};

struct run_result {
  usage used;
  double operations;
  double worst_share;  // the fewest operations of any thread, over the mean
  double p99_wait_ns;
  double worst_wait_ns;
};

struct contestant {
  std::string_view name;
  run_result (*run)(const run_plan&);
};

std::span<const contestant> contestants();

}  // namespace sim
