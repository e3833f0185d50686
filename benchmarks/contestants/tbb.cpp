#include <oneapi/tbb/mutex.h>

#include <condition_variable>

#include "contestants/tbb_mutex.hpp"
#include "workloads/locking.hpp"
#include "workloads/waiting.hpp"

namespace bench {
namespace {

// oneTBB has no condition variable of its own.
using tbb_condition = condition_from<std::condition_variable_any, notify::after_unlocking>;

const at_start enter{[] {
  enter_locking<tbb_mutex>("tbb", role::peer);
  enter_waiting<tbb_mutex, tbb_condition>("tbb", role::peer);
}};

}  // namespace
}  // namespace bench
