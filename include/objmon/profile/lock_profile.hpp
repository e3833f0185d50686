// The profile as plain data, with its addresses turned into source lines.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <iterator>
#include <map>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <objmon/platform/time.hpp>
#include <objmon/profile/site_table.hpp>
#include <objmon/profile/stall_board.hpp>
#include <objmon/symbols/symbol_table.hpp>
#include <objmon/symbols/text.hpp>

namespace objmon {

/// The time that was lost at one call stack, on the monitors of one name or on unnamed ones.
struct site_counts {
  /// The monitor as reports spell it: its name in quotes, its address, or "unnamed monitors".
  std::string monitor;
  /// The stack that locked it, innermost first, without objmon and the standard library.
  std::vector<source_frame> frames;
  /// Empty, unless those frames stop short because the function that locked had returned when the
  /// hold ended. Then this is the stack that unlocked.
  std::vector<source_frame> release_frames;
  /// What a waiter lost here, or what all waiters lost to this hold.
  nanoseconds time_lost = 0;
  /// How many stalls or holds that was. Of holds that follow each other within 20 microseconds,
  /// only some are counted, and those bear the time of the rest.
  std::uint64_t count = 0;
  /// Of a cause: what was lost in turn on the locks that its waiters held.
  nanoseconds knock_on = 0;
  /// Of a victim: the monitor that its holder was stalled on.
  std::string awaited;
};

/// Where time was lost. Once no operation is under way, and unless some was `dropped`, the
/// `waiters` add up to the `causes`, the `victims` and `between_holds` together.
struct lock_profile {
  /// The holds that others waited for while the holder was not stalled itself. The greatest sum of
  /// `time_lost` and `knock_on` comes first, as in the other lists.
  std::vector<site_counts> causes;
  /// The holds that others waited for while the holder was stalled on another monitor.
  std::vector<site_counts> victims;
  /// The locks and timed locks that stalled.
  std::vector<site_counts> waiters;
  /// What was lost between a release and the moment that a waiter got in, mostly in waking it.
  nanoseconds between_holds = 0;
  /// The time that is missing from the lists because a table was full.
  nanoseconds dropped = 0;
};

namespace detail {

[[nodiscard]] inline nanoseconds weight_of(const site_counts& site) noexcept {
  return site.time_lost + site.knock_on;
}

class profile_reader {
 public:
  profile_reader() : rows_{copy_rows()}, symbols_{addresses()} {}

  [[nodiscard]] lock_profile read() const {
    std::map<site_key, nanoseconds> knock_on;
    for (const site_row& row : rows_) {
      knock_on[row.sum.cause] += row.sum.time;
    }
    lock_profile profile = remainders_;
    for (const site_row& row : rows_) {
      site_counts site = describe(row);
      site.knock_on = knock_on[row.key];
      list_of(profile, row.sum.role).push_back(std::move(site));
    }
    for (auto* list : {&profile.causes, &profile.victims, &profile.waiters}) {
      *list = merged(*list);
    }
    return profile;
  }

 private:
  static std::vector<site_counts>& list_of(lock_profile& profile, site_role role) noexcept {
    if (role == site_role::waiter) {
      return profile.waiters;
    }
    return role == site_role::cause ? profile.causes : profile.victims;
  }

  std::vector<site_row> copy_rows() {
    std::vector<site_row> rows;
    for (std::uint32_t index = 0; index < platform::limits.buckets; ++index) {
      const site_cell sites = site_table::with_cell(index, [](site_cell& cell) { return cell; });
      std::ranges::copy_if(sites.rows, std::back_inserter(rows),
                           [](const site_row& row) { return row.count != 0; });
      stall_board::with_cell(index, [&](const stall_cell& cell) {
        remainders_.between_holds += cell.between_holds;
        remainders_.dropped += cell.dropped + sites.dropped;
      });
    }
    return rows;
  }

  [[nodiscard]] std::vector<const void*> addresses() const {
    std::vector<const void*> all;
    for (const site_row& row : rows_) {
      all.insert(all.end(), {row.sum.site.address, row.sum.site.caller});
      std::ranges::copy(row.stack.addresses(), std::back_inserter(all));
    }
    return all;
  }

  static std::string label_of(const monitor_sample& monitor) {
    const bool is_several = monitor.name.empty() && monitor.address == nullptr;
    return is_several ? "unnamed monitors" : monitor_label(monitor.name.c_str(), monitor.address);
  }

  [[nodiscard]] site_counts describe(const site_row& row) const {
    site_counts site;
    site.monitor = label_of(row.sum.monitor);
    site.time_lost = row.sum.time;
    site.count = row.count;
    site.awaited = row.sum.role == site_role::victim ? label_of(row.sum.awaited) : "";
    join_frames(site, row);
    return site;
  }

  /// Continues the site's own frames with their callers, which only the stack has.
  void join_frames(site_counts& site, const site_row& row) const {
    const auto [address, caller] = row.sum.site;
    const std::span<const void* const> stack = row.stack.addresses();
    std::vector<const void*> joined{address, caller};
    const auto last = std::ranges::find(stack, caller != nullptr ? caller : address);
    if (last != stack.end()) {
      joined.insert(joined.end(), last + 1, stack.end());
    }
    site.frames = symbols_.frames_of(joined);
    if (last != stack.end()) {
      return;
    }
    // The call that locked has returned, but the function that made it may be there still.
    std::vector<source_frame> later = symbols_.frames_of(stack);
    const auto same = site.frames.empty() ? later.end()
                                          : std::ranges::find(later, site.frames.back().function,
                                                              &source_frame::function);
    if (same != later.end()) {
      site.frames.insert(site.frames.end(), same + 1, later.end());
    } else {
      (row.sum.role == site_role::waiter ? site.frames : site.release_frames) = std::move(later);
    }
  }

  /// Different addresses may stand for the same lines.
  static std::vector<site_counts> merged(std::vector<site_counts> sites) {
    const auto identity = [](const site_counts& site) {
      return std::tie(site.monitor, site.frames, site.release_frames, site.awaited);
    };
    std::ranges::sort(sites, {}, identity);
    std::vector<site_counts> sums;
    for (site_counts& site : sites) {
      if (sums.empty() || identity(sums.back()) != identity(site)) {
        sums.push_back(std::move(site));
      } else {
        sums.back().time_lost += site.time_lost;
        sums.back().count += site.count;
        sums.back().knock_on += site.knock_on;
      }
    }
    std::ranges::sort(sums, std::greater{}, weight_of);
    return sums;
  }

  lock_profile remainders_;
  std::vector<site_row> rows_;
  symbol_table symbols_;
};

}  // namespace detail
}  // namespace objmon
