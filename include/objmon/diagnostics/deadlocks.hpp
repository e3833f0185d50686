// Finds the cycles of threads that each need a monitor which the next one holds.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include <objmon/diagnostics/snapshot.hpp>

namespace objmon {

/// One thread of a `deadlock`, and the monitor that it needs.
struct deadlock_link {
  /// The thread.
  context_report thread;
  /// The monitor that it needs, which the next link's thread holds or reads.
  monitor_report monitor;
};

/// The threads of one cycle, without those that are merely stuck behind it.
using deadlock = std::vector<deadlock_link>;

namespace detail {

/// The threads that this one cannot go on without.
[[nodiscard]] inline std::vector<std::uint32_t> blockers_of(const snapshot& all, std::uint32_t id) {
  const auto thread = all.contexts.find(id);
  if (thread == all.contexts.end() || !thread->second.is_committed) {
    return {};
  }
  const monitor_report& monitor = all.monitors.at(thread->second.awaits);
  std::vector<std::uint32_t> blockers;
  if (thread->second.awaits_readers) {
    blockers = monitor.readers;
  }
  if (monitor.owner != 0 && monitor.owner != id &&
      std::ranges::count(blockers, monitor.owner) == 0) {
    blockers.push_back(monitor.owner);
  }
  return blockers;
}

/// Depth first, on a stack of its own, since a chain may be thousands of threads long.
class cycle_search {
 public:
  explicit cycle_search(const snapshot& all) noexcept : all_{all} {}

  /// Adds a cycle for each edge that leads back into the path.
  void search_from(std::uint32_t start, std::vector<deadlock>& found) {
    for (visit(start, found); !path_.empty();) {
      if (std::vector<std::uint32_t>& untried = path_.back().untried; untried.empty()) {
        places_[path_.back().thread] = finished;
        path_.pop_back();
      } else {
        const std::uint32_t next = untried.back();
        untried.pop_back();
        visit(next, found);
      }
    }
  }

 private:
  struct step {
    std::uint32_t thread;
    std::vector<std::uint32_t> untried;
  };

  static constexpr std::size_t finished = SIZE_MAX;

  void visit(std::uint32_t id, std::vector<deadlock>& found) {
    if (const auto [place, is_new] = places_.emplace(id, path_.size()); is_new) {
      path_.push_back({id, blockers_of(all_, id)});
    } else if (place->second != finished) {
      found.push_back(cycle_from(place->second));
    }
  }

  [[nodiscard]] deadlock cycle_from(std::size_t first) const {
    deadlock cycle;
    for (std::size_t place = first; place < path_.size(); ++place) {
      const context_report& thread = all_.contexts.at(path_[place].thread);
      cycle.push_back({thread, all_.monitors.at(thread.awaits)});
    }
    return cycle;
  }

  const snapshot& all_;
  std::vector<step> path_;
  std::map<std::uint32_t, std::size_t> places_;  ///< In the path, for each thread that was reached.
};

}  // namespace detail

/// Finds each cycle of threads that need a monitor which the next one holds. A cycle is reported
/// only if it existed at one instant and nothing can break it. So a timed lock is never part of
/// one. A wait can be, even a timed one, because it cannot return without its monitor.
///
/// A writer needs every reader to leave, so cycles may share threads. Of those that do, at least
/// one is reported.
[[nodiscard]] inline std::vector<deadlock> find_deadlocks(const snapshot& all = take_snapshot()) {
  std::vector<deadlock> found;
  detail::cycle_search search{all};
  for (const auto& entry : all.contexts) {
    search.search_from(entry.first, found);
  }
  return found;
}

}  // namespace objmon
