// Any number of ranked holds: the lowest is at hand, and any one can be found and removed.
#pragma once

#include <cstdint>
#include <new>
#include <source_location>

#include <objmon/core/context_memory.hpp>
#include <objmon/core/depth_table.hpp>
#include <objmon/core/word.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

struct ranked_hold {
  const lock_word* word = nullptr;
  std::int64_t rank = INT64_MAX;  ///< The default is above every rank.
  std::source_location where;

  /// Among equal ranks, the higher address comes later.
  [[nodiscard]] bool is_below(const ranked_hold& other) const noexcept {
    if (rank != other.rank) {
      return rank < other.rank;
    }
    return reinterpret_cast<std::uintptr_t>(word) > reinterpret_cast<std::uintptr_t>(other.word);
  }
};

/// A binary heap on the port's pages. Positions count from 1.
class rank_heap {
 public:
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] const ranked_hold& lowest() const noexcept { return holds_[1]; }

  [[nodiscard]] const ranked_hold* find(const lock_word& word) noexcept {
    const std::uint32_t position = positions_.entry_of(&word).levels;
    return position != 0 ? &holds_[position] : nullptr;
  }

  /// False when memory has run out.
  [[nodiscard]] bool add(const ranked_hold& hold) noexcept {
    const bool has_room =
        size_ + 1 < capacity_ || resize(capacity_ == 0 ? first_capacity : 2 * capacity_);
    if (!has_room || !positions_.set(hold.word, size_ + 1)) {
      return false;
    }
    settle(hold, ++size_);
    return true;
  }

  /// For a word that is in the heap.
  void remove(const lock_word& word) noexcept {
    const std::uint32_t gap = positions_.entry_of(&word).levels;
    positions_.erase(&word);
    const ranked_hold last = holds_[size_--];
    if (gap <= size_) {
      settle(last, gap);
    }
    if (should_shrink<ranked_hold>(size_, capacity_)) {
      (void)resize(capacity_ / 4);
    }
  }

 private:
  static constexpr auto first_capacity =
      static_cast<std::uint32_t>(platform::limits.page / sizeof(ranked_hold) + 2);

  /// Moves the gap up or down to where the hold belongs, and puts it there.
  void settle(const ranked_hold& hold, std::uint32_t gap) noexcept {
    for (; gap > 1 && hold.is_below(holds_[gap / 2]); gap /= 2) {
      place(holds_[gap / 2], gap);
    }
    while (2 * gap <= size_ && holds_[lower_child(gap)].is_below(hold)) {
      const std::uint32_t child = lower_child(gap);
      place(holds_[child], gap);
      gap = child;
    }
    place(hold, gap);
  }

  [[nodiscard]] std::uint32_t lower_child(std::uint32_t parent) const noexcept {
    const std::uint32_t left = 2 * parent;
    return left < size_ && holds_[left + 1].is_below(holds_[left]) ? left + 1 : left;
  }

  void place(const ranked_hold& hold, std::uint32_t position) noexcept {
    holds_[position] = hold;
    positions_.update(hold.word, position);
  }

  bool resize(std::uint32_t capacity) noexcept {
    void* memory = context_memory::allocate(capacity * sizeof(ranked_hold));
    if (memory == nullptr) {
      return false;
    }
    auto* moved = ::new (memory) ranked_hold[capacity];
    if (holds_ != nullptr) {
      for (std::uint32_t position = 1; position <= size_; ++position) {
        moved[position] = holds_[position];
      }
      platform::deallocate(holds_, capacity_ * sizeof(ranked_hold));
    }
    holds_ = moved;
    capacity_ = capacity;
    return true;
  }

  ranked_hold* holds_ = nullptr;
  std::uint32_t size_ = 0;
  std::uint32_t capacity_ = 0;
  depth_table positions_;  ///< Gives zero for a word that it lacks.
};

}  // namespace objmon::detail
