// The build includes this before each source.
//
// Forced inlining copies Boost's atomics and the library's fast paths into every caller, even
// unoptimized. That is half of the time to compile a test.
#pragma once

#ifndef __OPTIMIZE__
#define BOOST_FORCEINLINE inline

// The g++ build defines this, and so runs the library as it ships. So does a test of the inlining.
#ifndef KEEP_OBJMON_INLINE
#include <objmon/arch/compiler.hpp>

#undef OBJMON_INLINE
#define OBJMON_INLINE inline
#endif
#endif
