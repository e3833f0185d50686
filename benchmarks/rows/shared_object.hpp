#pragma once

#include <array>

#include "harness/registry.hpp"

namespace bench {

// Its contestants' code is in a shared object.
[[gnu::visibility("default")]] row shared_object_row();

// Plain data, since a second copy of the shared object has a heap of its own.
struct library_contestant {
  const char* name;
  role plays;
  workload_function run;
};

using library_contestants = std::array<library_contestant, 5>;

extern "C" [[gnu::visibility("default")]] const library_contestants* bench_library_contestants();

}  // namespace bench
