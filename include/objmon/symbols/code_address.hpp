// The address of the instruction that is running, at the cost of about one more.
#pragma once

#include <objmon/arch/compiler.hpp>

namespace objmon::detail {

#if defined(__GNUC__) && defined(__x86_64__)
/// An address in the function that this is inlined into, to be read like a return address.
OBJMON_INLINE const void* code_address() noexcept {
  const void* address = nullptr;
  asm volatile("{leaq 0(%%rip), %0|lea %0, [rip]}" : "=r"(address));
  return address;
}
#elif defined(__GNUC__) && defined(__aarch64__)
OBJMON_INLINE const void* code_address() noexcept {
  const void* address = nullptr;
  asm volatile("adr %0, . + 4" : "=r"(address));
  return address;
}
#elif defined(__GNUC__)
OBJMON_OUT_OF_LINE inline const void* code_address() noexcept {
  asm volatile("");  // Or two calls might be merged.
  return __builtin_extract_return_addr(__builtin_return_address(0));
}
#else
inline const void* code_address() noexcept {
  return nullptr;
}
#endif

/// The return address of the function that this is inlined into.
OBJMON_INLINE const void* caller_address() noexcept {
#ifdef __GNUC__
  return __builtin_extract_return_addr(__builtin_return_address(0));
#else
  return nullptr;
#endif
}

}  // namespace objmon::detail
