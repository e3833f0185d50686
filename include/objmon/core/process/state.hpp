// Everything that the threads of a process share.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/process/bucket.hpp>
#include <objmon/core/process/processors.hpp>
#include <objmon/core/process/reader_seats.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/thread/registry.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/util/fixed_array.hpp>

namespace objmon::detail {

/// What stands behind the fast paths' compiler fences.
struct fence_mode {
  static constexpr std::uint32_t heavy = 0;     ///< The port's heavy fence.
  static constexpr std::uint32_t refused = 1;   ///< It has stopped working, with biases at large.
  static constexpr std::uint32_t unneeded = 2;  ///< No biased entry, and every unlock fences.
};

/// The state of one tag of bias::eager.
struct bias_class {
  published<std::uint32_t> stamp;
  std::uint64_t name = 0;
  std::uint32_t revocations = 0;
  std::uint32_t oldest_unfenced_epoch = 0;
  nanoseconds last_bulk_operation = 0;
};

/// What the bias policies share.
struct shared_biases {
  platform::lock lock;
  nanoseconds next_grant = 0;
  std::uint32_t class_count = 0;
  fixed_array<bias_class, platform::limits.bias_classes> classes;
};

/// Lives in the port's pages, and points into no module but for a handler that the user installs.
struct process_state {
  arch::atomic<std::uint32_t> fences{platform::enable_heavy_fence() ? fence_mode::heavy
                                                                    : fence_mode::unneeded};
  arch::atomic<std::uint32_t> heavy_fences{0};  ///< How many have run. It wraps.
  OBJMON_NO_UNIQUE_ADDRESS processor_count processors;
  arch::atomic<failure_handler> handler{};
  arch::atomic<void*> safepoints{};   ///< Made by the first use of safepoints.
  arch::atomic<void*> diagnostics{};  ///< Made by the first use of diagnostics.
  /// Counts forks, so that optional parts can tell that their other threads are gone.
  std::uint32_t forks = 0;
  context_registry contexts;
  shared_biases biases;
  OBJMON_NO_UNIQUE_ADDRESS reader_seats seats;
  fixed_array<bucket_of_kind<false>, platform::limits.buckets> buckets;
  static constexpr std::uint32_t inheriting_count = (platform::limits.buckets + 15) / 16;
  fixed_array<bucket_of_kind<true>, inheriting_count> inheriting_buckets;

  template <class Visit>
  void for_each_bucket(Visit visit) noexcept {
    for (bucket& each : buckets) {
      visit(each);
    }
    for (bucket& each : inheriting_buckets) {
      visit(each);
    }
  }
};

}  // namespace objmon::detail
