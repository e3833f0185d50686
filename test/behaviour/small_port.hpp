// The Linux port with tiny limits, so that every table is crowded and every limit is near.
#pragma once

#include <atomic>
#include <cstddef>

#include <objmon/platform/linux.hpp>

namespace objmon {

struct platform : ports::linux_port {
  static constexpr platform_limits limits{.contexts = 6,
                                          .contexts_per_chunk = 2,
                                          .depth = 5,
                                          .slots = 1,
                                          .buckets = 1,
                                          .spin_memories = 1,
                                          .bias_classes = 2,
                                          .page = 64,
                                          .abandonment_check = 2 * millisecond};

  static bool heavy_fence() noexcept {
    heavy_fences.fetch_add(1, std::memory_order_relaxed);
    return linux_port::heavy_fence();
  }

  static void* allocate(std::size_t bytes) noexcept {
    allocations.fetch_add(1, std::memory_order_relaxed);
    return out_of_memory ? nullptr : linux_port::allocate(bytes);
  }

  static bool is_outside_task() noexcept { return in_handler; }

  static nanoseconds now() noexcept {
    readings_in_handlers += in_handler ? 1 : 0;
    return linux_port::now();
  }

  /// Makes a thread that has no context pass for an interrupt handler.
  static inline thread_local bool in_handler = false;
  static inline std::atomic<int> readings_in_handlers{0};
  static inline std::atomic<int> heavy_fences{0};
  static inline std::atomic<int> allocations{0};
  static inline bool out_of_memory = false;
};

}  // namespace objmon
