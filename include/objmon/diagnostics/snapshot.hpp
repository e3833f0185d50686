// Every thread, and every monitor that can be found, as plain data.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <objmon/diagnostics/census.hpp>
#include <objmon/this_context.hpp>

namespace objmon {

struct monitor_report {
  const void* address = nullptr;
  std::string name;
  std::uint32_t owner = 0;  ///< A context's id; zero when it is not held.
  std::uint32_t depth = 0;
  bool depth_is_minimum = false;  ///< The owner is running, and has re-entered.
  std::vector<std::uint32_t> entrants;
  std::vector<std::uint32_t> waiters;
};

struct context_report {
  std::uint32_t id = 0;
  std::string name;
  context_status status = context_status::running;
  const void* awaits = nullptr;  ///< The monitor that it is entering or waiting on.
  /// It cannot go on without that monitor: it is past spinning, and is in no timed lock.
  bool is_committed = false;
  std::vector<const void*> holds;
  /// Holds of monitors that could not be found. Unknown while the thread is running.
  std::optional<std::uint32_t> other_holds;
};

/// Locking leaves no list of holds, so a monitor is found only if a thread is blocked on it, it has
/// a name, or it is held by bias or (as a rule) more than once.
struct snapshot {
  /// By id. A thread that has exited is here only if it left a monitor locked.
  std::map<std::uint32_t, context_report> contexts;
  std::map<const void*, monitor_report> monitors;
};

namespace detail {

inline void add_contexts(snapshot& all, const census& taken) {
  for (const census::member& each : taken.members.items) {
    context_report& thread = all.contexts[each.id];
    thread.id = each.id;
    thread.name = each.name.c_str();
    thread.status = each.status;
    thread.awaits = each.status != context_status::running ? each.pending : nullptr;
    if (each.knows_thin_holds) {
      thread.other_holds = each.thin_holds;
    }
  }
}

inline void add_monitors(snapshot& all, const census& taken) {
  for (const census::sighting& each : taken.sightings.items) {
    const monitor_report seen{each.word, {}, each.owner, each.depth, each.depth_is_minimum, {}, {}};
    const bool is_new = all.monitors.emplace(each.word, seen).second;
    if (const auto owner = all.contexts.find(each.owner); is_new && owner != all.contexts.end()) {
      owner->second.holds.push_back(each.word);
      if (auto& others = owner->second.other_holds; each.thin && others && *others != 0) {
        --*others;
      }
    }
  }
  for (const census::naming& each : taken.names.items) {
    if (std::string& name = all.monitors[each.word].name; name.empty()) {
      name = &taken.letters.items[each.first_letter];
    }
  }
}

/// A thread's own announcement lags behind a notification, so its place in the record decides.
inline void add_visits(snapshot& all, const census& taken) {
  for (const census::visit& each : taken.visits.items) {
    monitor_report& monitor = all.monitors[each.word];
    context_report& thread = all.contexts[each.thread];
    if (monitor.owner == each.thread) {
      thread.status = context_status::running;
      thread.awaits = nullptr;
      continue;
    }
    (each.in_wait_set ? monitor.waiters : monitor.entrants).push_back(each.thread);
    thread.awaits = each.word;
    thread.is_committed = !each.may_give_up;
    if (!each.in_wait_set && thread.status != context_status::stopped) {
      thread.status = context_status::blocked_on_entry;
    }
  }
}

}  // namespace detail

/// Stops no thread, though any that needs a slow path meanwhile is held up for a moment.
[[nodiscard]] inline snapshot take_snapshot() {
  const detail::census taken;
  snapshot all;
  detail::add_contexts(all, taken);
  detail::add_monitors(all, taken);
  detail::add_visits(all, taken);
  return all;
}

}  // namespace objmon
