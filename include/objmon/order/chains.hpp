// Remembers which nestings of locks have been checked, so that a repeat needs no lock and no
// search.
#pragma once

#include <cstdint>

#include <objmon/arch/compiler.hpp>
#include <objmon/tables/shared_part.hpp>
#include <objmon/util/fixed_array.hpp>
#include <objmon/util/published.hpp>

namespace objmon::detail {

/// Adds a value to the hash of a sequence.
[[nodiscard]] OBJMON_INLINE std::uint64_t extend_hash(std::uint64_t hash,
                                                      std::uint64_t value) noexcept {
  const std::uint64_t product = (hash ^ value) * 0xD6E8'FEB8'6659'FD93;
  return product ^ product >> 29;
}

/// A chain is the hash of a thread's holds and of the lock that it takes under them. A newcomer may
/// push out another chain, which is then checked again. Two chains are confused only if 46 bits of
/// their hashes agree.
class checked_chains {
 public:
  static constexpr part place = part::order_chains;

  [[nodiscard]] OBJMON_INLINE bool contains(std::uint64_t chain) const noexcept {
    // NOLINTNEXTLINE(readability-use-anyofallof): unoptimized code would pay for the calls
    for (const published<std::uint32_t>& way : sets_[set_of(chain)]) {
      if (way.get() == tag_of(chain)) {
        return true;
      }
    }
    return false;
  }

  /// Whatever races, each way holds the tag of some chain that was checked.
  void add(std::uint64_t chain) noexcept {
    auto& set = sets_[set_of(chain)];
    for (std::uint32_t way = ways - 1; way != 0; --way) {
      set[way].set(set[way - 1].get());
    }
    set[0].set(tag_of(chain));
  }

  void clear() noexcept {
    for (auto& set : sets_) {
      for (published<std::uint32_t>& way : set) {
        way.set(0);
      }
    }
  }

 private:
  static constexpr std::uint32_t ways = 4;
  static constexpr int set_bits = 15;

  OBJMON_INLINE static std::uint32_t set_of(std::uint64_t chain) noexcept {
    return static_cast<std::uint32_t>(chain >> (64 - set_bits));
  }

  /// Never zero.
  OBJMON_INLINE static std::uint32_t tag_of(std::uint64_t chain) noexcept {
    return static_cast<std::uint32_t>(chain) | 1;
  }

  fixed_array<fixed_array<published<std::uint32_t>, ways>, std::uint32_t{1} << set_bits> sets_;
};

}  // namespace objmon::detail
