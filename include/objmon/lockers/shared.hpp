// The locker for readers of a ranked foreign lock.
#pragma once

#include <objmon/lockers/basic_locker.hpp>
#include <objmon/lockers/rules.hpp>

namespace objmon {

/// A `ranked` lock that has a shared mode, such as `ranked<std::shared_mutex, N>`.
template <class T>
concept shared_lockable = lockable<T> && requires(T& lock) { lock.lock_shared(); };

/// Holds a lock in shared mode for a scope, as `std::shared_lock` does. A `lock_proof` may follow
/// the lock, and the locker is itself one. Readers obey the order of ranks too, since a queued
/// writer makes them block.
template <shared_lockable Lock, class... Options>
class OBJMON_TSA(scoped_lockable) shared_locker {
  using options = detail::options<Options...>;

 public:
  /// The proof that this locker stands for. Pass the locker itself.
  using proof_type = detail::narrowed<detail::inherited<options>, Lock>;

  /// Blocks until it shares the lock.
  [[nodiscard]] explicit shared_locker(Lock& lock, const Options&... /*options*/,
                                       detail::call_site site = detail::call_site::here())
      OBJMON_TSA(acquire_shared_capability(lock))
      : lock_{lock} {
    detail::obeys_rules<options, detail::order::by_rank, Lock>();
    detail::monitor_access::acquire_shared(lock, site);
  }
  shared_locker(const shared_locker&) = delete;
  shared_locker& operator=(const shared_locker&) = delete;
  /// Gives up its share.
  ~shared_locker() OBJMON_TSA(release_capability()) { lock_.unlock_shared(); }

 private:
  Lock& lock_;
};
OBJMON_LOCKER_GUIDE(shared_locker, shared_lockable, Lock&);

}  // namespace objmon
