// Attributes for clang's -Wthread-safety. Other compilers see nothing.
#pragma once

#ifdef __clang__
#define OBJMON_TSA(attribute) __attribute__((attribute))
#else
#define OBJMON_TSA(attribute)
#endif

/// Tells Clang's `-Wthread-safety` that this data may be used only with the lock held.
#define OBJMON_GUARDED_BY(lock) OBJMON_TSA(guarded_by(lock))
/// The same, for what this pointer points to.
#define OBJMON_PT_GUARDED_BY(lock) OBJMON_TSA(pt_guarded_by(lock))
/// Tells the analysis that this function's caller must hold the locks.
#define OBJMON_REQUIRES(...) OBJMON_TSA(requires_capability(__VA_ARGS__))
/// Tells the analysis that this function's caller must not hold the locks.
#define OBJMON_EXCLUDES(...) OBJMON_TSA(locks_excluded(__VA_ARGS__))
/// Tells the analysis to skip this function's body.
#define OBJMON_NO_THREAD_SAFETY_ANALYSIS OBJMON_TSA(no_thread_safety_analysis)
