// Judges pairs of runs against the promise that swapping std::mutex for objmon is never a cliff.
#pragma once

#include <string>
#include <vector>

#include "hunt/run.hpp"

namespace bench::hunt {

// Two thirds of the throughput is 1.5 times the time, so one limit serves every cost.
inline constexpr double tolerated_factor = 1.5;

struct pair_of_runs {
  figures ours;
  figures theirs;
};

struct finding {
  double factor;  // ours over the standard library's, or over the noise floor if that is higher
  std::string text;
  // A higher p99, but shorter waits beyond it: the standard library made a few threads wait for
  // all.
  bool is_fairer;
};

// Whether a cost is over the limit in all of the pairs but at most `excused`, and in at least one.
// The findings give the median pair's figures, the worst first.
std::vector<finding> broken_limits(const std::vector<pair_of_runs>& pairs, int excused);

std::string describe(const figures& run);
std::string describe_floors();

}  // namespace bench::hunt
