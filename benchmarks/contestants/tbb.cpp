#include <oneapi/tbb/mutex.h>

#include <condition_variable>

#include "workloads/locking.hpp"
#include "workloads/waiting.hpp"

namespace bench {
namespace {

// g++ would not inline tbb::mutex::lock, fast path and all, so the fast path is repeated here.
struct tbb_mutex : tbb::mutex {
  void lock() {
    if (!try_lock()) [[unlikely]] {
      tbb::mutex::lock();
    }
  }
};

// oneTBB has no condition variable of its own.
using tbb_condition = condition_from<std::condition_variable_any, notify::after_unlocking>;

const at_start enter{[] {
  enter_locking<tbb_mutex>("tbb", role::peer);
  enter_waiting<tbb_mutex, tbb_condition>("tbb", role::peer);
}};

}  // namespace
}  // namespace bench
