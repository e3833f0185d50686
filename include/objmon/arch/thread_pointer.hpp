// The register that leads to a thread's static TLS on ELF systems.
//
// Compilers take it for a constant, and reuse it after a call during which a fiber has moved to
// another thread. Every read here is therefore volatile.
#pragma once

#include <cstddef>
#include <cstdint>

#include <objmon/arch/compiler.hpp>

// Code that is not position-independent, or only as an executable is, cannot be in a shared object.
#if (!defined(__PIC__) || defined(__PIE__)) && defined(__LP64__)
#if defined(__x86_64__)
/// Loads a pointer from the executable's own thread-local variable with that assembler name.
#define OBJMON_LOAD_PROGRAM_TLS(result, name)                                         \
  asm volatile("{movq %%fs:" name "@tpoff, %0|mov %0, QWORD PTR fs:[" name "@tpoff]}" \
               : "=r"(result))
#elif defined(__aarch64__)
#define OBJMON_LOAD_PROGRAM_TLS(result, name) \
  asm volatile(                               \
      "mrs %0, tpidr_el0\n"                   \
      "add %0, %0, #:tprel_hi12:" name        \
      ", lsl #12\n"                           \
      "add %0, %0, #:tprel_lo12_nc:" name     \
      "\n"                                    \
      "ldr %0, [%0]"                          \
      : "=r"(result))
#endif
#endif

namespace objmon::arch {

OBJMON_OUT_OF_LINE inline std::uintptr_t thread_pointer_by_call() noexcept {
  void* pointer = __builtin_thread_pointer();
  asm volatile("" : "+r"(pointer));
  return reinterpret_cast<std::uintptr_t>(pointer);
}

OBJMON_INLINE std::uintptr_t thread_pointer() noexcept {
  std::uintptr_t pointer = 0;
#if defined(__x86_64__)
  asm volatile("{mov %%fs:0, %0|mov %0, fs:[0]}" : "=r"(pointer));
#elif defined(__i386__)
  asm volatile("{mov %%gs:0, %0|mov %0, gs:[0]}" : "=r"(pointer));
#elif defined(__aarch64__)
  asm volatile("mrs %0, tpidr_el0" : "=r"(pointer));
#elif defined(__arm__) && __ARM_ARCH >= 7
  asm volatile("mrc p15, 0, %0, c13, c0, 3" : "=r"(pointer));
#elif defined(__riscv)
  asm volatile("mv %0, tp" : "=r"(pointer));
#else
  pointer = thread_pointer_by_call();
#endif
  return pointer;
}

/// The calling thread's pointer variable at that distance from its thread pointer.
OBJMON_INLINE void*& tls_at(std::uintptr_t offset) noexcept {
  return *reinterpret_cast<void**>(thread_pointer() + offset);
}

OBJMON_INLINE void* load_tls_at(std::uintptr_t offset) noexcept {
#if defined(__x86_64__) && defined(__LP64__)
  void* value = nullptr;
  asm volatile("{mov %%fs:(%1), %0|mov %0, fs:[%1]}" : "=r"(value) : "r"(offset));
  return value;
#else
  return tls_at(offset);
#endif
}

}  // namespace objmon::arch
