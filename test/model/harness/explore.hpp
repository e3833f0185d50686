// The list of models, and how one is explored.
#pragma once

#include <cstdint>
#include <string_view>

#include "model/harness/engine.hpp"

namespace model {

/// A model with its type erased.
struct description {
  const char* name;
  int threads;
  fence_support fences;
  void* (*set_up)();
  void (*run)(void* state, int thread);
  void (*check)(void* state);
};

void enlist(const description& entry);

/// Replaces one memory order, or removes one fence, within some lines of a file.
struct weakening {
  std::string_view file;  ///< The end of its path. Empty for no weakening.
  unsigned first_line = 0;
  unsigned last_line = 0;
  std::string_view from;  ///< An order's name, or "fence".
  std::string_view to;
};

struct search_options {
  std::uint64_t random_executions = 8'000;
  /// The exhaustive search raises its bound until it expects to need more executions than this.
  std::uint64_t exhaustive_executions = 60'000;
  std::uint64_t seed = 1;
  bool print_history = true;
  weakening weaken;
};

struct search_result {
  bool passed = true;
  bool reached_weakening = false;
  std::uint64_t executions = 0;
  /// Every execution with at most this many deviations was run.
  int bound = -1;
  bool complete = false;  ///< No execution has more deviations than that.
};

search_result explore(const description& entry, const search_options& options);

}  // namespace model
