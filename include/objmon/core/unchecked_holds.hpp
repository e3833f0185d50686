// A context's reasons not to stop at a safepoint.
#pragma once

#include <cstdint>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/fixed_array.hpp>
#include <objmon/core/word.hpp>

namespace objmon::detail {

/// Counts no_safepoint_scopes, and levels held of monitors that never check. It also lists the
/// first few of those levels, so that a monitor that was zeroed while held can be struck off.
class unchecked_hold_list {
 public:
  [[nodiscard]] OBJMON_INLINE std::uint32_t count() const noexcept { return count_; }

  OBJMON_INLINE void enter_scope() noexcept { ++count_; }
  OBJMON_INLINE void leave_scope() noexcept { --count_; }

  OBJMON_INLINE void add(const lock_word* word) noexcept {
    ++count_;
    if (listed_ < capacity) [[likely]] {
      words_[listed_++] = word;
    }
  }

  OBJMON_INLINE void remove(const lock_word* word) noexcept {
    --count_;
    for (std::uint32_t index = listed_; index-- != 0;) {
      if (words_[index] == word) {
        words_[index] = words_[--listed_];
        return;
      }
    }
  }

  template <class Predicate>
  OBJMON_COLD void remove_if(Predicate is_gone) noexcept {
    for (std::uint32_t index = listed_; index-- != 0;) {
      if (is_gone(words_[index])) {
        words_[index] = words_[--listed_];
        --count_;
      }
    }
  }

 private:
  static constexpr std::uint32_t capacity = 8;

  std::uint32_t count_ = 0;
  std::uint32_t listed_ = 0;
  fixed_array<const lock_word*, capacity> words_{};
};

/// Takes its place, and no room, on a port whose limits leave out runtimes.
struct no_unchecked_holds {
  static constexpr std::uint32_t count() noexcept { return 0; }
  static void add(const lock_word* /*word*/) noexcept {}
  static void remove(const lock_word* /*word*/) noexcept {}
  template <class Predicate>
  static void remove_if(Predicate /*is_gone*/) noexcept {}
};

}  // namespace objmon::detail
