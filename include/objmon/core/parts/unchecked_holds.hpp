// A context's reasons not to stop at a safepoint.
#pragma once

#include <cstdint>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/word.hpp>
#include <objmon/util/fixed_array.hpp>

namespace objmon::detail {

/// Counts no_safepoint_scopes, and levels held of monitors that never check. It also lists the
/// first few of those monitors, so that one that was zeroed while held can be struck off.
class unchecked_hold_list {
 public:
  [[nodiscard]] OBJMON_INLINE std::uint32_t count() const noexcept { return count_; }

  OBJMON_INLINE void enter_scope() noexcept { ++count_; }
  OBJMON_INLINE void leave_scope() noexcept { --count_; }

  OBJMON_INLINE void add(const lock_word* word, std::uint32_t levels) noexcept {
    count_ += levels;
    if (hold* listed = find(word)) {
      listed->levels += levels;
    } else if (listed_ < capacity && levels != 0) [[likely]] {
      holds_[listed_++] = {word, levels};
    }
  }

  OBJMON_INLINE void remove(const lock_word* word, std::uint32_t levels) noexcept {
    count_ -= levels;
    if (hold* listed = find(word); listed != nullptr && listed->levels > levels) {
      listed->levels -= levels;
    } else if (listed != nullptr) {
      *listed = holds_[--listed_];
    }
  }

  void rename(const lock_word* from, const lock_word* to) noexcept {
    if (hold* listed = find(from)) {
      listed->word = to;
    }
  }

  template <class Predicate>
  OBJMON_COLD void remove_if(Predicate is_gone) noexcept {
    for (std::uint32_t index = listed_; index-- != 0;) {
      if (const hold each = holds_[index]; is_gone(each.word)) {
        remove(each.word, each.levels);
      }
    }
  }

 private:
  struct hold {
    const lock_word* word;
    std::uint32_t levels;
  };

  static constexpr std::uint32_t capacity = 8;

  OBJMON_INLINE hold* find(const lock_word* word) noexcept {
    for (std::uint32_t index = listed_; index-- != 0;) {
      if (holds_[index].word == word) {
        return &holds_[index];
      }
    }
    return nullptr;
  }

  std::uint32_t count_ = 0;
  std::uint32_t listed_ = 0;
  fixed_array<hold, capacity> holds_{};
};

/// Takes its place, and no room, on a port whose limits leave out runtimes.
struct no_unchecked_holds {
  static constexpr std::uint32_t count() noexcept { return 0; }
  static void add(const lock_word* /*word*/, std::uint32_t /*levels*/) noexcept {}
  static void remove(const lock_word* /*word*/, std::uint32_t /*levels*/) noexcept {}
  template <class Predicate>
  static void remove_if(Predicate /*is_gone*/) noexcept {}
};

}  // namespace objmon::detail
