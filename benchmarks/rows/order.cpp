// What OBJMON_CHECK_ORDER costs, beside Abseil's deadlock detector.
//
// Abseil has its detector only if it was built without NDEBUG, as Debian's is.
#define OBJMON_CHECK_ORDER 1

#include <absl/synchronization/mutex.h>

#include <optional>

#include <objmon/objmon.hpp>

#include "contestants/abseil_mutex.hpp"
#include "workloads/locking.hpp"

namespace bench {
namespace {

// A type of this file alone, so that no other row is linked with code that has the check.
struct checked_monitor {
  objmon::object_monitor native;

  [[gnu::always_inline]] void lock() { native.lock(); }
  [[gnu::always_inline]] void unlock() { native.unlock(); }
};

template <class Mutex>
struct three_locks {
  Mutex outer;
  Mutex middle;
  counter<Mutex> inner;

  [[gnu::noinline]] void increment_under_all() {
    const inlined_guard first{outer};
    const inlined_guard second{middle};
    increment(inner);
  }
};

template <class Mutex>
void nested(benchmark::State& state, const shape& size) {
  run_crew(state, size, [](worker& self) {
    alignas(apart) three_locks<Mutex> own;
    self.repeat([&own](auto& /*watch*/) { own.increment_under_all(); });
    require_total<Mutex>({&own.inner, 1}, self.operations());
  });
}

// Every iteration forgets a lock, and learns an edge.
template <class Mutex>
void short_lived(benchmark::State& state, const shape&) {
  Mutex outer;
  std::optional<counter<Mutex>> inner;
  for ([[maybe_unused]] auto iteration : state) {
    const inlined_guard hold{outer};
    increment_by_call(inner.emplace());
  }
}

template <workload_function Workload>
void with_detector(benchmark::State& state, const shape& size) {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kAbort);
  Workload(state, size);
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
}

template <workload_function Checked, workload_function Abseil>
row against_abseil(const char* name, const char* title, double target, int threads = 0) {
  return {.name = name,
          .title = title,
          .target = target,
          .size = {.threads = threads},
          .contestants = {
              {"OBJMON_CHECK_ORDER", role::subject, Checked},
              {"abseil, detecting", role::peer, with_detector<Abseil>},
              {"abseil", role::reference, Abseil},
          }};
}

template <class Mutex>
constexpr workload_function single = uncontended<Mutex, increment_by_call<Mutex>>;

const add_row single_row{against_abseil<single<checked_monitor>, single<abseil_mutex>>(
    "order/single", "One lock, while the order is being learned", 5)};
const add_row nested_row{against_abseil<nested<checked_monitor>, nested<abseil_mutex>>(
    "order/nested", "Three nested locks, while the order is being learned", 5, 1)};
const add_row threads_row{against_abseil<nested<checked_monitor>, nested<abseil_mutex>>(
    "order/nested/2", "The same on two threads, each with locks of its own", 5, 2)};
const add_row churn_row{against_abseil<short_lived<checked_monitor>, short_lived<abseil_mutex>>(
    "order/short-lived", "A lock is constructed, and taken once under another", 5)};

}  // namespace
}  // namespace bench
