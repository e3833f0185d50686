// Arm's microcontrollers, with one core, in privileged mode.
#pragma once

#include <cstddef>
#include <cstdint>

#include <objmon/arch/compiler.hpp>

namespace objmon::arch {

struct cortex_m {
  /// One core shares no line, so nothing is padded.
  static constexpr std::size_t cache_line = alignof(void*);

  static void pause() noexcept { asm volatile("yield" ::: "memory"); }

  OBJMON_INLINE static bool in_interrupt() noexcept {
    std::uint32_t exception_number = 0;
    asm("mrs %0, ipsr" : "=r"(exception_number));
    return exception_number != 0;
  }

  /// Masks every interrupt but NMI and HardFault. Returns what `restore_interrupts` needs, which is
  /// zero unless they were masked already.
  OBJMON_INLINE static std::uint32_t mask_interrupts() noexcept {
    std::uint32_t before = 0;
    asm volatile("mrs %0, primask\n\tcpsid i" : "=r"(before)::"memory");
    return before;
  }

  OBJMON_INLINE static void restore_interrupts(std::uint32_t before) noexcept {
    asm volatile("msr primask, %0" ::"r"(before) : "memory");
  }

  /// After this, an interrupt that was pending and has just been unmasked has run.
  OBJMON_INLINE static void take_pending_interrupts() noexcept { asm volatile("isb" ::: "memory"); }
};

/// Masks interrupts for a scope. Scopes nest.
class masked_interrupts {
 public:
  OBJMON_INLINE masked_interrupts() noexcept : before_{cortex_m::mask_interrupts()} {}
  masked_interrupts(const masked_interrupts&) = delete;
  masked_interrupts& operator=(const masked_interrupts&) = delete;
  OBJMON_INLINE ~masked_interrupts() { cortex_m::restore_interrupts(before_); }

  [[nodiscard]] bool is_nested() const noexcept { return before_ != 0; }

 private:
  std::uint32_t before_;
};

}  // namespace objmon::arch
