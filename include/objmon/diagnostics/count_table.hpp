// What the counters observer counts, and the bounded table that it counts in.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include <objmon/core/fixed_array.hpp>
#include <objmon/diagnostics/by_bucket.hpp>
#include <objmon/diagnostics/name_table.hpp>
#include <objmon/platform/time.hpp>

namespace objmon {

struct lock_counts {
  std::uint64_t contended_attempts = 0;
  std::uint64_t successful_spins = 0;
  std::uint64_t failed_spins = 0;
  std::uint64_t parks = 0;
  std::uint64_t futile_wakeups = 0;
  std::uint64_t waits = 0;
  std::uint64_t notifications = 0;  ///< Waiters that were notified.
  std::uint64_t inflations = 0;
  std::uint64_t deflations = 0;
  std::uint64_t revocations = 0;
  std::uint64_t bulk_operations = 0;
  std::uint64_t heavy_fences = 0;
  nanoseconds time_lost = 0;  ///< In contended attempts that have ended. Waits lose none.

  // The longest of those attempts, and the thread that held the monitor when it began.
  nanoseconds longest_stall = 0;
  std::uint32_t stalled_by = 0;
  context_name stalled_by_name;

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
