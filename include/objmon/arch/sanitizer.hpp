// What ThreadSanitizer has to be told. Without it, all of this compiles to nothing.
#pragma once

#include <cstddef>

#if defined(__SANITIZE_THREAD__)
#define OBJMON_THREAD_SANITIZER
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define OBJMON_THREAD_SANITIZER
#endif
#endif

#ifdef OBJMON_THREAD_SANITIZER
// NOLINTNEXTLINE(readability-identifier-naming): the sanitizer's name
extern "C" void AnnotateBenignRaceSized(const char* file, int line, const volatile void* memory,
                                        std::size_t bytes, const char* description);
#endif

namespace objmon::arch {

/// For memory that passes from an exited thread to a new one: only the kernel orders the two.
inline void mark_inherited([[maybe_unused]] const void* memory,
                           [[maybe_unused]] std::size_t bytes) noexcept {
#ifdef OBJMON_THREAD_SANITIZER
  AnnotateBenignRaceSized(__FILE__, __LINE__, memory, bytes, "inherited from an exited thread");
#endif
}

}  // namespace objmon::arch
