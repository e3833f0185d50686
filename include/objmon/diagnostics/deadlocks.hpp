// Finds the cycles of threads that each need a monitor which the next one holds.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include <objmon/diagnostics/snapshot.hpp>

namespace objmon {

/// One thread of a `deadlock`, and the monitor that it needs.
struct deadlock_link {
  /// The thread.
  context_report thread;
  /// The monitor that it needs, which the next link's thread holds.
  monitor_report monitor;
};

/// The threads of one cycle, without those that are merely stuck behind it.
using deadlock = std::vector<deadlock_link>;

namespace detail {

/// The thread that this one cannot go on without, or zero.
[[nodiscard]] inline std::uint32_t blocker_of(const snapshot& all, std::uint32_t id) {
  const auto thread = all.contexts.find(id);
  const bool blocked = thread != all.contexts.end() && thread->second.is_committed;
  return blocked ? all.monitors.at(thread->second.awaits).owner : 0;
}

[[nodiscard]] inline deadlock cycle_through(const snapshot& all, std::uint32_t first) {
  deadlock cycle;
  std::uint32_t id = first;
  do {
    const context_report& thread = all.contexts.at(id);
    cycle.push_back({thread, all.monitors.at(thread.awaits)});
    id = cycle.back().monitor.owner;
  } while (id != first);
  return cycle;
}

}  // namespace detail

/// Finds each cycle of threads that need a monitor which the next one holds. A cycle is reported
/// only if it existed at one instant and nothing can break it. So a timed lock is never part of
/// one. A wait can be, even a timed one, because it cannot return without its monitor.
[[nodiscard]] inline std::vector<deadlock> find_deadlocks(const snapshot& all = take_snapshot()) {
  std::vector<deadlock> found;
  std::map<std::uint32_t, std::uint32_t> reached_from;
  for (const auto& entry : all.contexts) {
    const std::uint32_t start = entry.first;
    std::uint32_t id = start;
    bool is_new = false;
    while (id != 0 && reached_from.emplace(id, start).second) {
      is_new = true;
      id = detail::blocker_of(all, id);
    }
    if (is_new && id != 0 && reached_from[id] == start) {
      found.push_back(detail::cycle_through(all, id));
    }
  }
  return found;
}

}  // namespace objmon
