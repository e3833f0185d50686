// A caller of each interface. None may be compiled as cold code, except the one that says so.
#include <chrono>
#include <mutex>
#include <shared_mutex>

#include <objmon/objmon.hpp>
#include <objmon/safepoint.hpp>

using objmon::object_monitor;
using objmon::shared_monitor;
using ranked_monitor = objmon::basic_object_monitor<objmon::rank<20>>;
using inner_monitor = objmon::basic_object_monitor<objmon::rank<10>>;

extern "C" {

[[gnu::cold]] void caller_that_is_cold(object_monitor& monitor, int& count) {
  const objmon::mutex_locker lock{monitor};
  ++count;
}

void caller_of_members(object_monitor& monitor, int& count) {
  monitor.lock();
  ++count;
  monitor.unlock();
}

void caller_of_lock_guard(object_monitor& monitor, int& count) {
  const std::lock_guard lock{monitor};
  ++count;
}

void caller_of_timed_lock(object_monitor& monitor, int& count) {
  const std::unique_lock lock{monitor, std::chrono::seconds{1}};
  count += lock.owns_lock() ? 1 : 0;
}

void caller_of_mutex_locker(object_monitor& monitor, int& count) {
  const objmon::mutex_locker lock{monitor};
  ++count;
}

void caller_of_unchecked_locker(object_monitor* monitor, int& count) {
  const objmon::mutex_locker_ex lock{monitor, objmon::no_safepoint_check};
  ++count;
}

void caller_of_monitor_locker(object_monitor& monitor, int& count) {
  objmon::monitor_locker lock{monitor};
  lock.wait([&count] { return count > 0; });
  lock.notify_one();
}

void caller_of_condition(object_monitor& monitor, objmon::condition& ready, int& count) {
  objmon::monitor_locker lock{monitor};
  ready.wait(lock, [&count] { return count > 0; });
  ready.notify_all();
}

void caller_of_when(object_monitor& monitor, int& count) {
  const objmon::monitor_locker lock{monitor, objmon::when([&count] { return count > 0; })};
  --count;
}

void caller_of_releasable_locker(object_monitor& monitor, int& count) {
  objmon::releasable_locker lock{monitor};
  ++count;
  lock.unlock();
}

void caller_of_unlocker(object_monitor& monitor, int& count) {
  objmon::mutex_locker lock{monitor};
  const objmon::mutex_unlocker unlock{lock};
  ++count;
}

void caller_of_multi_locker(object_monitor& first, object_monitor& second, int& count) {
  const objmon::multi_locker lock{first, second};
  ++count;
}

void caller_of_ranks(ranked_monitor& outer, inner_monitor& inner, int& count) {
  const objmon::mutex_locker first{outer};
  const objmon::mutex_locker second{inner, first};
  ++count;
}

void caller_of_guarded(objmon::guarded<int>& count) {
  ++*count.lock();
}

int caller_of_shared_locker(shared_monitor& monitor, const int& count) {
  const objmon::shared_locker lock{monitor};
  return count;
}

int caller_of_shared_lock(shared_monitor& monitor, const int& count) {
  const std::shared_lock lock{monitor};
  return count;
}

void caller_of_writer(shared_monitor& monitor, int& count) {
  const objmon::mutex_locker lock{monitor};
  ++count;
}

void caller_of_upgrade_locker(shared_monitor& monitor, int& count) {
  objmon::upgrade_locker lock{monitor};
  lock.upgrade();
  ++count;
}

void caller_of_safe_region(int& count) {
  const objmon::safe_region region;
  ++count;
}

}  // extern "C"
