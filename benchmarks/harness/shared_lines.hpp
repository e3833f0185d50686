// Counts the writes that would take a cache line from another core, if each thread had its own.
// Only counting_atomics.hpp reports accesses, so in a timed program the count stays zero.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace bench {

// Its atomics are relaxed: a race between two threads miscounts one write at most.
class shared_lines {
 public:
  static void note_read(const void* address) {
    std::atomic<std::uint32_t>& user = user_of(address);
    const std::uint32_t last = user.load(std::memory_order_relaxed);
    if (last != caller() && last != several) {
      user.store(last == nobody ? caller() : several, std::memory_order_relaxed);
    }
  }

  static void note_write(const void* address) {
    std::atomic<std::uint32_t>& user = user_of(address);
    const std::uint32_t last = user.load(std::memory_order_relaxed);
    if (last != caller()) {
      user.store(caller(), std::memory_order_relaxed);
      shared_writes.fetch_add(last != nobody ? 1 : 0, std::memory_order_relaxed);
    }
  }

  static std::uint64_t writes() { return shared_writes.load(std::memory_order_relaxed); }

 private:
  static constexpr std::uint32_t nobody = 0;
  static constexpr std::uint32_t several = UINT32_MAX;
  static constexpr std::size_t line_size = 64;

  static std::uint32_t caller() {
    static std::atomic<std::uint32_t> threads{0};
    thread_local const std::uint32_t own = threads.fetch_add(1, std::memory_order_relaxed) + 1;
    return own;
  }

  // Lines that lie a multiple of 256 MiB apart count as one.
  static std::atomic<std::uint32_t>& user_of(const void* address) {
    static std::array<std::atomic<std::uint32_t>, 1 << 22> users;
    return users[reinterpret_cast<std::uintptr_t>(address) / line_size % users.size()];
  }

  static inline std::atomic<std::uint64_t> shared_writes{0};
};

}  // namespace bench
