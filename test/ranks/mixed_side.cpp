#include "mixed.hpp"

namespace mixed {
namespace {

template <class Lock>
Lock& as(void* lock) {
  return *static_cast<Lock*>(lock);
}

template <class Lock>
constexpr operations operations_on{
    .lock = [](void* lock) { as<Lock>(lock).lock(); },
    .unlock = [](void* lock) { as<Lock>(lock).unlock(); },
    .lock_by_wrapper = [](void* lock) { std::unique_lock{as<Lock>(lock)}.release(); },
    .unlock_by_wrapper =
        [](void* lock) { std::unique_lock{as<Lock>(lock), std::adopt_lock}.unlock(); },
    .hold_by_locker = [](void* lock) { const objmon::mutex_locker hold{as<Lock>(lock)}; },
};

}  // namespace

const side SIDE{
    operations_on<monitor<2>>,
    operations_on<monitor<1>>,
    operations_on<foreign<2>>,
    operations_on<foreign<1>>,
    sizeof(monitor<1>) + sizeof(foreign<1>) + sizeof(objmon::detail::context) +
        sizeof(objmon::mutex_locker<monitor<1>>) +
        sizeof(objmon::mutex_unlocker<objmon::mutex_locker<monitor<1>>>),
};

}  // namespace mixed
