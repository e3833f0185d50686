// The instruction that enters Linux. OBJMON_SYSTEM_CALL_ARGUMENTS says how many arguments it takes,
// and is not defined on other processors.
#pragma once

#include <objmon/arch/compiler.hpp>

#if (defined(__x86_64__) || defined(__aarch64__)) && defined(__LP64__)
#define OBJMON_SYSTEM_CALL_ARGUMENTS 6
#elif defined(__riscv) || defined(__ARM_EABI__)
#define OBJMON_SYSTEM_CALL_ARGUMENTS 6
#elif defined(__i386__)
#define OBJMON_SYSTEM_CALL_ARGUMENTS 5  // A sixth would go in the frame pointer.
#endif

#ifdef OBJMON_SYSTEM_CALL_ARGUMENTS
namespace objmon::arch {

/// Errors are -4095 to -1. Out of line, so that no caller's code comes between the registers.
OBJMON_OUT_OF_LINE inline long system_call(long number, long a = 0, long b = 0, long c = 0,
                                           long d = 0, long e = 0,
                                           [[maybe_unused]] long f = 0) noexcept {
#if defined(__x86_64__)
  register long r10 asm("r10") = d;
  register long r8 asm("r8") = e;
  register long r9 asm("r9") = f;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  return number;
#elif defined(__i386__)
  asm volatile("int {$|}0x80" : "+a"(number) : "b"(a), "c"(b), "d"(c), "S"(d), "D"(e) : "memory");
  return number;
#elif defined(__aarch64__)
  register long x8 asm("x8") = number;
  register long x0 asm("x0") = a;
  register long x1 asm("x1") = b;
  register long x2 asm("x2") = c;
  register long x3 asm("x3") = d;
  register long x4 asm("x4") = e;
  register long x5 asm("x5") = f;
  asm volatile("svc 0"
               : "+r"(x0)
               : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
               : "memory");
  return x0;
#elif defined(__riscv)
  register long a7 asm("a7") = number;
  register long a0 asm("a0") = a;
  register long a1 asm("a1") = b;
  register long a2 asm("a2") = c;
  register long a3 asm("a3") = d;
  register long a4 asm("a4") = e;
  register long a5 asm("a5") = f;
  asm volatile("ecall"
               : "+r"(a0)
               : "r"(a7), "r"(a1), "r"(a2), "r"(a3), "r"(a4), "r"(a5)
               : "memory");
  return a0;
#else
  register long r0 asm("r0") = a;
  register long r1 asm("r1") = b;
  register long r2 asm("r2") = c;
  register long r3 asm("r3") = d;
  register long r4 asm("r4") = e;
  register long r5 asm("r5") = f;
  // The number goes in r7, which Thumb code keeps for its frame pointer.
  asm volatile("mov ip, r7\n mov r7, %1\n svc 0\n mov r7, ip"
               : "+r"(r0)
               : "r"(number), "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r5)
               : "ip", "memory");
  return r0;
#endif
}

}  // namespace objmon::arch
#endif
