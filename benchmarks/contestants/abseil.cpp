#include <absl/synchronization/mutex.h>

#include "contestants/abseil_mutex.hpp"
#include "workloads/locking.hpp"
#include "workloads/waiting.hpp"

namespace bench {
namespace {

// Signalling under the lock lets Abseil move the waiter straight to the mutex's queue.
struct abseil_condition {
  absl::CondVar native;

  void wait(auto& lock, auto ready) {
    while (!ready()) {
      native.Wait(&lock.mutex()->native);
    }
  }
  void wake_one(auto&) { native.Signal(); }
  void wake_all(auto&) { native.SignalAll(); }
};

struct abseil_await : wakes_on_unlock {
  void wait(auto& lock, auto ready) { lock.mutex()->native.Await(absl::Condition{&ready}); }
};

const at_start enter{[] {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  enter_locking<abseil_mutex>("abseil", role::peer);
  enter_waiting<abseil_mutex, abseil_condition>("abseil", role::peer);
  enter_waiting<abseil_mutex, abseil_await>("abseil await", role::peer);
}};

}  // namespace
}  // namespace bench
