// The default side of the atomic seam.
#pragma once

#include <boost/atomic/atomic.hpp>
#include <boost/atomic/fences.hpp>

#include <objmon/arch/compiler.hpp>

namespace objmon::arch {

template <class T>
using atomic = boost::atomics::atomic<T>;

template <class T>
using static_atomic = atomic<T>;

inline constexpr auto relaxed = boost::memory_order_relaxed;
inline constexpr auto acquire = boost::memory_order_acquire;
inline constexpr auto release = boost::memory_order_release;
inline constexpr auto acq_rel = boost::memory_order_acq_rel;

/// Orders accesses in the compiler only. Its partner is always a heavy fence.
OBJMON_INLINE void compiler_fence() noexcept {
  boost::atomics::atomic_signal_fence(boost::memory_order_seq_cst);
}

OBJMON_INLINE void acquire_fence() noexcept {
  boost::atomics::atomic_thread_fence(boost::memory_order_acquire);
}

OBJMON_INLINE void release_fence() noexcept {
  boost::atomics::atomic_thread_fence(boost::memory_order_release);
}

/// Orders earlier stores before later loads.
OBJMON_INLINE void full_fence() noexcept {
  boost::atomics::atomic_thread_fence(boost::memory_order_seq_cst);
}

}  // namespace objmon::arch
