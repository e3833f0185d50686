// The side of the atomic seam that OBJMON_STD_ATOMIC chooses. It needs no header of Boost's.
#pragma once

#include <atomic>

#include <objmon/arch/compiler.hpp>

namespace objmon::arch {

template <class T>
using atomic = std::atomic<T>;

template <class T>
using static_atomic = atomic<T>;

inline constexpr auto relaxed = std::memory_order_relaxed;
inline constexpr auto acquire = std::memory_order_acquire;
inline constexpr auto release = std::memory_order_release;
inline constexpr auto acq_rel = std::memory_order_acq_rel;

/// Orders accesses in the compiler only. Its partner is always a heavy fence.
OBJMON_INLINE void compiler_fence() noexcept {
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

OBJMON_INLINE void acquire_fence() noexcept {
  std::atomic_thread_fence(acquire);
}

OBJMON_INLINE void release_fence() noexcept {
  std::atomic_thread_fence(release);
}

/// Orders earlier stores before later loads.
OBJMON_INLINE void full_fence() noexcept {
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

}  // namespace objmon::arch
