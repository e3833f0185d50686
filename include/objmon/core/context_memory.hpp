// Memory for contexts and their tables, which passes with a context from one thread to the next.
#pragma once

#include <cstddef>
#include <cstdint>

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

  /// Room for `count` of a `T` that each context has once, from the context with that index on.
  /// A port that reserves it when linking cannot run out.
  template <class T, class Port = platform>
  static void* allocate_for([[maybe_unused]] std::uint32_t index, std::size_t count) noexcept {
    if constexpr (requires { Port::template reserved<T>(index); }) {
      return Port::template reserved<T>(index);
    } else {
      return allocate(count * sizeof(T));
    }
  }

  static void deallocate(void* memory, std::size_t bytes) noexcept {
    platform::deallocate(memory, bytes);
  }
};

}  // namespace objmon::detail
