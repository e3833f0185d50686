// Takes several locks at once, in an order on which all threads agree.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <objmon/core/fixed_array.hpp>
#include <objmon/lockers/rules.hpp>

namespace objmon {

namespace detail {

/// A lock of any type.
struct erased_lock {
  void* lock;
  std::int64_t rank;  ///< Below every rank for a lock that has none.
  void (*acquire)(void*, safepoint_mode, call_site);
  void (*release)(void*);

  template <lockable Lock>
  static erased_lock of(Lock& typed) noexcept {
    using policy = typename Lock::policies::rank;
    return {&typed, policy::is_ranked ? policy::value : INT64_MIN, acquire_as<Lock>,
            release_as<Lock>};
  }

  [[nodiscard]] bool precedes(const erased_lock& other) const noexcept {
    if (rank != other.rank) {
      return rank > other.rank;
    }
    return reinterpret_cast<std::uintptr_t>(lock) < reinterpret_cast<std::uintptr_t>(other.lock);
  }

 private:
  template <class Lock>
  static void acquire_as(void* erased, safepoint_mode mode, call_site site) {
    monitor_access::acquire(*static_cast<Lock*>(erased), mode, site);
  }

  template <class Lock>
  static void release_as(void* erased) OBJMON_NO_THREAD_SAFETY_ANALYSIS {
    static_cast<Lock*>(erased)->unlock();
  }
};

/// Releases what it has acquired, even when a foreign lock throws part of the way through.
template <std::size_t Capacity>
class lock_sequence {
 public:
  lock_sequence() = default;
  lock_sequence(const lock_sequence&) = delete;
  lock_sequence& operator=(const lock_sequence&) = delete;

  ~lock_sequence() {
    while (held_ != 0) {
      const erased_lock& last = locks_[--held_];
      last.release(last.lock);
    }
  }

  /// False, with nothing done, for a lock that is already there.
  bool insert(const erased_lock& added) noexcept {
    std::size_t position = 0;
    while (position < size_ && locks_[position].precedes(added)) {
      ++position;
    }
    if (position < size_ && locks_[position].lock == added.lock) {
      return false;
    }
    for (std::size_t moved = size_++; moved > position; --moved) {
      locks_[moved] = locks_[moved - 1];
    }
    locks_[position] = added;
    return true;
  }

  void acquire_all(safepoint_mode mode, call_site site) {
    for (; held_ < size_; ++held_) {
      locks_[held_].acquire(locks_[held_].lock, mode, site);
    }
  }

 private:
  fixed_array<erased_lock, Capacity> locks_{};
  std::size_t size_ = 0;
  std::size_t held_ = 0;
};

/// Reads locks, and then the arguments that follow them.
template <class... Arguments>
struct multi_arguments {
  using trailing = options<Arguments...>;
  using proof_type = inherited<trailing>;
};

template <lockable Lock, class... Rest>
struct multi_arguments<Lock, Rest...> {
  using trailing = typename multi_arguments<Rest...>::trailing;
  using proof_type = narrowed<typename multi_arguments<Rest...>::proof_type, Lock>;
};

template <class Argument>
using multi_parameter = std::conditional_t<lockable<Argument>, Argument&, const Argument&>;

}  // namespace detail

/// Takes two or more locks: highest rank first, unranked ones last, equals by address, and each
/// once however often it is named. It is the one way to block on a lock while holding its equal.
template <lockable First, lockable Second, class... Rest>
class OBJMON_TSA(scoped_lockable) multi_locker {
  using arguments = detail::multi_arguments<First, Second, Rest...>;
  using options = typename arguments::trailing;

 public:
  using proof_type = typename arguments::proof_type;

  // Clang's attribute cannot name a pack.
  [[nodiscard]] explicit multi_locker(First& one, Second& two,
                                      detail::multi_parameter<Rest>... rest,
                                      detail::call_site site = detail::call_site::here())
      OBJMON_TSA(acquire_capability(one, two)) {
    add(one, site);
    add(two, site);
    (add(rest, site), ...);
    // Each was compared with what the caller held before, and need not be with the others.
    locks_.acquire_all(options::mode, site.in_any_order());
  }
  ~multi_locker() OBJMON_TSA(release_capability()) = default;

 private:
  template <class Argument>
  void add(Argument& argument, detail::call_site site) noexcept {
    if constexpr (lockable<Argument>) {
      detail::obeys_rules<options, detail::order::by_rank, Argument>();
      if (locks_.insert(detail::erased_lock::of(argument))) {
        detail::monitor_access::check_order(argument, site);
      }
    }
  }

  detail::lock_sequence<(2 + ... + std::size_t{lockable<Rest>})> locks_;
};

template <lockable First, lockable Second, class... Arguments>
multi_locker(First&, Second&, const Arguments&...)
    -> multi_locker<First, Second, detail::option_t<Arguments>...>;

}  // namespace objmon
