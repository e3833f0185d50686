// The uncontended path in position-independent code. This file is built as a shared object.
#include "rows/shared_object.hpp"

#include <mutex>
#include <objmon/objmon.hpp>

#include "contestants/abseil_mutex.hpp"
#include "contestants/nsync_mutex.hpp"
#include "contestants/tbb_mutex.hpp"
#include "workloads/interfaces.hpp"
#include "workloads/locking.hpp"

namespace bench {
namespace {

// Local to this file, so that the loader cannot substitute the executable's copy.
template <class Mutex>
[[gnu::noinline]] void increment_here(counter<Mutex>& target) {
  increment(target);
}

template <class Mutex>
constexpr workload_function timed = uncontended<Mutex, increment_here<Mutex>>;

}  // namespace

row shared_object_row() {
  return {
      .name = "uncontended/shared-object",
      .title = "One thread, through a call, inside a shared object",
      .target = 2,
      .contestants =
          {
              {"objmon", role::subject, timed<objmon::object_monitor>},
              {"std", role::peer, timed<std::mutex>},
              {"abseil", role::peer, timed<abseil_mutex>},
              {"nsync", role::peer, timed<nsync_mutex>},
              {"tbb", role::peer, timed<tbb_mutex>},
          },
  };
}

const library_contestants* bench_library_contestants() {
  static constexpr library_contestants all{{
      {"members", role::subject, in_turn<under<objmon::object_monitor, inlined_guard>>},
      {"std::lock_guard", role::reference, in_turn<under<objmon::object_monitor, std::lock_guard>>},
      {"std", role::peer, in_turn<under<std::mutex, std::lock_guard>>},
      {"nsync", role::peer, in_turn<under<nsync_mutex, std::lock_guard>>},
      {"tbb", role::peer, in_turn<under<tbb_mutex, std::lock_guard>>},
  }};
  return &all;
}

}  // namespace bench
