// Where a context keeps its dealings with the monitors whose addresses hash alike.
//
//   entry    levels  thin  meaning
//   0        0       no    vacant
//   address  0       no    the monitor is held once by bias, or is being entered
//   address  n       no    it is held by bias, and n more times
//   address  n > 0   yes   it is held thin, and n more times
//   1        0       no    the sentinel context's: never vacant, and so never written
//   dummy    any     any   a collector has moved the monitor, and the context has yet to catch up
//
// A monitor that is zeroed while it is held leaves its address behind. So an entry counts only
// while the word names the slot's context, which clears a stale one before it takes that word.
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

  [[nodiscard]] OBJMON_INLINE bool is_vacant() const noexcept { return holds(nullptr); }
  [[nodiscard]] OBJMON_INLINE bool holds(const lock_word* word) const noexcept {
    return arch::load_own(entry_) == reinterpret_cast<std::uintptr_t>(word);
  }

  OBJMON_INLINE void enter(const lock_word* word) noexcept {
    // Release: partner of the acquire in `shown`. Entries release too, because a revoker that finds
    // another monitor here concludes that its own was unlocked.
    entry_.store(reinterpret_cast<std::uintptr_t>(word), arch::release);
  }
  OBJMON_INLINE void clear() noexcept { enter(nullptr); }

  OBJMON_INLINE void reset() noexcept {
    count_.store(0, arch::relaxed);
    clear();
  }

  [[nodiscard]] OBJMON_INLINE bool is_nested() const noexcept { return count() != 0; }
  /// Levels beyond the first.
  [[nodiscard]] std::uint32_t levels() const noexcept { return count() / one_level; }
  [[nodiscard]] bool counts_for_thin_hold() const noexcept { return (count() & thin_hold) != 0; }

  OBJMON_INLINE void set_levels(const lock_word* word, std::uint32_t levels, bool thin) noexcept {
    enter(word);
    set_count(levels * one_level + (thin ? thin_hold : 0));
  }

  /// False at the limit.
  OBJMON_INLINE bool try_add_level(std::uint32_t most_levels) noexcept {
    if (count() >= most_levels * one_level) [[unlikely]] {
      return false;
    }
    count_.store(count() + one_level, arch::relaxed);
    return true;
  }

  OBJMON_INLINE void drop_level() noexcept { set_count(count() - one_level); }

  /// For other contexts: the monitor that is held or being entered, or null.
  [[nodiscard]] const lock_word* shown() const noexcept {
    // Acquire: partner of the release in `enter`.
    return reinterpret_cast<const lock_word*>(entry_.load(arch::acquire));
  }

  /// For other contexts, as a hint: whether that monitor is held more than once.
  [[nodiscard]] bool shows_nesting() const noexcept { return count_.load(arch::relaxed) != 0; }

  /// For other contexts: its `levels`, which are a hint unless it is stopped.
  [[nodiscard]] std::uint32_t shown_levels() const noexcept {
    return count_.load(arch::relaxed) / one_level;
  }

  [[nodiscard]] bool shows(const lock_word* word) const noexcept { return shown() == word; }

  /// How many monitors have sleepers that rely on this context's unlock to wake one, and how many
  /// spinners want it slowed. It lives here because the unlock reads it after the release, when the
  /// monitor may already be freed.
  arch::atomic<std::uint32_t> wake_requests{0};

 private:
  // The count is the levels, doubled, plus this when the slot only counts for a thin hold.
  static constexpr std::uint32_t thin_hold = 1;
  static constexpr std::uint32_t one_level = 2;

  [[nodiscard]] OBJMON_INLINE std::uint32_t count() const noexcept {
    return arch::load_own(count_);
  }

  OBJMON_INLINE void set_count(std::uint32_t count) noexcept {
    if (count == thin_hold) [[unlikely]] {
      reset();
    } else {
      count_.store(count, arch::relaxed);
    }
  }

  arch::atomic<std::uint32_t> count_{0};
  arch::atomic<std::uintptr_t> entry_{1};
};

}  // namespace objmon::detail
