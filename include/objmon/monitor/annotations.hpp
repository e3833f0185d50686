// Attributes for clang's -Wthread-safety. Other compilers see nothing.
#pragma once

#include <version>

#ifdef __clang__
#define OBJMON_TSA(attribute) __attribute__((attribute))
#else
#define OBJMON_TSA(attribute)
#endif

// For what takes the place of a standard type. The analysis sees it only where it sees that type,
// so that a program gets no new warning.
#if defined(_LIBCPP_ENABLE_THREAD_SAFETY_ANNOTATIONS) || \
    (defined(_LIBCPP_VERSION) && _LIBCPP_VERSION >= 210000)
#define OBJMON_STD_TSA(attribute) OBJMON_TSA(attribute)
#else
#define OBJMON_STD_TSA(attribute)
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
