// What each way of taking an uncontended monitor costs, beside its plain members.
#include <chrono>
#include <mutex>
#include <objmon/objmon.hpp>

#include "workloads/locking.hpp"

namespace bench {
namespace {

using objmon::object_monitor;
using object = counter<object_monitor>;

[[gnu::noinline]] void by_members(object& target) {
  target.mutex.lock();
  ++target.count;
  target.mutex.unlock();
}

template <class Locker>
[[gnu::noinline]] void by_locker(object& target) {
  const Locker hold{target.mutex};
  ++target.count;
}

[[gnu::noinline]] void by_try_lock(object& target) {
  if (const std::unique_lock hold{target.mutex, std::try_to_lock}) {
    ++target.count;
  }
}

[[gnu::noinline]] void by_timed_lock(object& target) {
  if (const std::unique_lock hold{target.mutex, std::chrono::seconds{1}}) {
    ++target.count;
  }
}

template <void (*Increment)(object&)>
constexpr workload_function timed = uncontended<object_monitor, Increment>;

using mutex_locker = decltype(objmon::mutex_locker{std::declval<object_monitor&>()});
using monitor_locker = decltype(objmon::monitor_locker{std::declval<object_monitor&>()});

const add_row added{{
    .name = "interfaces",
    .title = "One thread, through a call, by each interface",
    .contestants =
        {
            {"mutex_locker", role::subject, timed<by_locker<mutex_locker>>},
            {"members", role::peer, timed<by_members>},
            {"monitor_locker", role::reference, timed<by_locker<monitor_locker>>},
            {"std::lock_guard", role::reference, timed<by_locker<std::lock_guard<object_monitor>>>},
            {"try_lock", role::reference, timed<by_try_lock>},
            {"try_lock_for", role::reference, timed<by_timed_lock>},
            {"objmon::mutex", role::reference,
             uncontended<objmon::mutex, increment_by_call<objmon::mutex>>},
        },
}};

}  // namespace
}  // namespace bench
