// Flags that end a wait: a context has one, and a wait with a stop token makes its own.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/core/thread/context.hpp>

namespace objmon::detail {

/// Raised by `raise_interrupt`, and lowered by the wait that reports it.
using interrupt_flag = arch::atomic<std::uint32_t>;

inline void raise_interrupt(interrupt_flag& flag, context& target) noexcept {
  // Release: partner of the acquire in consume_interrupt.
  flag.store(1, arch::release);
  target.parker.unpark();
}

[[nodiscard]] inline bool is_raised(const interrupt_flag* flag) noexcept {
  return flag != nullptr && flag->load(arch::relaxed) != 0;
}

[[nodiscard]] inline bool consume_interrupt(interrupt_flag* flag) noexcept {
  // Acquire: partner of the release in raise_interrupt.
  return is_raised(flag) && flag->exchange(0, arch::acquire) != 0;
}

/// Undoes `consume_interrupt`.
inline void restore_interrupt(interrupt_flag& flag) noexcept {
  // Not a store, which would cut a newer interrupt's release off from its acquire.
  flag.exchange(1, arch::relaxed);
}

}  // namespace objmon::detail
