// One cell of the table in which inflated monitors are found by address.
#pragma once

#include <cstdint>
#include <new>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/cpu.hpp>
#include <objmon/core/context.hpp>
#include <objmon/core/fixed_array.hpp>
#include <objmon/core/record.hpp>
#include <objmon/core/word.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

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

  /// In the child of a fork, which lacks the threads whose stacks held the records.
  void after_fork() noexcept {
    ::new (&lock) platform::lock;
    for_each_chain([](record_chain& each) { each.set(nullptr); });
  }

  platform::lock lock;
  record_chain first;
  arch::atomic<spread_chains*> more{};
};

}  // namespace objmon::detail
