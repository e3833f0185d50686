// The simulated machine's memory. It is at a fixed address, since the library hashes addresses and
// a run must repeat. Nothing is freed: a process simulates one run.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <new>

#include "harness/require.hpp"

namespace sim {

inline constexpr std::size_t line_size = 64;

// Zeroed memory that takes no room until it is touched.
inline void* map_pages(std::size_t bytes, void* wanted = nullptr) {
  constexpr int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  void* pages = mmap(wanted, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
  bench::require(pages != MAP_FAILED && (wanted == nullptr || pages == wanted),
                 "the simulated memory can be mapped");
  return pages;
}

class arena {
 public:
  static constexpr std::size_t lines = std::size_t{1} << 22;

  // Whole cache lines.
  static void* allocate(std::size_t bytes) {
    static auto* const memory =
        static_cast<std::byte*>(map_pages(lines * line_size, reinterpret_cast<void*>(base)));
    static std::size_t used = 0;
    const std::size_t first = used;
    used += (bytes + line_size - 1) / line_size;
    bench::require(used <= lines, "the run fits in the simulated memory");
    return memory + first * line_size;
  }

  template <class T>
  static T& make() {
    return *::new (allocate(sizeof(T))) T{};
  }

  // `lines` or more for an address that is outside.
  static std::size_t line_of(const void* address) {
    return (reinterpret_cast<std::uintptr_t>(address) - base) / line_size;
  }

 private:
  static constexpr std::uintptr_t base = std::uintptr_t{0x20} << 32;
};

}  // namespace sim
