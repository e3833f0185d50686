// Where a context keeps its dealings with the monitors whose addresses hash alike.
//
//   entry             meaning
//   address           the monitor is held once by bias, or is being entered
//   address + nested  it is held `levels` more times: by bias, or thin
//   address + vacant  nothing is held; that monitor was the last, and may still be biased
//   0 + vacant        nothing is held
//   0                 the stand-in context's: never vacant, and so never written
//
// One comparison with the entry is thus enough to choose each fast path.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/word.hpp>

namespace objmon::detail {

/// Members are for the slot's own context, unless they say otherwise.
class slot {
 public:
  /// Added to `wake_requests` where an unlock must fence before it trusts the count.
  static constexpr std::uint32_t must_fence = 1U << 31;

  [[nodiscard]] OBJMON_INLINE bool is_vacant() const noexcept { return (own() & vacant) != 0; }
  [[nodiscard]] OBJMON_INLINE bool remembers(const lock_word* word) const noexcept {
    return own() == address(word) + vacant;
  }
  [[nodiscard]] OBJMON_INLINE bool holds_once(const lock_word* word) const noexcept {
    return own() == address(word);
  }
  [[nodiscard]] OBJMON_INLINE bool holds_nested(const lock_word* word) const noexcept {
    return own() == address(word) + nested;
  }
  [[nodiscard]] OBJMON_INLINE bool holds(const lock_word* word) const noexcept {
    return (own() & ~nested) == address(word);
  }

  OBJMON_INLINE void enter(const lock_word* word) noexcept { publish(address(word)); }
  OBJMON_INLINE void leave(const lock_word* word) noexcept { publish(address(word) + vacant); }
  OBJMON_INLINE void clear() noexcept { leave(nullptr); }

  /// Levels beyond the first.
  [[nodiscard]] std::uint32_t levels() const noexcept { return count_ / one_level; }
  [[nodiscard]] bool counts_for_thin_hold() const noexcept { return (count_ & thin_hold) != 0; }

  void set_levels(const lock_word* word, std::uint32_t levels, bool thin) noexcept {
    publish(address(word) + nested);
    set_count(word, levels * one_level + (thin ? thin_hold : 0));
  }

  /// False at the limit.
  OBJMON_INLINE bool try_add_level(const lock_word* word, std::uint32_t most_levels) noexcept {
    if (count_ >= most_levels * one_level) [[unlikely]] {
      return false;
    }
    count_ += one_level;
    publish(address(word) + nested);
    return true;
  }

  OBJMON_INLINE void drop_level(const lock_word* word) noexcept {
    set_count(word, count_ - one_level);
  }

  /// For other contexts: the monitor that is held or being entered, or null.
  [[nodiscard]] const lock_word* shown() const noexcept {
    // Acquire: partner of the release in `publish`.
    const std::uintptr_t entry = entry_.load(arch::acquire);
    return (entry & vacant) != 0 ? nullptr : reinterpret_cast<const lock_word*>(entry & ~nested);
  }

  /// For other contexts, as a hint: whether that monitor is held more than once.
  [[nodiscard]] bool shows_nesting() const noexcept {
    return (entry_.load(arch::relaxed) & nested) != 0;
  }

  [[nodiscard]] bool shows(const lock_word* word) const noexcept { return shown() == word; }

  /// How many monitors have sleepers that rely on this context's unlock to wake one. It lives here
  /// because the unlock reads it after the release, when the monitor may already be freed.
  arch::atomic<std::uint32_t> wake_requests{0};

 private:
  static constexpr std::uintptr_t nested = 1;
  static constexpr std::uintptr_t vacant = 2;

  // `count_` is the levels, doubled, plus this when the slot only counts for a thin hold.
  static constexpr std::uint32_t thin_hold = 1;
  static constexpr std::uint32_t one_level = 2;

  OBJMON_INLINE void set_count(const lock_word* word, std::uint32_t count) noexcept {
    if (count == thin_hold) [[unlikely]] {
      count_ = 0;
      clear();
    } else {
      count_ = count;
      if (count == 0) {
        enter(word);
      }
    }
  }

  OBJMON_INLINE static std::uintptr_t address(const lock_word* word) noexcept {
    return reinterpret_cast<std::uintptr_t>(word);
  }

  [[nodiscard]] OBJMON_INLINE std::uintptr_t own() const noexcept { return arch::load_own(entry_); }

  OBJMON_INLINE void publish(std::uintptr_t entry) noexcept {
    // Release: partner of the acquire in `shown`. Entries release too, because a revoker that finds
    // another monitor here concludes that its own was unlocked.
    entry_.store(entry, arch::release);
  }

  std::uint32_t count_ = 0;
  arch::atomic<std::uintptr_t> entry_{0};
};

}  // namespace objmon::detail
