// An observer that counts, and ranks monitors by the time that threads lost on them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <objmon/core/process/process.hpp>
#include <objmon/policy/observe.hpp>
#include <objmon/profile/count_table.hpp>
#include <objmon/symbols/text.hpp>
#include <objmon/util/scoped_hold.hpp>

namespace objmon {

/// A row of `counters::ranking`: one unnamed monitor, or all the monitors of one name.
struct monitor_counts {
  /// The name given by `monitor_name`, or an empty string.
  std::string name;
  /// The monitor's address, or null when there is a name.
  const void* address;
  /// What was counted.
  lock_counts counts;
};

/// An `observer` that counts contention, for each monitor and for the whole process. It never calls
/// `malloc` for an event, and adds nothing to an uncontended lock.
class counters {
 public:
  /// The counts of all monitors together. They are exact once no operation is under way.
  [[nodiscard]] static lock_counts totals() noexcept {
    lock_counts sum;
    for_each_cell([&sum](const detail::count_cell& cell) {
      sum += cell.displaced;
      for (const auto& row : cell.rows) {
        sum += row.counts;
      }
    });
    return sum;
  }

  /// The counts of each monitor, with the most time lost first. The table behind this has about
  /// 4,000 rows. When monitors compete for one, the monitor that has lost least starts again from
  /// zero here, while `totals` keeps everything.
  [[nodiscard]] static std::vector<monitor_counts> ranking() {
    std::map<std::pair<std::string, const void*>, lock_counts> sums;
    for_each_cell([&sums](const detail::count_cell& cell) {
      for (const auto& row : cell.rows) {
        if (row.monitor != nullptr) {
          sums[{row.name.c_str(), row.name.empty() ? row.monitor : nullptr}] += row.counts;
        }
      }
    });
    std::vector<monitor_counts> ranked;
    ranked.reserve(sums.size());
    for (const auto& [key, counts] : sums) {
      ranked.push_back({key.first, key.second, counts});
    }
    std::ranges::sort(ranked, std::greater{},
                      [](const monitor_counts& each) { return each.counts.time_lost; });
    return ranked;
  }

  /// As text: a table of the monitors that lost most time, and then the totals.
  [[nodiscard]] static std::string report(std::size_t most_rows = 10) {
    std::string text = "     lost ms   contended       parks  longest ms  monitor\n";
    const std::vector<monitor_counts> ranked = ranking();
    for (std::size_t index = 0; index < ranked.size() && index < most_rows; ++index) {
      text += table_row(ranked[index]);
    }
    text += detail::rows_left_out(ranked.size(), most_rows);
    const lock_counts sum = totals();
    text += "In all\n" + detail::milliseconds_column(sum.time_lost) + " ms lost\n";
    for (const detail::count_field& field : detail::count_fields) {
      text += detail::column(std::to_string(sum.*field.member)) + ' ' + field.title + '\n';
    }
    return text;
  }

  /// Sets every count back to zero.
  static void reset() noexcept {
    for (std::uint32_t index = 0; index < platform::limits.buckets; ++index) {
      detail::count_table::with_cell(index, [](detail::count_cell& cell) { cell = {}; });
    }
  }

  static void on(const lock_event::contended_entered& entered) noexcept {
    update(entered.monitor, [&entered](lock_counts& counts) {
      ++counts.contended_attempts;
      counts.time_lost += entered.time_lost;
      if (entered.time_lost > counts.longest_stall) {
        counts.longest_stall = entered.time_lost;
        counts.stalled_by = entered.owner;
        const detail::scoped_hold hold{detail::process().contexts.lock};
        counts.stalled_by_name = detail::name_of_context(entered.owner);
      }
    });
  }

  static void on(const lock_event::effort& cost) noexcept {
    update(cost.monitor, [&cost](lock_counts& counts) {
      counts.successful_spins += cost.successful_spins;
      counts.failed_spins += cost.failed_spins;
      counts.parks += cost.parks;
      counts.futile_wakeups += cost.futile_wakeups;
      counts.heavy_fences += cost.heavy_fences;
    });
  }

  static void on(const lock_event::notify& e) noexcept {
    add(e.monitor, &lock_counts::notifications, e.waiters);
  }
  static void on(const lock_event::wait& e) noexcept { add(e.monitor, &lock_counts::waits); }
  static void on(const lock_event::inflate& e) noexcept {
    add(e.monitor, &lock_counts::inflations);
  }
  static void on(const lock_event::deflate& e) noexcept {
    add(e.monitor, &lock_counts::deflations);
  }
  static void on(const lock_event::bias_revoked& e) noexcept {
    add(e.monitor, &lock_counts::revocations);
  }
  static void on(const lock_event::bulk_rebias& e) noexcept {
    add(e.monitor, &lock_counts::bulk_operations);
  }
  static void on(const lock_event::bulk_revoke& e) noexcept {
    add(e.monitor, &lock_counts::bulk_operations);
  }

 private:
  template <class Change>
  static void update(const void* monitor, Change change) noexcept {
    detail::count_table::with_cell_of(
        monitor, [&](detail::count_cell& cell) { change(cell.counts_of(monitor)); });
  }

  static void add(const void* monitor, std::uint64_t lock_counts::* member,
                  std::uint32_t amount = 1) noexcept {
    update(monitor, [&](lock_counts& counts) { counts.*member += amount; });
  }

  /// Passes copies, so that `use` runs with no lock held.
  template <class Use>
  static void for_each_cell(Use use) {
    for (std::uint32_t index = 0; index < platform::limits.buckets; ++index) {
      use(detail::count_table::with_cell(index, [](detail::count_cell& cell) { return cell; }));
    }
  }

  static std::string table_row(const monitor_counts& row) {
    const lock_counts& counts = row.counts;
    std::string text = detail::milliseconds_column(counts.time_lost) +
                       detail::column(std::to_string(counts.contended_attempts)) +
                       detail::column(std::to_string(counts.parks)) +
                       detail::milliseconds_column(counts.longest_stall) + "  " +
                       detail::monitor_label(row.name, row.address);
    if (counts.stalled_by != 0) {
      text += ", longest behind " +
              detail::thread_label(counts.stalled_by_name.c_str(), counts.stalled_by);
    }
    return text + '\n';
  }
};

}  // namespace objmon
