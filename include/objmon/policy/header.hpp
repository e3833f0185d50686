// Header policies: what a monitor carries for a language runtime, beside its lock word.
//
//   31          30       29 26 25                  0
//   | forwarded | marked | age | runtime bits | hash |  zero hash: none yet
//   |     1     |      address, bits 63 to 33        |  and bits 32 to 1 in the lock word
//
// The two words are separate atomics, so locking never displaces a hash and hashing never revokes
// a bias or inflates.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/process/attach.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/word.hpp>

namespace objmon {

namespace family {
/// The family of policies that say what a monitor carries for a language runtime.
struct header;
}  // namespace family

namespace detail {

/// Only the forwarded bit publishes anything, so every other access is relaxed.
template <unsigned RuntimeBits>
class header_word {
 public:
  static constexpr std::uint32_t max_age = 15;

  [[nodiscard]] OBJMON_INLINE std::uint32_t identity_hash() noexcept {
    const std::uint32_t hash = load() & hash_mask;
    return hash != 0 ? hash : install_hash();
  }

  void set_hash(const lock_word& word, std::uint32_t hash) noexcept {
    if (hash == 0 || hash > hash_mask) {
      report({failure_cause::runtime_misuse, &word,
              "set_identity_hash with zero, or with more bits than the header has for a hash"});
      return;
    }
    replace(hash_mask, hash);
  }

  [[nodiscard]] std::uint32_t runtime_bits() const noexcept { return runtime_bits_in(load()); }

  std::uint32_t exchange_runtime_bits(const lock_word& word, std::uint32_t mask,
                                      std::uint32_t bits) noexcept {
    if (mask >> RuntimeBits != 0) {
      report({failure_cause::runtime_misuse, &word,
              "exchange_runtime_bits with a mask that is wider than the header's runtime bits"});
      return runtime_bits();
    }
    return runtime_bits_in(replace(mask << hash_bits, bits << hash_bits));
  }

  [[nodiscard]] std::uint32_t age() const noexcept { return age_in(load()); }

  void increment_age() noexcept {
    change([](std::uint32_t bits) { return age_in(bits) < max_age ? bits + one_age : bits; });
  }

  void reset_age() noexcept { replace(max_age * one_age, 0); }

  [[nodiscard]] bool is_marked() const noexcept {
    return (load() & (marked_bit | forwarded_bit)) != 0;
  }

  /// Returns what the mark was.
  bool exchange_mark(bool marked) noexcept {
    const std::uint32_t before = change(
        [marked](std::uint32_t bits) { return marked ? bits | marked_bit : bits & ~marked_bit; });
    return (before & (marked_bit | forwarded_bit)) != 0;
  }

  /// These three are for `move_to`, which no other thread may race.
  [[nodiscard]] OBJMON_INLINE std::uint32_t save() const noexcept { return load(); }
  OBJMON_INLINE void restore(std::uint32_t saved) noexcept { bits_.store(saved, arch::relaxed); }
  static constexpr bool is_forwarding(std::uint32_t saved) noexcept {
    return (saved & forwarded_bit) != 0;
  }

  void forward(lock_word& word, const void* destination, bool in_use) noexcept {
    const std::uint64_t address{reinterpret_cast<std::uintptr_t>(destination)};
    if (address == 0 || address % 2 != 0 || in_use) {
      report(failure_cause::bad_forwarding, &word);
      return;
    }
    word.amend(
        [address](word_value) { return word_value{static_cast<std::uint32_t>(address / 2)}; });
    // Release: partner of the acquire in is_forwarded.
    bits_.store(forwarded_bit | static_cast<std::uint32_t>(address >> 33), arch::release);
  }

  [[nodiscard]] bool is_forwarded() const noexcept {
    // Acquire: partner of the release in `forward`, which follows the copy and the low half.
    return (bits_.load(arch::acquire) & forwarded_bit) != 0;
  }

  [[nodiscard]] void* forwardee(const lock_word& word) const noexcept {
    if (!is_forwarded()) {
      return nullptr;
    }
    const std::uint64_t high = load() & ~forwarded_bit;
    const std::uint64_t address = high << 33 | std::uint64_t{word.load().bits()} << 1;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it was split to fit the header
    return reinterpret_cast<void*>(static_cast<std::uintptr_t>(address));
  }

 private:
  static constexpr std::uint32_t one_age = 1U << 26;
  static constexpr unsigned hash_bits = 26 - RuntimeBits;
  static constexpr std::uint32_t hash_mask = (1U << hash_bits) - 1;
  static constexpr std::uint32_t marked_bit = 1U << 30;
  static constexpr std::uint32_t forwarded_bit = 1U << 31;

  static constexpr std::uint32_t age_in(std::uint32_t bits) noexcept {
    return bits / one_age & max_age;
  }

  static constexpr std::uint32_t runtime_bits_in(std::uint32_t bits) noexcept {
    static_assert(RuntimeBits != 0,
                  "objmon: this member needs the policy header::with_runtime_bits");
    return bits % one_age >> hash_bits;
  }

  [[nodiscard]] OBJMON_INLINE std::uint32_t load() const noexcept {
    return bits_.load(arch::relaxed);
  }

  /// Returns the bits from before. A forwarding address is left alone.
  template <class Change>
  std::uint32_t change(Change next) noexcept {
    std::uint32_t bits = load();
    while ((bits & forwarded_bit) == 0 && next(bits) != bits &&
           !bits_.compare_exchange_strong(bits, next(bits), arch::relaxed, arch::relaxed)) {
    }
    return bits;
  }

  std::uint32_t replace(std::uint32_t mask, std::uint32_t field) noexcept {
    return change([=](std::uint32_t bits) { return (bits & ~mask) | (field & mask); });
  }

  OBJMON_OUT_OF_LINE std::uint32_t install_hash() noexcept {
    const std::uint32_t fresh = make_hash(attached_context());
    const std::uint32_t before = change(
        [fresh](std::uint32_t bits) { return (bits & hash_mask) == 0 ? bits | fresh : bits; });
    return (before & (hash_mask | forwarded_bit)) == 0 ? fresh : before & hash_mask;
  }

  /// Scrambles a per-thread counter, so that hashing shares no cache line.
  static std::uint32_t make_hash(context& self) noexcept {
    std::uint64_t mixed = std::uint64_t{self.id} << 32 | self.hashes_made++;
    for (int round = 0; round < 3; ++round) {
      mixed = (mixed ^ mixed >> 32) * 0x9E37'79B9'7F4A'7C15;
    }
    const auto hash = static_cast<std::uint32_t>(mixed >> (64 - hash_bits));
    return hash != 0 ? hash : 0xBAD;
  }

  arch::atomic<std::uint32_t> bits_{0};
};

struct no_header {
  [[nodiscard]] static constexpr std::uint32_t save() noexcept { return 0; }
  static constexpr void restore(std::uint32_t /*saved*/) noexcept {}
  static constexpr bool is_forwarding(std::uint32_t /*saved*/) noexcept { return false; }
  [[nodiscard]] static constexpr bool is_forwarded() noexcept { return false; }
};

}  // namespace detail

namespace header {

/// The default: the monitor carries nothing but its lock.
struct none {
  using family = objmon::family::header;
  using storage = detail::no_header;
};

/// Adds four bytes for an identity hash, an age, a mark and a forwarding address. See
/// `basic_object_monitor::identity_hash` and the members after it.
struct hash_and_age : none {
  using storage = detail::header_word<0>;
};

/// Like `hash_and_age`, but keeps `Count` bits for the runtime's own use, from 1 to 10. The hash is
/// shorter by as many. See `basic_object_monitor::runtime_bits`.
template <unsigned Count>
struct with_runtime_bits : none {
  using storage = detail::header_word<(Count <= 10 ? Count : 10)>;

  /// Refuses a `Count` that is out of range.
  static constexpr void check_parameters() noexcept {
    static_assert(Count >= 1 && Count <= 10,
                  "objmon: header::with_runtime_bits takes 1 to 10 bits, to leave 16 for the hash");
  }
};

}  // namespace header
}  // namespace objmon
