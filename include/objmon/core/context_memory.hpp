// Memory for contexts and their tables, which passes with a context from one thread to the next.
#pragma once

#include <cstddef>

#include <objmon/arch/sanitizer.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

struct context_memory {
  /// Null when there is none.
  static void* allocate(std::size_t bytes) noexcept {
    void* memory = platform::allocate(bytes);
    if (memory != nullptr) {
      arch::mark_inherited(memory, bytes);
    }
    return memory;
  }

  static void deallocate(void* memory, std::size_t bytes) noexcept {
    platform::deallocate(memory, bytes);
  }
};

}  // namespace objmon::detail
