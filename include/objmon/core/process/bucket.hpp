// One cell of the tables in which inflated monitors are found by address.
#pragma once

#include <cstdint>
#include <new>
#include <type_traits>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/arch/cpu.hpp>
#include <objmon/core/parts/inheritance.hpp>
#include <objmon/core/parts/parker.hpp>
#include <objmon/core/process/bias_ban.hpp>
#include <objmon/core/process/census.hpp>
#include <objmon/core/word.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/util/fixed_array.hpp>
#include <objmon/util/published.hpp>

namespace objmon::detail {

struct record;

/// The buckets of priority-inheriting monitors have a lock that inherits too.
class either_lock {
 public:
  template <bool Inherits>
  constexpr explicit either_lock(std::bool_constant<Inherits> /*kind*/) noexcept
      : inherits_{Inherits} {}

  void lock() noexcept {
    if (inherits_) [[unlikely]] {
      lock_inheriting();
    } else {
      plain_.lock();
    }
  }

  void unlock() noexcept {
    if (inherits_) [[unlikely]] {
      unlock_inheriting();
    } else {
      plain_.unlock();
    }
  }

  void after_fork() noexcept {
    ::new (&plain_) platform::lock;
    ::new (&inheriting_) inheritor::guard;
  }

 private:
  OBJMON_OUT_OF_LINE void lock_inheriting() noexcept { inheriting_.lock(); }
  OBJMON_OUT_OF_LINE void unlock_inheriting() noexcept { inheriting_.unlock(); }

  platform::lock plain_;
  inheritor::guard inheriting_;
  bool inherits_;
};

/// For a port that has one lock for both.
struct only_lock : platform::lock {
  template <bool Inherits>
  constexpr explicit only_lock(std::bool_constant<Inherits> /*kind*/) noexcept {}

  void after_fork() noexcept { ::new (this) only_lock{std::false_type{}}; }
};

using bucket_lock = std::conditional_t<inheriting_port<platform> &&
                                           !std::is_same_v<inheritor::guard, platform::lock>,
                                       either_lock, only_lock>;

/// Written under the bucket's lock. Read without it only to see that it is null.
using record_chain = published<record*>;

/// A bucket starts with one chain. Once the process has many threads it gets more, so that there is
/// a chain for each thread that could be blocked. Records that are in the first stay there.
struct alignas(arch::cpu::cache_line) bucket {
  static constexpr std::uint32_t threads_to_spread_at = 256;
  static constexpr bool spreads = platform::limits.contexts >= threads_to_spread_at;
  static constexpr std::uint32_t ways = platform::limits.contexts / platform::limits.buckets + 1;

  struct spread_chains {
    fixed_array<record_chain, ways> chains;
  };

  /// Where the monitor's record is, unless it is in `first`.
  [[nodiscard]] record_chain& chain_for(const lock_word* word) noexcept {
    if constexpr (spreads) {
      // Acquire: partner of the release in `spread`.
      if (spread_chains* all = more.load(arch::acquire)) [[unlikely]] {
        return all->chains[lock_word::index_of(word, platform::limits.buckets * ways) % ways];
      }
    }
    return first;
  }

  /// Never false for a record that was made before the call, as by an earlier owner's wait.
  [[nodiscard]] bool may_have_record(const lock_word* word) noexcept {
    return first.get() != nullptr || chain_for(word).get() != nullptr;
  }

  /// Needs `lock`.
  void spread(spread_chains& empty) noexcept {
    // Release: partner of the acquire in `chain_for`.
    more.store(&empty, arch::release);
  }

  /// Needs `lock`.
  template <class Visit>
  void for_each_chain(Visit visit) noexcept {
    visit(first);
    if (spread_chains* all = spreads ? more.load(arch::relaxed) : nullptr) {
      for (record_chain& each : all->chains) {
        visit(each);
      }
    }
  }

  /// The child of a fork lacks the threads whose stacks held the records.
  void after_fork() noexcept {
    lock.after_fork();
    awaiters.set(0);
    census.after_fork();
    for_each_chain([](record_chain& each) { each.set(nullptr); });
  }

  bucket_lock lock;
  record_chain first{};
  arch::atomic<spread_chains*> more{};
  /// The sum of its records' own. A monitor's holder may read it without the lock.
  published<std::uint32_t> awaiters{};
  OBJMON_NO_UNIQUE_ADDRESS bucket_census census{};
  OBJMON_NO_UNIQUE_ADDRESS bias_ban ban{};
  OBJMON_NO_UNIQUE_ADDRESS port_group sleepers{};  ///< Waiters that expect a `notify_all`.
};

template <bool Inherits>
struct bucket_of_kind : bucket {
  constexpr bucket_of_kind() noexcept : bucket{bucket_lock{std::bool_constant<Inherits>{}}} {}
};

}  // namespace objmon::detail
