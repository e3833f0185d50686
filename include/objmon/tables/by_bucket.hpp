// Side tables that are keyed by a monitor's address.
#pragma once

#include <cstdint>

#include <objmon/core/process/process.hpp>
#include <objmon/core/word.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/tables/shared_part.hpp>
#include <objmon/util/fixed_array.hpp>
#include <objmon/util/scoped_hold.hpp>

namespace objmon::detail {

/// The process's one `Cell` for each bucket. The bucket's own lock guards it, so a fork leaves none
/// locked. Nothing may call malloc under that lock, since malloc may be built on monitors.
template <class Cell, part Place>
class by_bucket {
 public:
  static constexpr part place = Place;

  template <class Use>
  static auto with_cell_of(const void* monitor, Use use) noexcept {
    return with_cell(index_of(monitor), use);
  }

  template <class Use>
  static auto with_cell(std::uint32_t index, Use use) noexcept {
    Cell& cell = at(index);
    const scoped_hold hold{process().buckets[index].lock};
    return use(cell);
  }

  /// The cell may be used only with its bucket locked.
  static Cell& at(std::uint32_t index) noexcept { return shared_part<by_bucket>().cells_[index]; }

  OBJMON_INLINE static std::uint32_t index_of(const void* monitor) noexcept {
    return lock_word::index_of(static_cast<const lock_word*>(monitor), platform::limits.buckets);
  }

 private:
  fixed_array<Cell, platform::limits.buckets> cells_{};
};

}  // namespace objmon::detail
