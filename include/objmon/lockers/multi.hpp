// Takes several locks at once, in an order on which all threads agree.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <objmon/arch/compiler.hpp>
#include <objmon/lockers/guarded.hpp>
#include <objmon/lockers/rules.hpp>
#include <objmon/util/fixed_array.hpp>

namespace objmon {

/// What a `multi_locker` can take: a lock, or a `guarded` value.
template <class T>
concept multi_lockable = lockable<T> || guarded_type<T>;

namespace detail {

/// The lock of a `guarded` value. Any other argument stands for itself.
template <class Argument>
OBJMON_INLINE auto& lock_in(Argument& argument) noexcept {
  if constexpr (guarded_type<Argument>) {
    return guarded_access::lock(argument);
  } else {
    return argument;
  }
}

template <class Argument>
using lock_in_t = std::remove_reference_t<decltype(detail::lock_in(std::declval<Argument&>()))>;

/// Below every rank for what has none.
template <class Argument>
constexpr std::int64_t rank_of() noexcept {
  if constexpr (lockable<Argument>) {
    using policy = typename Argument::policies::rank;
    return policy::is_ranked ? policy::value : INT64_MIN;
  }
  return INT64_MIN;
}

[[nodiscard]] OBJMON_INLINE bool precedes(std::int64_t rank, const void* lock,
                                          std::int64_t other_rank, const void* other) noexcept {
  if (rank != other_rank) {
    return rank > other_rank;
  }
  return reinterpret_cast<std::uintptr_t>(lock) < reinterpret_cast<std::uintptr_t>(other);
}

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
    for (; position > 0 && comes_before(added, order_[position - 1]); --position) {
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

  [[nodiscard]] OBJMON_INLINE bool comes_before(std::size_t one, std::size_t other) const noexcept {
    constexpr fixed_array<std::int64_t, sizeof...(Arguments)> ranks{rank_of<Arguments>()...};
    return precedes(ranks[one], locks_[one], ranks[other], locks_[other]);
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

/// Whether the type of the lock that comes first is known without a look at their addresses.
template <class One, class Two>
concept ordered_by_type = std::is_same_v<One, Two> || (rank_of<One>() != rank_of<Two>());

/// A lock_sequence of two, which has no loop and stays in registers.
template <class One, class Two>
class lock_pair {
  static_assert(ordered_by_type<One, Two>);

 public:
  lock_pair() = default;
  lock_pair(const lock_pair&) = delete;
  lock_pair& operator=(const lock_pair&) = delete;
  OBJMON_INLINE ~lock_pair() = default;

  OBJMON_INLINE bool insert(void* lock) noexcept {
    if (one_ == nullptr) {
      one_ = lock;
    } else if (lock == one_) {
      return false;
    } else {
      two_ = lock;
    }
    return true;
  }

  OBJMON_INLINE void acquire_all(safepoint_mode mode, call_site site) {
    const bool swaps = two_ != nullptr && precedes(rank_of<Two>(), two_, rank_of<One>(), one_);
    first_.acquire(swaps ? two_ : one_, mode, site);
    if (two_ != nullptr) {
      second_.acquire(swaps ? one_ : two_, mode, site);
    }
  }

 private:
  template <class Lock>
  class hold {
   public:
    hold() = default;
    hold(const hold&) = delete;
    hold& operator=(const hold&) = delete;

    OBJMON_INLINE ~hold() OBJMON_NO_THREAD_SAFETY_ANALYSIS {
      if (held_ != nullptr) {
        held_->unlock();
      }
    }

    OBJMON_INLINE void acquire(void* lock, safepoint_mode mode, call_site site) {
      monitor_access::acquire(*static_cast<Lock*>(lock), mode, site);
      held_ = static_cast<Lock*>(lock);
    }

   private:
    Lock* held_ = nullptr;
  };

  static constexpr bool two_leads = rank_of<Two>() > rank_of<One>();

  void* one_ = nullptr;
  void* two_ = nullptr;
  hold<std::conditional_t<two_leads, Two, One>> first_;
  hold<std::conditional_t<two_leads, One, Two>> second_;
};

template <class One, class Two, class... Rest>
using sequence_for = std::conditional_t<!(lockable<Rest> || ...) && ordered_by_type<One, Two>,
                                        lock_pair<One, Two>, lock_sequence<One, Two, Rest...>>;

template <class... Arguments>
inline constexpr std::size_t guarded_count = (std::size_t{guarded_type<Arguments>} + ... + 0);

/// Refers to the `guarded` values among the arguments, and is empty if there are none.
template <class... Arguments>
struct multi_data {};

template <class Other, class... Rest>
struct multi_data<Other, Rest...> : multi_data<Rest...> {
  template <class... Later>
  OBJMON_INLINE explicit multi_data(const Other& /*skipped*/, Later&... later) noexcept
      : multi_data<Rest...>{later...} {}
};

template <guarded_type Guarded, class... Rest>
struct multi_data<Guarded, Rest...> : multi_data<Rest...> {
  template <class... Later>
  OBJMON_INLINE explicit multi_data(Guarded& first, Later&... later) noexcept
      : multi_data<Rest...>{later...}, data{first} {}

  template <std::size_t Index>
  [[nodiscard]] auto& get() const noexcept {
    if constexpr (Index == 0) {
      return guarded_access::value(data);
    } else {
      return multi_data<Rest...>::template get<Index - 1>();
    }
  }

  Guarded& data;
};

/// Reads locks, and then the arguments that follow them.
template <class... Arguments>
struct multi_arguments {
  using trailing = options<Arguments...>;
  using proof_type = inherited<trailing>;
};

template <multi_lockable Lock, class... Rest>
struct multi_arguments<Lock, Rest...> {
  using trailing = typename multi_arguments<Rest...>::trailing;
  using proof_type = narrowed<typename multi_arguments<Rest...>::proof_type, lock_in_t<Lock>>;
};

template <class Argument>
using multi_parameter = std::conditional_t<multi_lockable<Argument>, Argument&, const Argument&>;

/// A `guarded` value keeps its const, which decides whether its data may be changed.
template <class Argument>
using multi_argument_t =
    std::conditional_t<guarded_type<Argument>, Argument, option_t<std::remove_cv_t<Argument>>>;

}  // namespace detail

/// Holds two or more locks for a scope, as `std::scoped_lock` does, in an order on which all
/// threads agree: highest rank first, unranked ones last, and equals by address. A lock that is
/// named twice is taken once. Its locks may have the same rank.
///
/// `no_safepoint_check` and then a `lock_proof` may follow the locks. The locker is itself a proof
/// for ranks below its lowest.
///
/// A `guarded` value may take the place of any lock. A structured binding of the locker then names
/// the data of those values, in the order given: `auto [from, to] = multi_locker{one, two}`.
template <multi_lockable First, multi_lockable Second, class... Rest>
class OBJMON_TSA(scoped_lockable) multi_locker {
  using arguments = detail::multi_arguments<First, Second, Rest...>;
  using options = typename arguments::trailing;

 public:
  /// The proof that this locker stands for. Pass the locker itself.
  using proof_type = typename arguments::proof_type;

  /// Blocks until it has every lock. If a `ranked` lock throws, it releases those that it took.
  /// Clang's thread-safety analysis sees only the first two, as its attribute cannot name a pack.
  [[nodiscard]] OBJMON_INLINE explicit multi_locker(
      First& one, Second& two, detail::multi_parameter<Rest>... rest,
      detail::call_site site = detail::call_site::here()) OBJMON_TSA(acquire_capability(one, two))
      : data_{one, two, rest...} {
    add(detail::lock_in(one), site);
    add(detail::lock_in(two), site);
    (add(detail::lock_in(rest), site), ...);
    // Each was compared with what the caller held before, and need not be with the others.
    locks_.acquire_all(options::mode, site.in_any_order());
  }
  /// Unlocks them in the opposite order.
  OBJMON_INLINE ~multi_locker() OBJMON_TSA(release_capability()) = default;

  /// The data of a `guarded` value. `Index` counts only those, from zero. Do not keep the reference
  /// beyond the locker's life.
  template <std::size_t Index>
    requires(Index < detail::guarded_count<First, Second, Rest...>)
  [[nodiscard]] auto& get() const noexcept {
    return data_.template get<Index>();
  }

 private:
  template <class Argument>
  OBJMON_INLINE void add(Argument& argument, detail::call_site site) noexcept {
    if constexpr (lockable<Argument>) {
      detail::obeys_rules<options, detail::order::by_rank, Argument>();
      if (locks_.insert(&argument)) {
        detail::monitor_access::check_order(argument, site);
      }
    }
  }

  detail::sequence_for<detail::lock_in_t<First>, detail::lock_in_t<Second>,
                       detail::lock_in_t<Rest>...>
      locks_;
  OBJMON_NO_UNIQUE_ADDRESS detail::multi_data<First, Second, Rest...> data_;
};

/// Deduces the template arguments.
template <multi_lockable First, multi_lockable Second, class... Arguments>
multi_locker(First&, Second&, Arguments&&...)
    -> multi_locker<First, Second, detail::multi_argument_t<std::remove_reference_t<Arguments>>...>;

}  // namespace objmon

// For structured bindings. The elements are references, so a const locker leaves the data writable.

template <class First, class Second, class... Rest>
// NOLINTNEXTLINE(cert-dcl58-cpp): a program may specialize it for a type of its own
struct std::tuple_size<objmon::multi_locker<First, Second, Rest...>>
    : std::integral_constant<std::size_t, objmon::detail::guarded_count<First, Second, Rest...>> {};

template <std::size_t Index, class First, class Second, class... Rest>
// NOLINTNEXTLINE(cert-dcl58-cpp): a program may specialize it for a type of its own
struct std::tuple_element<Index, objmon::multi_locker<First, Second, Rest...>> {
  using type =
      decltype(std::declval<objmon::multi_locker<First, Second, Rest...>&>().template get<Index>());
};
