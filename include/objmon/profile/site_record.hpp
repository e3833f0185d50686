// What the profile keeps for each context: where it took its holds, and its recent stacks.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <new>
#include <span>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/context_memory.hpp>
#include <objmon/core/process/attach.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/profile/site_table.hpp>
#include <objmon/profile/stall_board.hpp>
#include <objmon/symbols/call_stack.hpp>
#include <objmon/util/fixed_array.hpp>

namespace objmon::detail {

/// The levels that a context holds, oldest first. It is only a hint: a level may be missing, or
/// may have gone.
class held_sites {
 public:
  struct level {
    const void* monitor;
    code_site site;
  };

  [[nodiscard]] OBJMON_INLINE bool is_full() const noexcept { return size_ == capacity; }
  OBJMON_INLINE void push(level gained) noexcept { levels_[size_++] = gained; }

  [[nodiscard]] OBJMON_INLINE bool try_pop(const void* monitor) noexcept {
    if (size_ == 0 || levels_[size_ - 1].monitor != monitor) {
      return false;
    }
    --size_;
    return true;
  }

  void remove(const void* monitor) noexcept {
    if (const std::size_t index = newest_of(monitor); index != size_) {
      std::copy(levels_ + index + 1, levels_ + size_, levels_ + index);
      --size_;
    }
  }

  void forget_older_half() noexcept {
    std::copy(levels_ + capacity / 2, levels_ + capacity, levels_);
    size_ = capacity / 2;
  }

  [[nodiscard]] code_site site_of(const void* monitor) const noexcept {
    const std::size_t index = newest_of(monitor);
    return index != size_ ? levels_[index].site : code_site{};
  }

  [[nodiscard]] std::span<const level> levels() const noexcept { return {&levels_[0], size_}; }

 private:
  static constexpr std::size_t capacity = 64;

  /// An older level may be of an earlier monitor at this address. The size if there is none.
  [[nodiscard]] std::size_t newest_of(const void* monitor) const noexcept {
    for (std::size_t index = size_; index-- != 0;) {
      if (levels_[index].monitor == monitor) {
        return index;
      }
    }
    return size_;
  }

  std::size_t size_ = 0;
  fixed_array<level, capacity> levels_{};
};

/// Unwinding takes far longer than a hot lock is held for, so a place's stack serves for a while.
class recent_stacks {
 public:
  static constexpr nanoseconds lifetime = 100 * microsecond;

  /// The caller's stack, or one that it has lately had at this site and depth.
  [[nodiscard]] const keyed_stack& at(code_site site, nanoseconds now) noexcept {
    const char depth = 0;
    const site_key place = key_maker{}.add(site.address).add(site.caller).add(&depth).key();
    entry* found = std::ranges::find(entries_, place, &entry::place);
    if (found == std::end(entries_)) {
      found = std::ranges::min_element(entries_, {}, &entry::taken_at);
    } else if (now - found->taken_at < lifetime) {
      return found->stack;
    }
    const call_stack calls = call_stack::capture();
    key_maker maker;
    for (const void* address : calls.addresses()) {
      maker.add(address);
    }
    *found = {place, now, {calls, maker.key()}};
    return found->stack;
  }

 private:
  struct entry {
    site_key place = 0;
    nanoseconds taken_at = 0;
    keyed_stack stack;
  };

  fixed_array<entry, 22> entries_;
};

/// Spares a thread that relocks ahead of the same waiters most of its charges. The debt then falls
/// to a later hold, and a long hold is never spared.
class charge_pacer {
 public:
  [[nodiscard]] bool may_skip(const void* monitor, std::uint32_t turnover,
                              nanoseconds now) noexcept {
    if (monitor != monitor_ || turnover != turnover_) {
      monitor_ = monitor;
      turnover_ = turnover;
      first_ = now;
    } else if (now - last_ < std::min(longest_gap, (now - first_) / 8)) {
      return true;  // So at most an eighth of the streak goes uncharged when a waiter gets in.
    }
    last_ = now;
    return false;
  }

 private:
  static constexpr nanoseconds longest_gap = 20 * microsecond;

  const void* monitor_ = nullptr;
  std::uint32_t turnover_ = 0;
  nanoseconds first_ = 0;
  nanoseconds last_ = 0;
};

struct site_record {
  /// The board's first cell: a short cut for the unlock.
  const stall_cell* board = &stall_board::at(0);
  held_sites held;
  charge_pacer pacer;
  recent_stacks stacks;

  [[nodiscard]] OBJMON_INLINE const stall_cell& cell_of(const void* monitor) const noexcept {
    return board[stall_board::index_of(monitor)];
  }

  [[nodiscard]] OBJMON_INLINE bool may_be_awaited(const void* monitor) const noexcept {
    return cell_of(monitor).may_have_account();
  }
};

/// The caller's record, made if need be.
inline site_record& own_site_record() noexcept {
  site_record*& own = attached_context().observers.sites;
  if (own == nullptr) {
    void* memory = context_memory::allocate(sizeof(site_record));
    if (memory == nullptr) {
      report_fatal(failure_cause::out_of_memory, nullptr);
    }
    own = ::new (memory) site_record;
  }
  return *own;
}

}  // namespace objmon::detail
