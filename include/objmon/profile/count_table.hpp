// What the counters observer counts, and the bounded table that it counts in.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include <objmon/platform/time.hpp>
#include <objmon/tables/by_bucket.hpp>
#include <objmon/tables/name_table.hpp>
#include <objmon/util/fixed_array.hpp>

namespace objmon {

/// What `counters` has counted, for one monitor or for the whole process.
struct lock_counts {
  /// Locks and timed locks that found the monitor taken.
  std::uint64_t contended_attempts = 0;
  /// Spins that got what they were waiting for, in locks and in waits.
  std::uint64_t successful_spins = 0;
  /// Spins that did not.
  std::uint64_t failed_spins = 0;
  /// Times that a thread went to sleep.
  std::uint64_t parks = 0;
  /// Times that a thread was woken to take the lock, and did not get it.
  std::uint64_t futile_wakeups = 0;
  /// Waits, on the monitor or on a `condition` with it.
  std::uint64_t waits = 0;
  /// Waiters that were notified.
  std::uint64_t notifications = 0;
  /// Times that the monitor inflated.
  std::uint64_t inflations = 0;
  /// Times that it became thin again.
  std::uint64_t deflations = 0;
  /// Biases that were taken away.
  std::uint64_t revocations = 0;
  /// Bulk rebiases and bulk revocations by `bias::eager`.
  std::uint64_t bulk_operations = 0;
  /// Heavy fences that locks and waits ran.
  std::uint64_t heavy_fences = 0;
  /// The time spent in contended attempts, which is counted when they end. Waits lose none.
  nanoseconds time_lost = 0;

  /// The longest of those attempts.
  nanoseconds longest_stall = 0;
  /// The id of the context that held the monitor when that attempt began.
  std::uint32_t stalled_by = 0;
  /// The name of that context.
  context_name stalled_by_name;

  /// Adds the counts, and keeps the longer of the two longest stalls.
  lock_counts& operator+=(const lock_counts& more) noexcept;
};

namespace detail {

struct count_field {
  const char* title;
  std::uint64_t lock_counts::* member;
};

inline constexpr fixed_array<count_field, 12> count_fields{
    {"contended attempts", &lock_counts::contended_attempts},
    {"successful spins", &lock_counts::successful_spins},
    {"failed spins", &lock_counts::failed_spins},
    {"parks", &lock_counts::parks},
    {"futile wake-ups", &lock_counts::futile_wakeups},
    {"waits", &lock_counts::waits},
    {"notifications", &lock_counts::notifications},
    {"inflations", &lock_counts::inflations},
    {"deflations", &lock_counts::deflations},
    {"revocations", &lock_counts::revocations},
    {"bulk operations", &lock_counts::bulk_operations},
    {"heavy fences", &lock_counts::heavy_fences},
};

}  // namespace detail

inline lock_counts& lock_counts::operator+=(const lock_counts& more) noexcept {
  for (const detail::count_field& field : detail::count_fields) {
    this->*field.member += more.*field.member;
  }
  time_lost += more.time_lost;
  if (more.longest_stall > longest_stall) {
    longest_stall = more.longest_stall;
    stalled_by = more.stalled_by;
    stalled_by_name = more.stalled_by_name;
  }
  return *this;
}

namespace detail {

/// The counts of the monitors of one bucket.
struct count_cell {
  struct row {
    const void* monitor = nullptr;
    short_name name;  ///< Part of the key, since another monitor may have had the address.
    lock_counts counts;
  };

  /// When there is no room, the monitor that has lost least time makes way.
  [[nodiscard]] lock_counts& counts_of(const void* monitor) noexcept {
    const short_name name = name_under_lock(monitor);
    for (row& each : rows) {
      if (each.monitor == monitor && each.name == name) {
        return each.counts;
      }
    }
    row& least = *std::ranges::min_element(rows, {}, [](const row& each) {
      return std::pair{each.monitor != nullptr, each.counts.time_lost};
    });
    displaced += least.counts;
    least = {monitor, name, {}};
    return least.counts;
  }

  fixed_array<row, 4> rows;
  lock_counts displaced;
};

using count_table = by_bucket<count_cell, part::counts>;

}  // namespace detail
}  // namespace objmon
