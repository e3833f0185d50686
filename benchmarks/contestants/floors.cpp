// The floors: what the uncontended workloads cost with no lock at all, and with the least that a
// lock can do when its object changes hands.
#include <atomic>

#include "workloads/locking.hpp"

namespace bench {
namespace {

struct no_lock {
  void lock() {}
  void unlock() {}
};

// It has no owner, no recursion and no way to sleep.
class one_atomic {
 public:
  void lock() {
    while (held_.exchange(true, std::memory_order_acquire)) [[unlikely]] {
    }
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_{false};
};

const at_start enter{[] {
  enter_workload("handover", {"one atomic", role::reference, handover<one_atomic>});
  enter_uncontended<no_lock>("no lock", role::reference);
  enter_recursion<no_lock>("no lock", role::reference);
}};

}  // namespace
}  // namespace bench
