// The rows of the results table and their contestants. Source files add both as the program starts.
#pragma once

#include <benchmark/benchmark.h>

#include <functional>
#include <string>
#include <vector>

#include "harness/require.hpp"

namespace bench {

// The parameters of a workload. Each workload reads those that it needs.
struct shape {
  // Above 0, the workload runs for a fixed time through run_crew. At 0, it runs Google Benchmark's
  // own loop, and one iteration is one operation.
  int threads = 0;
  int section_ns = 0;  // computation under the lock
  int outside_ns = 0;  // computation, or sleep, between holds
  int locks = 1;
  int uses = 1;        // holds of a lock before it changes hands
  int bystanders = 0;  // unrelated threads that are always busy
  double seconds = 0;  // set from the command line
};

enum class role {
  subject,    // what the row judges; one to a row
  peer,       // a baseline: the row's ratio is to the best of them
  reference,  // only shown
  policy,     // only shown, and only run when asked for
};

using workload_function = void (*)(benchmark::State&, const shape&);

struct contestant {
  std::string name;
  role plays;
  std::function<void(benchmark::State&, const shape&)> run;
};

enum class metric { time, cpu, median_wait, p90_wait, p99_wait };

struct row {
  std::string name;
  std::string title;
  double target = 0;  // the least acceptable ratio of the best peer's cost to the subject's, or 0
  metric judged_by = metric::time;
  shape size{};
  std::string workload{};  // whoever has entered this workload joins the contestants
  double run_length = 1;   // as a part of the length that the command line asks for
  int wait_limit_ns = 0;   // a longer wait by the subject misses the target; 0 allows any
  std::vector<contestant> contestants{};
};

// A row with contestants of its own is one constant of this type; see rows/ranks.cpp.
struct add_row {
  explicit add_row(row added);
};

// Runs a function, which enters contestants, as the program starts.
struct at_start {
  explicit at_start(void (*function)()) { function(); }
};

// Enters a contestant in every row of a workload.
void enter_workload(const std::string& workload, contestant entrant);

// A row joined by its workload's contestants.
row with_entrants(row bare);

// Every row with all its contestants; those of the shared workloads come first.
std::vector<row> all_rows();

}  // namespace bench
