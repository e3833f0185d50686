// Each interface that users call, uncontended, beside what they would write without objmon.
#include <absl/synchronization/mutex.h>
#include <dlfcn.h>
#include <nsync.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <objmon/objmon.hpp>
#include <vector>

#include "contestants/abseil_mutex.hpp"
#include "contestants/nsync_mutex.hpp"
#include "contestants/tbb_mutex.hpp"
#include "rows/shared_object.hpp"
#include "workloads/interfaces.hpp"

namespace bench {
namespace {

using objmon::object_monitor;
using std::chrono::steady_clock;
using enum role;

[[gnu::noinline]] void by_guarded(objmon::guarded<std::uint32_t>& count) {
  ++*count.lock();
}

template <class Mutex, const auto& How>
[[gnu::noinline]] void trying(counter<Mutex>& target) {
  if (const std::unique_lock hold{target.mutex, How}) {
    ++target.count;
  }
}

constexpr std::chrono::seconds timeout{1};
const steady_clock::time_point deadline = steady_clock::now() + std::chrono::hours{24};

[[gnu::noinline]] void by_unlocker(counter<object_monitor>& target) {
  const objmon::mutex_locker hold{target.mutex};
  const objmon::mutex_unlocker released{hold};
  ++target.count;
}

template <class Mutex>
[[gnu::noinline]] void relocking(counter<Mutex>& target) {
  std::unique_lock hold{target.mutex};
  hold.unlock();
  ++target.count;
  hold.lock();
}

template <class Mutex, template <class...> class Guard>
[[gnu::noinline]] void under_both(counter<Mutex>& target, counter<Mutex>& other) {
  const Guard<Mutex, Mutex> hold{target.mutex, other.mutex};
  ++target.count;
}

template <class Mutex>
[[gnu::noinline]] void by_address(counter<Mutex>& target, counter<Mutex>& other) {
  const bool leads = &target < &other;
  const inlined_guard first{(leads ? target : other).mutex};
  const inlined_guard second{(leads ? other : target).mutex};
  ++target.count;
}

[[gnu::noinline]] void notifying_monitor(counter<object_monitor>& target) {
  const objmon::monitor_locker hold{target.mutex};
  ++target.count;
  hold.notify_one();
}

template <class Mutex, class Condition>
struct with_condition : counter<Mutex> {
  Condition changed{};
};

template <class Mutex, class Condition, auto Notify>
[[gnu::noinline]] void notifying(with_condition<Mutex, Condition>& target) {
  const inlined_guard hold{target.mutex};
  ++target.count;
  std::invoke(Notify, &target.changed);
}

// A lock and an identity hash, as a runtime would write them for itself.
class plain_header {
 public:
  std::uint32_t identity_hash() {
    std::uint32_t seen = hash_.load(std::memory_order_relaxed);
    if (seen != 0) [[likely]] {
      return seen;
    }
    thread_local std::uint64_t made = 0;
    const auto fresh = static_cast<std::uint32_t>(scramble(++made) >> 32U) | 1U;
    return hash_.compare_exchange_strong(seen, fresh, std::memory_order_relaxed) ? fresh : seen;
  }

 private:
  [[maybe_unused]] std::uint32_t lock_word_ = 0;
  std::atomic<std::uint32_t> hash_{0};
};

template <class Header, bool Fresh>
[[gnu::noinline]] void hashing(counter<Header>& target) {
  if constexpr (Fresh) {
    std::construct_at(&target.mutex);
  }
  target.count += target.mutex.identity_hash() != 0 ? 1U : 0U;
}

// A namespace of its own hides this program's objmon from a second copy of the shared object.
const library_contestants& plug_in() {
  Dl_info file{};
  require(dladdr(bench_library_contestants(), &file) != 0, "the shared object has a file");
  static void* const copy = dlmopen(LM_ID_NEWLM, file.dli_fname, RTLD_NOW);
  require(copy != nullptr, "the shared object loads as a plug-in");
  void* const entry = dlsym(copy, "bench_library_contestants");
  return *reinterpret_cast<decltype(&bench_library_contestants)>(entry)();
}

void add_library_rows() {
  std::vector<contestant> linked;
  std::vector<contestant> loaded;
  for (const auto& [name, plays, run] : *bench_library_contestants()) {
    const auto run_copy = [index = linked.size()](benchmark::State& state, const shape& size) {
      plug_in()[index].run(state, size);
    };
    linked.push_back({name, plays, run});
    loaded.push_back({name, plays, run_copy});
  }
  add_interface("shared-object", "Lock and unlock in a shared object", linked);
  add_interface("plug-in", "Lock and unlock in a plug-in whose host has no objmon", loaded);
}

const add_row in_shared_object{shared_object_row()};

const at_start add_all{[] {
  using objmon::condition;
  using objmon::java_monitor;
  using std::condition_variable;

  add_interface(
      "lock", "Lock and unlock",
      {{"mutex_locker", subject, in_turn<under<object_monitor, objmon::mutex_locker>>},
       {"members", reference, in_turn<under<object_monitor, inlined_guard>>},
       {"mutex_locker_ex", reference, in_turn<under<object_monitor, objmon::mutex_locker_ex>>},
       {"monitor_locker", reference, in_turn<under<object_monitor, objmon::monitor_locker>>},
       {"gc_mutex_locker", reference, in_turn<under<object_monitor, objmon::gc_mutex_locker>>},
       {"std::lock_guard", reference, in_turn<under<object_monitor, std::lock_guard>>},
       {"guarded", reference, in_turn<by_guarded>},
       {"objmon::mutex", reference, in_turn<under<objmon::mutex, objmon::mutex_locker>>},
       {"std", peer, in_turn<under<std::mutex, std::lock_guard>>},
       {"abseil", peer, in_turn<under<abseil_mutex, std::lock_guard>>},
       {"nsync", peer, in_turn<under<nsync_mutex, std::lock_guard>>},
       {"tbb", peer, in_turn<under<tbb_mutex, std::lock_guard>>}});
  add_interface("try", "std::unique_lock that tries",
                {{"objmon", subject, in_turn<trying<object_monitor, std::try_to_lock>>},
                 {"std", peer, in_turn<trying<std::mutex, std::try_to_lock>>},
                 {"abseil", peer, in_turn<trying<abseil_mutex, std::try_to_lock>>},
                 {"nsync", peer, in_turn<trying<nsync_mutex, std::try_to_lock>>},
                 {"tbb", peer, in_turn<trying<tbb_mutex, std::try_to_lock>>}});
  add_interface("timeout", "std::unique_lock with a timeout",
                {{"objmon", subject, in_turn<trying<object_monitor, timeout>>},
                 {"std", peer, in_turn<trying<std::timed_mutex, timeout>>}});
  add_interface("deadline", "std::unique_lock with a deadline",
                {{"objmon", subject, in_turn<trying<object_monitor, deadline>>},
                 {"std", peer, in_turn<trying<std::timed_mutex, deadline>>}});
  add_interface("unlocker", "A hold that is given up and taken again",
                {{"mutex_unlocker", subject, in_turn<by_unlocker>},
                 {"std", peer, in_turn<relocking<std::mutex>>},
                 {"nsync", peer, in_turn<relocking<nsync_mutex>>},
                 {"tbb", peer, in_turn<relocking<tbb_mutex>>}});
  add_interface(
      "two-locks", "Two locks at once",
      {{"multi_locker", subject, in_turn<under_both<object_monitor, objmon::multi_locker>>},
       {"members by address", reference, in_turn<by_address<object_monitor>>},
       {"std scoped_lock", peer, in_turn<under_both<std::mutex, std::scoped_lock>>},
       {"nsync by address", peer, in_turn<by_address<nsync_mutex>>},
       {"tbb by address", peer, in_turn<by_address<tbb_mutex>>}});
  add_interface(
      "notify", "Lock, notify nobody and unlock",
      {{"monitor", subject, in_turn<notifying_monitor>},
       {"condition", reference,
        in_turn<notifying<objmon::mutex, condition, &condition::notify_one>>},
       {"std", peer,
        in_turn<notifying<std::mutex, condition_variable, &condition_variable::notify_one>>},
       {"abseil", peer, in_turn<notifying<abseil_mutex, absl::CondVar, &absl::CondVar::Signal>>},
       {"nsync", peer, in_turn<notifying<nsync_mutex, nsync::nsync_cv, nsync::nsync_cv_signal>>}});
  add_interface("first-hash", "A new object's identity hash",
                {{"objmon", subject, in_turn<hashing<java_monitor, true>>},
                 {"std::atomic", peer, in_turn<hashing<plain_header, true>>}});
  add_interface("hash", "An identity hash, again",
                {{"objmon", subject, in_turn<hashing<java_monitor, false>>},
                 {"std::atomic", peer, in_turn<hashing<plain_header, false>>}});
  add_interface(
      "ranked", "A foreign lock with a rank",
      {{"ranked", subject, in_turn<under<objmon::ranked<std::mutex, 1>, objmon::mutex_locker>>},
       {"std", peer, in_turn<under<std::mutex, std::lock_guard>>}});
  add_library_rows();
}};

}  // namespace
}  // namespace bench
