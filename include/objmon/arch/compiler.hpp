// What the library asks of the compiler, spelled once.
#pragma once

#if defined(_MSC_VER) && !defined(__clang__)
#define OBJMON_INLINE __forceinline
#define OBJMON_OUT_OF_LINE __declspec(noinline)
#define OBJMON_COLD __declspec(noinline)
#define OBJMON_NO_UNIQUE_ADDRESS [[msvc::no_unique_address]]
#define OBJMON_FUNCTION_SIGNATURE __FUNCSIG__
#define OBJMON_UNSANITIZED __declspec(noinline no_sanitize_address)
#else
/// A fast path: inlined at every optimization level.
#define OBJMON_INLINE [[gnu::always_inline]] inline
/// A slow path whose own speed still matters.
#define OBJMON_OUT_OF_LINE [[gnu::noinline]]
/// A slow path that is rare or about to sleep.
#define OBJMON_COLD [[gnu::cold, gnu::noinline]]
#define OBJMON_NO_UNIQUE_ADDRESS [[no_unique_address]]
#define OBJMON_FUNCTION_SIGNATURE __PRETTY_FUNCTION__
/// Reads memory that may have been freed.
#define OBJMON_UNSANITIZED [[gnu::noinline, gnu::no_sanitize_address, gnu::no_sanitize_thread]]
#endif

/// Lays out a branch whose cases are both fast paths. Given [[likely]], clang would take the other
/// one for cold code.
#if defined(__clang__)
#define OBJMON_EXPECT(condition, usual) __builtin_expect_with_probability(condition, usual, 0.9)
#elif defined(__GNUC__)
#define OBJMON_EXPECT(condition, usual) __builtin_expect(condition, usual)
#else
#define OBJMON_EXPECT(condition, usual) (condition)
#endif
#define OBJMON_USUALLY(condition) (OBJMON_EXPECT(condition, true) != 0)
#define OBJMON_SOMETIMES(condition) (OBJMON_EXPECT(condition, false) != 0)

#if defined(_WIN32)
#define OBJMON_MODULE_LOCAL
#define OBJMON_KEEP
#else
/// Every module has its own, whatever its default visibility. So it keeps no module from unloading.
#define OBJMON_MODULE_LOCAL [[gnu::visibility("hidden")]]
/// Assembly names it, where the optimizer cannot see.
#define OBJMON_KEEP [[gnu::used]]
#endif
