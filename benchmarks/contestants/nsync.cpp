#include <nsync.h>

#include "contestants/nsync_mutex.hpp"
#include "workloads/locking.hpp"
#include "workloads/waiting.hpp"

namespace bench {
namespace {

// Signalling under the lock lets nsync move the waiter straight to the mutex's queue.
struct nsync_condition {
  nsync::nsync_cv native{};

  void wait(auto& lock, auto ready) {
    while (!ready()) {
      nsync::nsync_cv_wait(&native, &lock.mutex()->native);
    }
  }
  void wake_one(auto&) { nsync::nsync_cv_signal(&native); }
  void wake_all(auto&) { nsync::nsync_cv_broadcast(&native); }
};

struct nsync_await : wakes_on_unlock {
  template <class Ready>
  void wait(auto& lock, Ready ready) {
    const auto evaluate = [](const void* predicate) {
      return (*static_cast<const Ready*>(predicate))() ? 1 : 0;
    };
    nsync::nsync_mu_wait(&lock.mutex()->native, evaluate, &ready, nullptr);
  }
};

const at_start enter{[] {
  enter_locking<nsync_mutex>("nsync", role::peer);
  enter_waiting<nsync_mutex, nsync_condition>("nsync", role::peer);
  enter_waiting<nsync_mutex, nsync_await>("nsync await", role::peer);
}};

}  // namespace
}  // namespace bench
