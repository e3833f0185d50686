// Takes several locks at once, in an order on which all threads agree.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/fixed_array.hpp>
#include <objmon/lockers/rules.hpp>

namespace objmon {

namespace detail {

/// The order in which to take the locks among `Arguments`, which the locks lead. It releases what
/// it has acquired, even when a foreign lock throws part of the way through.
template <class... Arguments>
class lock_sequence {
 public:
  lock_sequence() = default;
  lock_sequence(const lock_sequence&) = delete;
  lock_sequence& operator=(const lock_sequence&) = delete;

  OBJMON_INLINE ~lock_sequence() {
    while (held_ != 0) {
      visit<Arguments...>(order_[--held_],
                          [](auto& lock) OBJMON_NO_THREAD_SAFETY_ANALYSIS { lock.unlock(); });
    }
  }

  /// For each lock in turn. False for one that is already there.
  OBJMON_INLINE bool insert(void* lock) noexcept {
    const std::size_t added = named_++;
    locks_[added] = lock;
    for (std::size_t earlier = 0; earlier < added; ++earlier) {
      if (locks_[earlier] == lock) {
        return false;
      }
    }
    std::size_t position = size_++;
    for (; position > 0 && precedes(added, order_[position - 1]); --position) {
      order_[position] = order_[position - 1];
    }
    order_[position] = added;
    return true;
  }

  OBJMON_INLINE void acquire_all(safepoint_mode mode, call_site site) {
    for (; held_ < size_; ++held_) {
      visit<Arguments...>(order_[held_],
                          [&](auto& lock) { monitor_access::acquire(lock, mode, site); });
    }
  }

 private:
  static constexpr std::size_t capacity = (std::size_t{lockable<Arguments>} + ...);

  /// Below every rank for what has none.
  template <class Argument>
  static constexpr std::int64_t rank_of() noexcept {
    if constexpr (lockable<Argument>) {
      using policy = typename Argument::policies::rank;
      return policy::is_ranked ? policy::value : INT64_MIN;
    }
    return INT64_MIN;
  }

  [[nodiscard]] OBJMON_INLINE bool precedes(std::size_t one, std::size_t other) const noexcept {
    constexpr fixed_array<std::int64_t, sizeof...(Arguments)> ranks{rank_of<Arguments>()...};
    if (ranks[one] != ranks[other]) {
      return ranks[one] > ranks[other];
    }
    return reinterpret_cast<std::uintptr_t>(locks_[one]) <
           reinterpret_cast<std::uintptr_t>(locks_[other]);
  }

  /// Gives the lock at that index its type back, with no indirect call.
  template <class Lock, class... Later, class Action>
  OBJMON_INLINE void visit(std::size_t index, const Action& action) {
    constexpr std::size_t own_index = sizeof...(Arguments) - sizeof...(Later) - 1;
    if constexpr (own_index + 1 < capacity) {
      if (index != own_index) {
        visit<Later...>(index, action);
        return;
      }
    }
    action(*static_cast<Lock*>(locks_[own_index]));
  }

  fixed_array<void*, capacity> locks_{};        ///< As they were named.
  fixed_array<std::size_t, capacity> order_{};  ///< Indices of `locks_`.
  std::size_t named_ = 0;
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
      if (locks_.insert(&argument)) {
        detail::monitor_access::check_order(argument, site);
      }
    }
  }

  detail::lock_sequence<First, Second, Rest...> locks_;
};

template <lockable First, lockable Second, class... Arguments>
multi_locker(First&, Second&, const Arguments&...)
    -> multi_locker<First, Second, detail::option_t<Arguments>...>;

}  // namespace objmon
