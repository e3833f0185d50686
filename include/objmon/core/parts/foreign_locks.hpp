// The part of a context that shows a snapshot which `ranked` locks it holds, and which it needs.
//
// A snapshot cannot stop a thread that is in a foreign lock, so this is a sequence lock. Whoever
// reads the same odd `attempt` before and after the rest has seen a thread that was in one call of
// `lock` all along, with those holds. It never reads the locks themselves, which may be gone.
#pragma once

#include <cstdint>
#include <type_traits>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/word.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/util/fixed_array.hpp>

namespace objmon::detail {

/// A foreign lock and a mode, in one word.
class foreign_use {
 public:
  constexpr explicit foreign_use(std::uintptr_t bits) noexcept : bits_{bits} {}

  OBJMON_INLINE static foreign_use exclusive(const lock_word& word) noexcept {
    return foreign_use{reinterpret_cast<std::uintptr_t>(&word)};
  }
  OBJMON_INLINE static foreign_use shared(const lock_word& word) noexcept {
    return foreign_use{exclusive(word).bits_ | shared_bit};
  }

  [[nodiscard]] std::uintptr_t bits() const noexcept { return bits_; }
  [[nodiscard]] bool is_shared() const noexcept { return (bits_ & shared_bit) != 0; }
  [[nodiscard]] const lock_word* word() const noexcept {
    return reinterpret_cast<const lock_word*>(bits_ & ~shared_bit);
  }

 private:
  static constexpr std::uintptr_t shared_bit = 1;

  std::uintptr_t bits_;
};

class foreign_lock_state {
 public:
  /// Further holds are not shown, which may hide a deadlock but cannot invent one.
  static constexpr std::uint32_t most_holds = 16;

  // These are for the context itself.

  OBJMON_INLINE void begin_attempt(foreign_use wanted) noexcept {
    write(wanted_, wanted.bits());
    write(attempt_, (attempt_.load(arch::relaxed) + 2) | 1);
  }

  OBJMON_INLINE void end_attempt() noexcept {
    write(attempt_, attempt_.load(arch::relaxed) & ~std::uintptr_t{1});
  }

  OBJMON_INLINE void add_hold(foreign_use held) noexcept {
    if (const std::uintptr_t size = size_.load(arch::relaxed); size < most_holds) {
      write(holds_[size], held.bits());
      write(size_, size + 1);
    }
  }

  /// Comes before the unlock.
  OBJMON_INLINE void remove_hold(foreign_use held) noexcept {
    const std::uintptr_t size = size_.load(arch::relaxed);
    for (std::uintptr_t index = size; index-- != 0;) {
      if (holds_[index].load(arch::relaxed) == held.bits()) {
        write(holds_[index], holds_[size - 1].load(arch::relaxed));
        write(size_, size - 1);
        return;
      }
    }
  }

  void reset() noexcept {
    end_attempt();
    write(size_, 0);
  }

  // These are for any thread.

  /// Tells apart the calls of `lock`. Zero outside one.
  [[nodiscard]] std::uintptr_t attempt() const noexcept {
    const std::uintptr_t number = read(attempt_);
    return number % 2 != 0 ? number : 0;
  }

  [[nodiscard]] foreign_use wanted() const noexcept { return foreign_use{read(wanted_)}; }

  template <class Use>
  void for_each_hold(Use use) const noexcept {
    for (std::uintptr_t index = 0, size = read(size_); index < size; ++index) {
      use(foreign_use{read(holds_[index])});
    }
  }

 private:
  using field = arch::atomic<std::uintptr_t>;

  OBJMON_INLINE static void write(field& place, std::uintptr_t value) noexcept {
    place.store(value, arch::release);  // Partner of the acquire in `read`.
  }

  [[nodiscard]] static std::uintptr_t read(const field& place) noexcept {
    return place.load(arch::acquire);  // Partner of the release in `write`.
  }

  field attempt_{};
  field wanted_{};
  field size_{};
  fixed_array<field, most_holds> holds_{};
};

struct no_foreign_lock_state {
  static void begin_attempt(foreign_use /*wanted*/) noexcept {}
  static void end_attempt() noexcept {}
  static void add_hold(foreign_use /*held*/) noexcept {}
  static void remove_hold(foreign_use /*held*/) noexcept {}
};

using foreign_lock_part =
    std::conditional_t<platform::limits.observable, foreign_lock_state, no_foreign_lock_state>;

/// Shows a context as blocked on a foreign lock, whose `lock` may throw.
class foreign_attempt {
 public:
  OBJMON_INLINE foreign_attempt(foreign_lock_part& own, foreign_use wanted) noexcept : own_{own} {
    own_.begin_attempt(wanted);
  }
  foreign_attempt(const foreign_attempt&) = delete;
  foreign_attempt& operator=(const foreign_attempt&) = delete;
  OBJMON_INLINE ~foreign_attempt() { own_.end_attempt(); }

 private:
  foreign_lock_part& own_;
};

}  // namespace objmon::detail
