// What each way of taking an uncontended monitor costs, beside its plain members.
#include <chrono>
#include <cstdint>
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

[[gnu::noinline]] void by_multi_locker(object& target) {
  static objmon::object_monitor second;
  const objmon::multi_locker hold{target.mutex, second};
  ++target.count;
}

[[gnu::noinline]] void notifying_nobody(object& target) {
  objmon::monitor_locker hold{target.mutex};
  ++target.count;
  hold.notify_one();
}

[[gnu::noinline]] void by_guarded(objmon::guarded<std::int64_t>& count) {
  ++*count.lock();
}

void guarded_increments(benchmark::State& state, const shape&) {
  objmon::guarded<std::int64_t> count{0};
  for ([[maybe_unused]] auto iteration : state) {
    by_guarded(count);
  }
  require(*count.lock() == state.iterations(), "no increment is lost");
}

[[gnu::noinline]] std::uint32_t hash_of(const objmon::java_monitor& header) {
  return header.identity_hash();
}

void hash_reads(benchmark::State& state, const shape&) {
  const objmon::java_monitor header;
  const std::uint32_t first = hash_of(header);
  for ([[maybe_unused]] auto iteration : state) {
    require(hash_of(header) == first, "the hash is stable");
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
            {"guarded", role::reference, guarded_increments},
            {"multi_locker of 2", role::reference, timed<by_multi_locker>},
            {"with notify_one", role::reference, timed<notifying_nobody>},
            {"identity_hash", role::reference, hash_reads},
            {"objmon::mutex", role::reference,
             uncontended<objmon::mutex, increment_by_call<objmon::mutex>>},
        },
}};

}  // namespace
}  // namespace bench
