// The bounded table in which the profile sums lost time by call stack.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>

#include <objmon/platform/time.hpp>
#include <objmon/profile/stall_board.hpp>
#include <objmon/symbols/call_stack.hpp>
#include <objmon/tables/by_bucket.hpp>
#include <objmon/tables/name_table.hpp>
#include <objmon/util/fixed_array.hpp>

namespace objmon::detail {

/// As much of a stack as an uncontended lock can afford to keep.
struct code_site {
  const void* address = nullptr;
  /// The return address of the function that has `address`, which may be the standard library's.
  const void* caller = nullptr;
};

/// Hashes the parts of a row's identity. At 64 bits, equal keys are taken for equal rows.
class key_maker {
 public:
  key_maker& add(std::uint64_t part) noexcept {
    key_ = (key_ ^ part) * 0x9E37'79B9'7F4A'7C15;
    key_ ^= key_ >> 32;
    return *this;
  }

  key_maker& add(const void* address) noexcept {
    return add(std::uint64_t{reinterpret_cast<std::uintptr_t>(address)});
  }

  key_maker& add(const short_name& name) noexcept {
    return add(std::uint64_t{std::hash<std::string_view>{}(name.c_str())});
  }

  [[nodiscard]] site_key key() const noexcept { return key_ != 0 ? key_ : 1; }

 private:
  std::uint64_t key_ = 1;
};

struct keyed_stack {
  call_stack calls;
  site_key key = 0;
};

enum class site_role : std::uint8_t { cause, victim, waiter };

/// Unnamed monitors share a row, so that a lock in each of many objects adds up.
struct monitor_sample {
  const void* address = nullptr;  ///< Null once there have been several.
  short_name name;

  void merge(const monitor_sample& other) noexcept {
    address = address == other.address ? address : nullptr;
  }
};

struct site_charge {
  site_role role = site_role::cause;
  nanoseconds time = 0;
  monitor_sample monitor;
  code_site site;
  // Of a victim.
  monitor_sample awaited{};
  site_key cause = 0;
};

struct site_row {
  site_key key = 0;
  std::uint64_t count = 0;
  site_charge sum;
  call_stack stack;  ///< A holder's is taken as it releases.
};

struct site_cell {
  /// When there is no room, the row that has least time makes way.
  void add(site_key key, const site_charge& charge, const call_stack& stack) noexcept {
    if (site_row* row = std::ranges::find(rows, key, &site_row::key); row != std::end(rows)) {
      ++row->count;
      row->sum.time += charge.time;
      row->sum.monitor.merge(charge.monitor);
      row->sum.awaited.merge(charge.awaited);
      return;
    }
    site_row& least = *std::ranges::min_element(
        rows, {}, [](const site_row& each) { return std::pair{each.count != 0, each.sum.time}; });
    dropped += least.sum.time;
    least = {key, 1, charge, stack};
  }

  fixed_array<site_row, 4> rows;
  nanoseconds dropped = 0;
};

using site_table = by_bucket<site_cell, part::sites>;

[[nodiscard]] inline site_key key_of(const site_charge& charge, const keyed_stack& stack) noexcept {
  key_maker maker;
  maker.add(static_cast<std::uint64_t>(charge.role)).add(stack.key).add(charge.monitor.name);
  maker.add(charge.site.address).add(charge.site.caller);
  return maker.add(charge.awaited.name).add(charge.cause).key();
}

/// The caller holds no bucket.
inline void add_to_profile(const site_charge& charge, const keyed_stack& stack) noexcept {
  const site_key key = key_of(charge, stack);
  site_table::with_cell(static_cast<std::uint32_t>(key % platform::limits.buckets),
                        [&](site_cell& cell) { cell.add(key, charge, stack.calls); });
}

}  // namespace objmon::detail
