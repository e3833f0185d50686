// Where a context keeps its shared holds of the monitors whose addresses hash alike.
//
//   kind     levels  pass           meaning
//   -        0       open, unarmed  idle: its next entry needs a fence
//   -        0       open, armed    idle: it may enter with no fence while the word is the same
//   in_slot  n       open, either   reading, and only this slot says so
//   counted  n       closed         reading, and each level is in the word's count
//   nested   n       closed         a writer that reads: it is counted when it stops writing
//
// A reader raises `levels`, fences, and reads the word again. A writer closes the word, fences, and
// reads the slot. One of them sees the other. For an armed slot the writer fences for both.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/reader_word.hpp>
#include <objmon/core/word.hpp>

namespace objmon::detail {

enum class share_kind : std::uint8_t { in_slot, counted, nested };

/// One context's hold of one monitor in shared mode. Zero levels is none.
struct share {
  std::uint32_t levels = 0;
  share_kind kind = share_kind::in_slot;
  std::uint32_t epoch = 0;

  /// All but the epoch. It is 1 for the commonest hold, and 0 for none.
  [[nodiscard]] constexpr std::uint32_t code() const noexcept {
    return levels != 0 ? levels | static_cast<std::uint32_t>(kind) << kind_shift : 0;
  }

  static constexpr share from(std::uint32_t code, std::uint32_t epoch) noexcept {
    return {code & reader_value::max_count, static_cast<share_kind>(code >> kind_shift), epoch};
  }

  static constexpr int kind_shift = 16;
  static constexpr int code_bits = 18;
};

/// What a writer makes of a slot.
struct slot_view {
  bool is_reading = false;
  bool is_armed = false;
};

/// Members are for the slot's own context, unless they say otherwise.
///
/// Every store is a release, and the partner of the acquires in `view`: whichever of them tells a
/// writer that this reader has moved on must also hand it all that the reader did.
class alignas(32) reader_slot {
 public:
  [[nodiscard]] OBJMON_INLINE bool has(const lock_word* word, std::uint32_t code) const noexcept {
    return is_for(word) && arch::load_own(hold_) == code;
  }
  [[nodiscard]] OBJMON_INLINE bool is_for(const lock_word* word) const noexcept {
    return arch::load_own(word_) == reinterpret_cast<std::uintptr_t>(word);
  }
  [[nodiscard]] OBJMON_INLINE bool is_idle() const noexcept { return arch::load_own(hold_) == 0; }

  [[nodiscard]] OBJMON_INLINE bool is_armed_for(reader_value seen) const noexcept {
    return seen.phase().bits() == arch::load_own(pass_);
  }

  OBJMON_INLINE void set_code(std::uint32_t code) noexcept {
    hold_.store(code, arch::release);  // Release: partner of the acquire in `view`.
  }

  /// For an idle slot. Returns how many times in a row it has been aimed at this phase of the word.
  OBJMON_INLINE std::uint32_t aim(const lock_word* word, reader_value phase) noexcept {
    if (is_for(word) && (arch::load_own(pass_) | unarmed) == (phase.bits() | unarmed)) {
      return ++streak_;
    }
    set_pass(phase.bits() | unarmed);
    // Release: partner of the acquire in `view`.
    word_.store(reinterpret_cast<std::uintptr_t>(word), arch::release);
    return streak_ = 1;
  }

  /// A fenced entry must follow, which makes this known to every later writer.
  void arm() noexcept { set_pass(arch::load_own(pass_) & ~unarmed); }
  OBJMON_INLINE void disarm() noexcept { set_pass(arch::load_own(pass_) | unarmed); }

  /// For any context. Another's may be out of date, but for that of one that is blocked.
  [[nodiscard]] const lock_word* monitor() const noexcept {
    return reinterpret_cast<const lock_word*>(word_.load(arch::relaxed));
  }
  [[nodiscard]] OBJMON_INLINE share held() const noexcept {
    return share::from(hold_.load(arch::relaxed), reader_value{pass_.load(arch::relaxed)}.epoch());
  }

  /// For other contexts: what it shows of a monitor that has been open in this epoch.
  [[nodiscard]] slot_view view(const lock_word* word, std::uint32_t epoch) const noexcept {
    const reader_value open = reader_value{0}.with_state(reader_state::open).with_epoch(epoch);
    // Acquire: partner of the release in `aim`.
    if (word_.load(arch::acquire) != reinterpret_cast<std::uintptr_t>(word)) {
      return {};
    }
    // Acquire: partner of the release in set_pass. First, since a slot disarms only when idle.
    const std::uint32_t pass = pass_.load(arch::acquire);
    if ((pass & ~unarmed) != open.bits()) {
      return {};
    }
    // Acquire: partner of the release in set_code.
    return {hold_.load(arch::acquire) != 0, (pass & unarmed) == 0};
  }

  /// For the next thread to have the slot, whose stores must hand a writer the last thread's reads
  /// too. That thread's exit has ordered them, but ThreadSanitizer cannot see an exit.
  void inherit() const noexcept {
    (void)hold_.load(arch::acquire);  // Acquire: partner of the release in set_code.
  }

  /// Set by a writer that wants to hear when this reader has left. It lives here because the reader
  /// looks at it after the release, when the monitor may already be freed.
  arch::atomic<std::uint32_t> is_awaited{0};

 private:
  /// No phase of a word has this bit.
  static constexpr std::uint32_t unarmed = 1;

  OBJMON_INLINE void set_pass(std::uint32_t pass) noexcept {
    pass_.store(pass, arch::release);  // Release: partner of the acquire in `view`.
  }

  arch::atomic<std::uint32_t> hold_{0};
  arch::atomic<std::uintptr_t> word_{0};
  arch::atomic<std::uint32_t> pass_{unarmed};
  std::uint32_t streak_ = 0;
};

}  // namespace objmon::detail
