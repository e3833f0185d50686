// The second four bytes of a monitor that has a shared mode.
//
//   31    27 26   25 24    16 15     0
//   | streak | state | epoch  | count  |
//
//   state    a new reader                      readers that may be inside   who sets it
//   closed   passes through the monitor        the counted                  the monitor's holder
//   open     uses its own slot, or the count   both kinds                   the same
//   closing  passes through the monitor        both kinds                   a writer that holds it
//   awaited  passes through the monitor        the counted; the last wakes  a writer that holds it
//
// A thread that holds the monitor is an upgrader while the word is open, and a writer once it is
// closed with a count of zero. A writer that gives up leaves the state for the next holder to mend.
//
// The count is of levels, so it is never above zero while a writer is inside. Whoever finds it so
// may add one in any state, which is how a reader reads again past a writer that is queued.
//
// The streak counts the readers since the last writer. A long one opens the word.
//
// The epoch stays the same for as long as anyone reads, and a writer that has waited for readers
// moves it on. So it tells a slot that matters from one that is left over from an earlier opening,
// or from an earlier monitor at this address. Zero is a monitor that has never been read.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/word.hpp>

namespace objmon::detail {

enum class reader_state : std::uint8_t { closed, open, closing, awaited };

class reader_value {
 public:
  static constexpr std::uint32_t max_count = 0xFFFF;
  static constexpr std::uint32_t max_epoch = 0x1FF;
  static constexpr std::uint32_t max_streak = 0x1F;

  constexpr explicit reader_value(std::uint32_t bits) noexcept : bits_{bits} {}

  [[nodiscard]] constexpr std::uint32_t bits() const noexcept { return bits_; }
  [[nodiscard]] constexpr std::uint32_t count() const noexcept { return bits_ & max_count; }
  [[nodiscard]] constexpr std::uint32_t epoch() const noexcept {
    return bits_ >> epoch_shift & max_epoch;
  }
  [[nodiscard]] constexpr std::uint32_t streak() const noexcept { return bits_ >> streak_shift; }
  [[nodiscard]] constexpr bool is(reader_state state) const noexcept {
    return (bits_ >> state_shift & state_mask) == static_cast<std::uint32_t>(state);
  }

  [[nodiscard]] constexpr bool may_have_slot_readers() const noexcept {
    return is(reader_state::open) || is(reader_state::closing);
  }
  /// Closed, with a count of zero.
  [[nodiscard]] constexpr bool admits_writer() const noexcept {
    return (bits_ & (state_mask << state_shift | max_count)) == 0;
  }
  /// The same, and with no streak for the writer to end.
  [[nodiscard]] constexpr bool is_at_rest() const noexcept {
    return (bits_ & ~(max_epoch << epoch_shift)) == 0;
  }

  /// The state and the epoch alone.
  [[nodiscard]] constexpr reader_value phase() const noexcept {
    return reader_value{bits_ & (state_mask << state_shift | max_epoch << epoch_shift)};
  }
  [[nodiscard]] constexpr reader_value plus_reader() const noexcept {
    return reader_value{bits_ + 1};
  }
  [[nodiscard]] constexpr reader_value with_state(reader_state state) const noexcept {
    return with(state_mask, state_shift, static_cast<std::uint32_t>(state));
  }
  [[nodiscard]] constexpr reader_value with_epoch(std::uint32_t epoch) const noexcept {
    return with(max_epoch, epoch_shift, epoch);
  }
  [[nodiscard]] constexpr reader_value with_next_epoch() const noexcept {
    return with_epoch(epoch() == max_epoch ? 1 : epoch() + 1);
  }
  [[nodiscard]] constexpr reader_value with_streak(std::uint32_t streak) const noexcept {
    return with(max_streak, streak_shift, streak);
  }

  friend constexpr bool operator==(reader_value, reader_value) noexcept = default;

 private:
  static constexpr std::uint32_t state_mask = 3;
  static constexpr int epoch_shift = 16;
  static constexpr int state_shift = 25;
  static constexpr int streak_shift = 27;

  [[nodiscard]] constexpr reader_value with(std::uint32_t mask, int shift,
                                            std::uint32_t field) const noexcept {
    return reader_value{(bits_ & ~(mask << shift)) | field << shift};
  }

  std::uint32_t bits_;
};

class reader_word {
 public:
  /// For a look that lets nobody in.
  [[nodiscard]] OBJMON_INLINE reader_value peek() const noexcept {
    return reader_value{bits_.load(arch::relaxed)};
  }

  [[nodiscard]] OBJMON_INLINE reader_value load() const noexcept {
    // Acquire: partner of the releases below. A reader gets the last writer's data, and a writer
    // comes after every counted reader.
    return reader_value{bits_.load(arch::acquire)};
  }

  /// Failure refreshes `seen`.
  bool try_change(reader_value& seen, reader_value next) noexcept {
    std::uint32_t bits = seen.bits();
    // Acquire and release: partners of each other, of `load` and of the releases below.
    const bool changed =
        bits_.compare_exchange_strong(bits, next.bits(), arch::acq_rel, arch::relaxed);
    seen = reader_value{bits};
    return changed;
  }

  /// For the monitor's holder, after a `load` that shows that nobody else may change the word: it
  /// is not open, and its count is zero.
  OBJMON_INLINE void store(reader_value next) noexcept {
    // Release: partner of `load` and try_change.
    bits_.store(next.bits(), arch::release);
  }

  /// Returns the value from before.
  reader_value remove_reader() noexcept {
    // Release: partner of `load` and try_change.
    return reader_value{bits_.fetch_sub(1, arch::release)};
  }

 private:
  arch::atomic<std::uint32_t> bits_{0};
};

/// The rest of the library knows such a monitor by its `lock_word`.
struct sharing_word : lock_word {
  reader_word readers;
};

[[nodiscard]] OBJMON_INLINE reader_word& readers_of(lock_word& word) noexcept {
  return static_cast<sharing_word&>(word).readers;
}

[[nodiscard]] OBJMON_INLINE const reader_word& readers_of(const lock_word& word) noexcept {
  return static_cast<const sharing_word&>(word).readers;
}

}  // namespace objmon::detail
