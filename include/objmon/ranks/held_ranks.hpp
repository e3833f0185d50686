// The ranked locks that one context holds in one world.
#pragma once

#include <cstdint>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/word.hpp>
#include <objmon/ranks/rank_heap.hpp>
#include <objmon/util/fixed_array.hpp>

namespace objmon::detail {

/// Holds that nest in rank order go on a small stack. The others, from try_lock for example, go in
/// a heap. Locks are known by address alone, and each is listed once whatever its depth.
struct held_ranks {
  /// Of the context, when this was last emptied.
  std::uint32_t generation = 0;
  /// The failure handler is running, and its own locks must not be reported to it.
  bool reporting = false;
  /// The context may hold locks in other worlds, and any acquisition may be a re-entry of one.
  bool has_neighbours = false;
  /// The key of the `order_scope` in which these were taken.
  const void* world = nullptr;
  /// In the ring of the context's lists.
  held_ranks* next = this;

  [[nodiscard]] bool empty() const noexcept { return top_ == 0 && others_.empty(); }

  /// May be false for a rank that is below them all: `lowest` has the last word.
  [[nodiscard]] OBJMON_INLINE bool is_plainly_below_all(std::int64_t rank) const noexcept {
    return rank < nested_[top_].rank && others_.empty();
  }

  [[nodiscard]] OBJMON_INLINE bool is_innermost(const lock_word& word) const noexcept {
    return nested_[top_].word == &word;
  }

  [[nodiscard]] OBJMON_INLINE bool try_push(const ranked_hold& hold) noexcept {
    if (!is_plainly_below_all(hold.rank) || top_ == max_nested) [[unlikely]] {
      return false;
    }
    nested_[++top_] = hold;
    return true;
  }

  OBJMON_INLINE void pop() noexcept { --top_; }

  /// A default-constructed hold when there is none.
  [[nodiscard]] ranked_hold lowest() const noexcept {
    const bool in_heap = !others_.empty() && others_.lowest().is_below(nested_[top_]);
    return in_heap ? others_.lowest() : nested_[top_];
  }

  [[nodiscard]] const ranked_hold* find(const lock_word& word) noexcept {
    const std::uint32_t position = position_of(word);
    return position != 0 ? &nested_[position] : others_.find(word);
  }

  /// For a lock that is not listed. False when memory has run out.
  [[nodiscard]] bool add(const ranked_hold& hold) noexcept {
    return try_push(hold) || others_.add(hold);
  }

  /// For a lock that is listed.
  void remove(const lock_word& word) noexcept {
    std::uint32_t position = position_of(word);
    if (position == 0) {
      others_.remove(word);
      return;
    }
    for (; position < top_; ++position) {
      nested_[position] = nested_[position + 1];
    }
    pop();
  }

  void clear() noexcept {
    has_neighbours = false;
    world = nullptr;
    top_ = 0;
    while (!others_.empty()) {
      others_.remove(*others_.lowest().word);
    }
  }

 private:
  static constexpr std::uint32_t max_nested = 15;

  [[nodiscard]] std::uint32_t position_of(const lock_word& word) const noexcept {
    std::uint32_t position = top_;
    while (position != 0 && nested_[position].word != &word) {
      --position;
    }
    return position;
  }

  std::uint32_t top_ = 0;
  rank_heap others_;
  /// Ranks fall strictly. Entry 0 stays as it was constructed, above every rank.
  fixed_array<ranked_hold, max_nested + 1> nested_{};
};

}  // namespace objmon::detail
