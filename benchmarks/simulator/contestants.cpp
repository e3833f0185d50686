// The only file that compiles the library, with the simulator's seams.
#include <array>

#include <objmon/monitor.hpp>
#include <objmon/stateful/queue_numa.hpp>

#include "simulator/baselines.hpp"
#include "simulator/run.hpp"
#include "simulator/workload.hpp"

namespace sim {
namespace {

// Shows that the checks of exclusion can fail.
struct no_lock {
  void lock() {}
  void unlock() {}
  void lock_shared() {}
  void unlock_shared() {}
};

template <objmon::nanoseconds Patience>
using numa_monitor = objmon::basic_object_monitor<objmon::queue::numa<64, Patience>>;

constexpr std::array all{
    contestant{"objmon", workload<objmon::object_monitor>::run},
    contestant{"objmon-shared", workload<objmon::shared_monitor>::run},
    contestant{"objmon-numa", workload<numa_monitor<objmon::millisecond>>::run},
    contestant{"objmon-numa-strict", workload<numa_monitor<0>>::run},
    contestant{"futex", workload<futex_mutex>::run},
    contestant{"test-and-set", workload<test_and_set>::run},
    contestant{"backoff", workload<backoff_lock>::run},
    contestant{"mcs", workload<mcs_lock>::run},
    contestant{"one-spinner", workload<one_spinner_lock>::run},
    contestant{"combining", workload<combining_lock>::run},
    contestant{"counting-rw", workload<counting_rw_lock>::run},
    contestant{"no-lock", workload<no_lock>::run},
};

}  // namespace

std::span<const contestant> contestants() {
  return all;
}

}  // namespace sim
