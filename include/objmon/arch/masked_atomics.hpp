// The atomic seam for a Cortex-M with no compare-and-swap (M0, M0+, M1): read-modify-writes mask
// interrupts. That is atomic on one core only, where the compiler is all that reorders.
#pragma once

#include <type_traits>

#include <objmon/arch/compiler.hpp>
#include <objmon/arch/cortex_m.hpp>

/// Lets a port refuse several cores.
#define OBJMON_ONE_CORE_ATOMICS

namespace objmon::arch {

enum class memory_order { relaxed, acquire, release, acq_rel };
using enum memory_order;

OBJMON_INLINE void compiler_fence() noexcept {
  asm volatile("" ::: "memory");
}

/// A real barrier, for the sake of other bus masters.
OBJMON_INLINE void full_fence() noexcept {
  asm volatile("dmb" ::: "memory");
}

OBJMON_INLINE void acquire_fence() noexcept {
  full_fence();
}

OBJMON_INLINE void release_fence() noexcept {
  full_fence();
}

/// Masking is a compiler fence on both sides, so each read-modify-write has every order.
template <class T>
class atomic {
  static_assert(alignof(T) == 4 && (std::is_integral_v<T> || std::is_pointer_v<T>),
                "only an aligned word is read and written in one piece");

 public:
  atomic() = default;
  constexpr explicit atomic(T value) noexcept : value_{value} {}
  atomic(const atomic&) = delete;
  atomic& operator=(const atomic&) = delete;
  ~atomic() = default;

  [[nodiscard]] OBJMON_INLINE T load(memory_order order) const noexcept {
    const T seen = shared();
    if (order != relaxed) {
      compiler_fence();
    }
    return seen;
  }

  OBJMON_INLINE void store(T next, memory_order order) noexcept {
    if (order != relaxed) {
      compiler_fence();
    }
    shared() = next;
  }

  OBJMON_INLINE T exchange(T next, memory_order /*order*/) noexcept {
    const masked_interrupts masked;
    const T seen = shared();
    shared() = next;
    return seen;
  }

  OBJMON_INLINE T fetch_add(T term, memory_order /*order*/) noexcept {
    const masked_interrupts masked;
    const T seen = shared();
    shared() = seen + term;
    return seen;
  }

  OBJMON_INLINE T fetch_sub(T term, memory_order order) noexcept {
    return fetch_add(T{} - term, order);
  }

  OBJMON_INLINE bool compare_exchange_strong(T& expected, T next, memory_order /*success*/,
                                             memory_order /*failure*/) noexcept {
    const masked_interrupts masked;
    const T seen = shared();
    if (seen != expected) {
      expected = seen;
      return false;
    }
    shared() = next;
    return true;
  }

 private:
  OBJMON_INLINE volatile T& shared() noexcept { return value_; }
  OBJMON_INLINE const volatile T& shared() const noexcept { return value_; }

  T value_{};
};

template <class T>
using static_atomic = atomic<T>;

}  // namespace objmon::arch
