// Tells the checker of lock order that an address may now stand for another lock.
#pragma once

#include <cstdint>

#include <objmon/arch/compiler.hpp>
#include <objmon/tables/shared_part.hpp>
#include <objmon/util/fixed_array.hpp>
#include <objmon/util/published.hpp>

namespace objmon::detail {

/// What the checker remembers of an address holds only while the address keeps its stamp. Addresses
/// share stamps, which costs a second look at the graph and nothing else.
class order_stamps {
 public:
  static constexpr part place = part::order_stamps;
  static constexpr std::uint32_t cell_count = std::uint32_t{1} << 16;

  [[nodiscard]] OBJMON_INLINE static std::uint32_t cell_of(std::uint64_t key) noexcept {
    return static_cast<std::uint32_t>(key * 0x9E37'79B9'7F4A'7C15 >> 48);
  }

  [[nodiscard]] OBJMON_INLINE static std::uint32_t cell_of(const void* lock) noexcept {
    return cell_of(reinterpret_cast<std::uintptr_t>(lock));
  }

  [[nodiscard]] OBJMON_INLINE std::uint32_t of(const void* lock) const noexcept {
    return stamps_[cell_of(lock)].get();
  }

  /// Two that race may count as one, which changes the stamp all the same.
  void renew(const void* lock) noexcept { stamps_[cell_of(lock)].set(of(lock) + 1); }

  /// Changes when a bare lock is released by a thread that has not listed it. That is so rare that
  /// sharing the count hardly ever strikes off a true hold.
  [[nodiscard]] OBJMON_INLINE std::uint32_t handovers_of(const void* lock) const noexcept {
    return handovers_[cell_of(lock)].get();
  }

  void count_handover(const void* lock) noexcept {
    handovers_[cell_of(lock)].set(handovers_of(lock) + 1);
  }

  /// For code that is compiled without the checker. It makes no table.
  static void renew_if_checking(const void* lock) noexcept {
    if (has_part(place)) {
      shared_part<order_stamps>().renew(lock);
    }
  }

 private:
  fixed_array<published<std::uint32_t>, cell_count> stamps_;
  fixed_array<published<std::uint32_t>, cell_count> handovers_;
};

}  // namespace objmon::detail
