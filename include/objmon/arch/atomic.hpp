// The atomic seam: every atomic access of the library goes through the names that this brings.
//
// A replacement, named by OBJMON_ATOMICS, defines in objmon::arch:
//   atomic<T>    for 32-bit and pointer-sized T, zero when value-initialized, with load, store,
//                exchange, fetch_add, fetch_sub and compare_exchange_strong (two orders)
//   static_atomic<T>  the same, for variables of static storage duration
//   relaxed, acquire, release, acq_rel
//   compiler_fence(), acquire_fence(), release_fence(), full_fence()
#pragma once

#if defined(OBJMON_ATOMICS)
#include OBJMON_ATOMICS
#elif defined(__ARM_ARCH_6M__)
#include <objmon/arch/masked_atomics.hpp>
#elif defined(OBJMON_STD_ATOMIC)
#include <objmon/arch/std_atomics.hpp>
#else
#include <objmon/arch/boost_atomics.hpp>
#endif

#include <objmon/arch/compiler.hpp>

namespace objmon::arch {

/// Reads an atomic that only the caller writes. That is no race, so where the seam offers `value()`
/// it is a plain read, which the compiler can fold into a comparison.
template <class T>
OBJMON_INLINE auto load_own(const T& variable) noexcept {
  if constexpr (requires { variable.value(); }) {
    return variable.value();
  } else {
    return variable.load(relaxed);
  }
}

}  // namespace objmon::arch
