// Chooses the processor description. Each has:
//
//   cache_line   the distance that keeps two variables from slowing each other
//   pause()      one step of a spin
//
// Atomics and fences come from the seam in atomic.hpp. OBJMON_GENERIC_CPU forces the fallback, and
// OBJMON_PROCESSOR names a header that defines objmon::arch::custom_cpu, as a simulator does.
#pragma once

#if defined(OBJMON_PROCESSOR)
#include OBJMON_PROCESSOR
#define OBJMON_CPU custom_cpu
#elif defined(OBJMON_GENERIC_CPU)
#include <objmon/arch/generic.hpp>
#define OBJMON_CPU generic
#elif defined(__x86_64__) || defined(__i386__) || defined(_M_X64) || defined(_M_IX86)
#include <objmon/arch/x86.hpp>
#define OBJMON_CPU x86
#elif defined(__aarch64__)
#include <objmon/arch/aarch64.hpp>
#define OBJMON_CPU aarch64
#elif defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
#include <objmon/arch/cortex_m.hpp>
#define OBJMON_CPU cortex_m
#elif defined(__ARM_ARCH) && __ARM_ARCH >= 7
#include <objmon/arch/armv7.hpp>
#define OBJMON_CPU armv7
#elif defined(__riscv)
#include <objmon/arch/riscv.hpp>
#define OBJMON_CPU riscv
#else
#include <objmon/arch/generic.hpp>
#define OBJMON_CPU generic
#endif

namespace objmon::arch {
using cpu = OBJMON_CPU;
}

#undef OBJMON_CPU
