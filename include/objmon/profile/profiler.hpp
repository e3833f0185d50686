// An observer that says where time is lost: by the holder's call site, and by the waiter's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/process/attach.hpp>
#include <objmon/profile/counters.hpp>
#include <objmon/profile/lock_profile.hpp>
#include <objmon/profile/profile_text.hpp>
#include <objmon/profile/site_hooks.hpp>

namespace objmon {

namespace detail {

[[nodiscard]] inline std::string full_report(const lock_profile& sites, std::size_t most_rows) {
  const std::string monitors = counters::report(most_rows);
  return sites.waiters.empty() ? monitors : to_string(sites, most_rows) + "\nMonitors\n" + monitors;
}

}  // namespace detail

/// An `observer` that charges lost time to the call stacks of holders and of waiters. Locking never
/// calls `malloc` for it. `OBJMON_PROFILE` adds it to every monitor. Without that, include
/// `<objmon/profile/profiler.hpp>`.
class profiler {
 public:
  /// What has been lost in the stalls and holds that have ended. It allocates, and runs `addr2line`
  /// for the source lines, so the code in question must still be loaded.
  [[nodiscard]] static lock_profile collect() {
    return has_stalls() ? detail::profile_reader{}.read() : lock_profile{};
  }

  /// As text: the tables of call sites, and then `counters::report`.
  [[nodiscard]] static std::string report(std::size_t most_rows = 10) {
    return detail::full_report(collect(), most_rows);
  }

  /// Empties the profile and the `counters`. A stall that is under way will still count in full.
  static void reset() noexcept {
    counters::reset();
    for (std::uint32_t index = 0; has_stalls() && index < platform::limits.buckets; ++index) {
      detail::site_table::with_cell(index, [](detail::site_cell& cell) { cell = {}; });
      detail::stall_board::with_cell(index, [](detail::stall_cell& cell) {
        cell.between_holds = 0;
        cell.dropped = 0;
      });
    }
  }

 private:
  static bool has_stalls() noexcept { return detail::has_part(detail::part::sites); }
};

/// For a function that wraps a lock. While this lives, the `profiler` takes the caller's
/// acquisitions to be made at the given return address, and leaves the wrapper out of their stacks.
/// Of nested ones, the outermost counts.
class called_from {
 public:
  /// Pass `__builtin_return_address(0)`, in a function that is not inlined.
  [[nodiscard]] OBJMON_INLINE explicit called_from(const void* return_address) noexcept
      : supplied_{detail::attached_context().observers.called_from}, outer_{supplied_} {
    supplied_ = outer_ != nullptr ? outer_ : return_address;
  }
  called_from(const called_from&) = delete;
  called_from& operator=(const called_from&) = delete;
  OBJMON_INLINE ~called_from() { supplied_ = outer_; }

 private:
  const void*& supplied_;
  const void* outer_;
};

}  // namespace objmon
