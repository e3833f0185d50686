// The monitor's four bytes.
//
//   31          16 15        4    3       2      1 0
//   |    owner    |  payload  | flag | reserved | tag |
//
//   tag     owner        payload  flag             who may change it
//   free    0, or last   streak   0                anyone, by compare-and-swap
//   free    0            0        wanted           the same
//   thin    the holder   streak   0                the holder; others set `reserved` or wanted
//   thin    the holder   0        wanted           the same
//   thin    the holder   levels   has spilled      the holder; others set `reserved`
//   biased  the favoured stamp    0                its owner; a revoker
//   marked  the favoured stamp    mark is fenced   the same, under the bucket lock
//
// A biased or marked word does not say whether the monitor is held: its owner's slot does.
// Inflation leaves no trace here, so that the running owner keeps the thin fast path.
//
// `reserved` keeps everyone but the successor off the lock. It changes only under the bucket lock,
// except that an unlock already under way may overwrite it; the starving waiter sets it again.
// Strict queues unlock by compare-and-swap, and so never lose it. The bit is also set, keeping
// nobody off, while a thread awaits a predicate. That thread sets it as it releases, so it is never
// lost.
//
// Wanted is a spinner's request that the holder not take the lock straight back. It is only a hint:
// it may be lost, and is ignored after a moment.
//
// A streak counts acquisitions in a row by one context. Most words carry none: a word that differs
// from one acquisition to the next puts a chain of loads and stores on the fast path, doubling it.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>

namespace objmon::detail {

/// Names a context in a word. Zero is nobody.
using context_id = std::uint32_t;

class word_value {
 public:
  enum class tag : std::uint8_t { free, thin, biased, marked };

  static constexpr std::uint32_t max_payload = 0xFFF;

  constexpr explicit word_value(std::uint32_t bits) noexcept : bits_{bits} {}
  constexpr word_value(tag kind, context_id owner, std::uint32_t payload = 0) noexcept
      : bits_{owner << owner_shift | payload << payload_shift | static_cast<std::uint32_t>(kind)} {}

  /// Equals no real word, whatever payload is added.
  static constexpr word_value impossible() noexcept { return {tag::thin, 0}; }

  /// What a ranked foreign lock shows once it has been taken in shared mode. No monitor does.
  static constexpr word_value shared() noexcept { return {tag::free, 0, max_payload}; }

  [[nodiscard]] constexpr std::uint32_t bits() const noexcept { return bits_; }
  [[nodiscard]] constexpr tag kind() const noexcept { return static_cast<tag>(bits_ & tag_mask); }
  [[nodiscard]] constexpr bool is(tag other) const noexcept { return kind() == other; }
  /// Biased or marked.
  [[nodiscard]] constexpr bool has_bias() const noexcept {
    return (bits_ & static_cast<std::uint32_t>(tag::biased)) != 0;
  }
  [[nodiscard]] constexpr context_id owner() const noexcept { return bits_ >> owner_shift; }
  [[nodiscard]] constexpr bool reserved() const noexcept { return (bits_ & reserved_bit) != 0; }
  [[nodiscard]] constexpr bool flagged() const noexcept { return (bits_ & flag_bit) != 0; }
  [[nodiscard]] constexpr std::uint32_t payload() const noexcept {
    return bits_ >> payload_shift & max_payload;
  }

  /// These two are for a word that is free or thin.
  [[nodiscard]] constexpr bool is_wanted() const noexcept { return flagged() && payload() == 0; }
  [[nodiscard]] constexpr bool has_spilled() const noexcept { return flagged() && payload() != 0; }

  [[nodiscard]] constexpr word_value as_wanted() const noexcept {
    return with_payload(0).with_flag(true);
  }
  [[nodiscard]] constexpr word_value with_tag(tag kind) const noexcept {
    return word_value{(bits_ & ~tag_mask) | static_cast<std::uint32_t>(kind)};
  }
  [[nodiscard]] constexpr word_value with_reserved(bool on) const noexcept {
    return with(reserved_bit, on);
  }
  [[nodiscard]] constexpr word_value with_flag(bool on) const noexcept {
    return with(flag_bit, on);
  }
  [[nodiscard]] constexpr word_value with_payload(std::uint32_t payload) const noexcept {
    return with(max_payload << payload_shift, false).plus_payload(payload);
  }
  /// For a word whose payload is zero.
  [[nodiscard]] constexpr word_value plus_payload(std::uint32_t payload) const noexcept {
    return word_value{bits_ | payload << payload_shift};
  }

  friend constexpr bool operator==(word_value, word_value) noexcept = default;

 private:
  static constexpr std::uint32_t tag_mask = 3;
  static constexpr std::uint32_t reserved_bit = 4;
  static constexpr std::uint32_t flag_bit = 8;
  static constexpr int payload_shift = 4;
  static constexpr int owner_shift = 16;

  [[nodiscard]] constexpr word_value with(std::uint32_t bit, bool on) const noexcept {
    return word_value{on ? bits_ | bit : bits_ & ~bit};
  }

  std::uint32_t bits_;
};

using tag = word_value::tag;

class lock_word {
 public:
  [[nodiscard]] OBJMON_INLINE word_value load() const noexcept {
    return word_value{bits_.load(arch::relaxed)};
  }

  /// For a collector that is about to move the word, and must pass on what its last holder did.
  [[nodiscard]] OBJMON_INLINE word_value load_to_move() const noexcept {
    // Acquire: partner of release and try_release.
    return word_value{bits_.load(arch::acquire)};
  }

  /// A change that gains the lock, or the right to judge who holds it. Failure refreshes `seen`.
  OBJMON_INLINE bool try_acquire(word_value& seen, word_value next) noexcept {
    // Acquire: partner of release and try_release, including the one that grants a bias.
    return exchange_if<arch::acquire>(seen, next);
  }

  OBJMON_INLINE bool try_release(word_value& seen, word_value next) noexcept {
    // Release: partner of try_acquire.
    return exchange_if<arch::release>(seen, next);
  }

  OBJMON_INLINE void release(word_value next) noexcept {
    // Release: partner of try_acquire.
    bits_.store(next.bits(), arch::release);
  }

  /// A change that neither gains nor gives up the lock.
  bool try_amend(word_value& seen, word_value next) noexcept {
    return exchange_if<arch::relaxed>(seen, next);
  }

  template <class Change>
  void amend(Change change) noexcept {
    word_value seen = load();
    while (change(seen) != seen && !try_amend(seen, change(seen))) {
    }
  }

  /// For a monitor whose word has the kernel's format instead of this one.
  [[nodiscard]] arch::atomic<std::uint32_t>& for_kernel() noexcept { return bits_; }

  /// Maps this word's address onto [0, count), evenly whatever the stride between monitors.
  [[nodiscard]] OBJMON_INLINE static std::uint32_t index_of(const lock_word* word,
                                                            std::uint32_t count) noexcept {
    // One multiplication leaves some strides in a few clusters. A second breaks those up.
    const std::uint64_t product = reinterpret_cast<std::uintptr_t>(word) * 0x9E37'79B9'7F4A'7C15;
    return scale(static_cast<std::uint32_t>(product ^ product >> 32) * golden_ratio, count);
  }

  /// A cheaper mapping, for tables in which a collision has a constant cost.
  template <std::uint32_t Count>
  [[nodiscard]] OBJMON_INLINE static std::uint32_t quick_index_of(const lock_word* word) noexcept {
    const auto hash =
        static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(word)) * golden_ratio;
    if constexpr (Count > 1 && (Count & (Count - 1)) == 0) {
      return hash / (UINT32_MAX / Count + 1);  // Staying in 32 bits saves clang two instructions.
    } else {
      return scale(hash, Count);
    }
  }

 private:
  static constexpr std::uint32_t golden_ratio = 0x9E37'79B1;

  OBJMON_INLINE static std::uint32_t scale(std::uint32_t hash, std::uint32_t count) noexcept {
    return static_cast<std::uint32_t>(std::uint64_t{hash} * count >> 32);
  }

  template <auto Order>
  OBJMON_INLINE bool exchange_if(word_value& seen, word_value next) noexcept {
    std::uint32_t bits = seen.bits();
    const bool changed = bits_.compare_exchange_strong(bits, next.bits(), Order, arch::relaxed);
    seen = word_value{bits};
    return changed;
  }

  arch::atomic<std::uint32_t> bits_{0};
};

}  // namespace objmon::detail
