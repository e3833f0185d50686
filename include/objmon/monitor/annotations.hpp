// Attributes for clang's -Wthread-safety. Other compilers see nothing.
#pragma once

#ifdef __clang__
#define OBJMON_TSA(attribute) __attribute__((attribute))
#else
#define OBJMON_TSA(attribute)
#endif

/// On data: it may be used only with the lock held.
#define OBJMON_GUARDED_BY(lock) OBJMON_TSA(guarded_by(lock))
/// On a pointer: what it points to may be used only with the lock held.
#define OBJMON_PT_GUARDED_BY(lock) OBJMON_TSA(pt_guarded_by(lock))
/// On a function: its caller holds the locks.
#define OBJMON_REQUIRES(...) OBJMON_TSA(requires_capability(__VA_ARGS__))
/// On a function: its caller does not hold the locks.
#define OBJMON_EXCLUDES(...) OBJMON_TSA(locks_excluded(__VA_ARGS__))
/// On a function: the analysis skips its body.
#define OBJMON_NO_THREAD_SAFETY_ANALYSIS OBJMON_TSA(no_thread_safety_analysis)
