// Memory for contexts and their tables.
#pragma once

#include <cstddef>

#include <objmon/arch/sanitizer.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

/// Passes with the context from one thread to the next. Null when there is none.
inline void* allocate_for_contexts(std::size_t bytes) noexcept {
  void* memory = platform::allocate(bytes);
  if (memory != nullptr) {
    arch::mark_inherited(memory, bytes);
  }
  return memory;
}

}  // namespace objmon::detail
