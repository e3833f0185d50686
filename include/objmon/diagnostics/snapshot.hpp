// Every thread, and every monitor that can be found, as plain data.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <objmon/diagnostics/raw_snapshot.hpp>
#include <objmon/symbols/system_thread.hpp>
#include <objmon/this_context.hpp>

namespace objmon {

/// One monitor in a `snapshot`.
struct monitor_report {
  /// The monitor's address.
  const void* address = nullptr;
  /// The name given by `monitor_name`, or an empty string.
  std::string name;
  /// The id of the context that holds it, or zero. In shared mode that is a writer, one that waits
  /// for the readers to leave, or the upgrader.
  std::uint32_t owner = 0;
  /// How many levels the owner holds. This is exact if the owner is the caller or is blocked.
  std::uint32_t depth = 0;
  /// Whether the depth may be greater, because the owner is running and has locked more than once.
  bool depth_is_minimum = false;
  /// The ids of the contexts that are queued for the lock.
  std::vector<std::uint32_t> entrants;
  /// The ids of the contexts that are waiting for a notification.
  std::vector<std::uint32_t> waiters;
  /// The ids of the contexts that hold it through `lock_shared`, other than a writer that reads. A
  /// reader that is running may be missing, or may just have left.
  std::vector<std::uint32_t> readers{};
  /// Whether the owner is known to be the upgrader, and so lets readers in. A running thread that
  /// is only on its way in may look like one for a moment.
  bool owner_is_upgrader = false;
  /// Whether it is a `ranked` lock that is held or needed. Its depth then shows as 1.
  bool is_foreign = false;
};

/// One thread or fiber in a `snapshot`.
struct context_report {
  /// Its `context_handle::id`.
  std::uint32_t id = 0;
  /// The name given by `context_handle::set_name`, or an empty string.
  std::string name;
  /// What it was doing.
  context_status status = context_status::running;
  /// The monitor that it is trying to lock or is waiting on, or null.
  const void* awaits = nullptr;
  /// Whether it cannot go on without that monitor: it is past spinning, and not in a timed lock.
  /// Nor will it get in beside an upgrader, or when a safepoint makes a writer stand aside.
  bool is_committed = false;
  /// The monitors of the snapshot whose `owner` it is.
  std::vector<const void*> holds;
  /// How many monitors it holds that could not be found. This is unknown while it is running.
  std::optional<std::uint32_t> other_holds;
  /// The monitors of the snapshot among whose `readers` it is.
  std::vector<const void*> reads{};
  /// Whether it needs the monitor that it `awaits` only in shared mode.
  bool wants_to_read = false;
  /// Whether that monitor has readers which must leave before it can go on: it is the owner and
  /// has yet to write, it is a writer in a wait, or it is about to write under a `ranked` lock.
  bool awaits_readers = false;
  /// The system's id for the thread, as `gettid` gives it. It is zero for a fiber, for a thread
  /// that has exited, and with any port but Linux's.
  std::uint32_t system_id = 0;
  /// The system's name for that thread, as `pthread_setname_np` sets it, or an empty string.
  std::string system_name{};
};

/// Every thread and fiber, and every monitor that can be found, as plain data. Locking keeps no
/// list of holds, so a monitor is found only if a thread is blocked on it, it has a name, or it is
/// held by bias, in shared mode, or (as a rule) more than once. `ranked` locks are found while
/// they are held or needed.
struct snapshot {
  /// The threads and fibers, by id. One that has exited is here only if it left a monitor locked.
  std::map<std::uint32_t, context_report> contexts;
  /// The monitors, by address.
  std::map<const void*, monitor_report> monitors;
};

namespace detail {

inline void add_contexts(snapshot& all, const raw_snapshot& taken) {
  for (const raw_snapshot::member& each : taken.members.items) {
    context_report& thread = all.contexts[each.id];
    thread.id = each.id;
    thread.name = each.name.c_str();
    thread.system_id = each.system_id;
    thread.system_name = system_thread_name{each.system_id}.c_str();
    thread.status = each.status;
    thread.awaits = each.status != context_status::running ? each.pending : nullptr;
    if (each.knows_thin_holds) {
      thread.other_holds = each.thin_holds;
    }
  }
}

inline void add_monitors(snapshot& all, const raw_snapshot& taken) {
  for (const raw_snapshot::sighting& each : taken.sightings.items) {
    const monitor_report seen{each.word, {}, each.owner, each.depth, each.depth_is_minimum, {}, {}};
    const bool is_new = all.monitors.emplace(each.word, seen).second;
    if (const auto owner = all.contexts.find(each.owner); is_new && owner != all.contexts.end()) {
      owner->second.holds.push_back(each.word);
      if (auto& others = owner->second.other_holds; each.thin && others && *others != 0) {
        --*others;
      }
    }
  }
  for (const raw_snapshot::naming& each : taken.names.items) {
    if (std::string& name = all.monitors[each.word].name; name.empty()) {
      name = &taken.letters.items[each.first_letter];
    }
  }
}

/// What the second words of monitors showed.
using reader_words = std::map<const void*, reader_value>;

[[nodiscard]] inline reader_words reader_words_of(const raw_snapshot& taken) {
  reader_words words;
  for (const raw_snapshot::shared_sighting& each : taken.shared_sightings.items) {
    words.emplace(each.word, each.readers);
  }
  return words;
}

inline void add_readers(snapshot& all, const raw_snapshot& taken, const reader_words& words) {
  for (const listed_read& each : taken.reads.items) {
    const auto seen = words.find(each.word);
    const auto reader = all.contexts.find(each.reader->id);
    if (reader != all.contexts.end() && (seen == words.end() || each.agrees_with(seen->second))) {
      monitor_report& monitor = all.monitors[each.word];
      monitor.address = each.word;
      monitor.readers.push_back(reader->first);
      reader->second.reads.push_back(each.word);
    }
  }
  for (const auto& [address, readers] : words) {
    monitor_report& monitor = all.monitors[address];
    monitor.owner_is_upgrader = monitor.owner != 0 && readers.is(reader_state::open);
  }
}

/// Whether a thread that is blocked on the monitor may get in although its owner never goes on.
[[nodiscard]] inline bool may_get_past_owner(const context_report& thread,
                                             const monitor_report& monitor,
                                             const raw_snapshot& taken, const reader_words& words) {
  if (thread.awaits_readers) {
    return false;
  }
  if (thread.wants_to_read && words.at(monitor.address).is(reader_state::open)) {
    return true;
  }
  // A writer that waits for readers stands aside for a safepoint.
  const raw_snapshot::blocked_thread* owner = taken.blocked_of(monitor.owner);
  return owner != nullptr && owner->word == monitor.address && owner->is_draining &&
         owner->may_stop;
}

/// A thread's own announcement lags behind a notification, so its place in the record decides.
inline void add_blocked(snapshot& all, const raw_snapshot& taken, const reader_words& words) {
  for (const raw_snapshot::blocked_thread& each : taken.blocked.items) {
    monitor_report& monitor = all.monitors[each.word];
    context_report& thread = all.contexts[each.thread];
    if (monitor.owner == each.thread && !each.is_draining) {
      thread.status = context_status::running;
      thread.awaits = nullptr;
      continue;
    }
    if (!each.is_draining) {
      (each.in_wait_set ? monitor.waiters : monitor.entrants).push_back(each.thread);
    }
    thread.awaits = each.word;
    thread.wants_to_read = each.wants_to_read;
    const bool waits_as_writer = each.in_wait_set && !each.wants_to_read;
    thread.awaits_readers = each.is_draining || (waits_as_writer && !monitor.readers.empty());
    thread.is_committed = !each.may_give_up && !may_get_past_owner(thread, monitor, taken, words);
    if (!each.in_wait_set && thread.status != context_status::stopped) {
      thread.status = context_status::blocked_on_entry;
    }
  }
}

[[nodiscard]] inline monitor_report& foreign_lock_in(snapshot& all, foreign_use use) {
  monitor_report& lock = all.monitors[use.word()];
  lock.address = use.word();
  lock.is_foreign = true;
  return lock;
}

inline void add_foreign_holds(snapshot& all, const raw_snapshot& taken) {
  for (const raw_snapshot::foreign_sighting& each : taken.foreign_holds.items) {
    const auto holder = all.contexts.find(each.thread);
    if (holder == all.contexts.end()) {
      continue;
    }
    monitor_report& lock = foreign_lock_in(all, each.use);
    if (each.use.is_shared() && std::ranges::count(lock.readers, each.thread) == 0) {
      lock.readers.push_back(each.thread);
      holder->second.reads.push_back(lock.address);
    } else if (!each.use.is_shared() && lock.owner == 0) {
      lock.owner = each.thread;
      lock.depth = 1;
      holder->second.holds.push_back(lock.address);
    }
  }
}

inline void add_foreign_attempts(snapshot& all, const raw_snapshot& taken) {
  for (const raw_snapshot::foreign_sighting& each : taken.foreign_attempts.items) {
    if (each.attempt == 0) {
      continue;
    }
    monitor_report& lock = foreign_lock_in(all, each.use);
    if (lock.owner == each.thread) {
      continue;  // It may be recursive.
    }
    lock.entrants.push_back(each.thread);
    context_report& thread = all.contexts[each.thread];
    thread.status = context_status::blocked_on_entry;
    thread.awaits = lock.address;
    thread.is_committed = true;
    thread.wants_to_read = each.use.is_shared();
    thread.awaits_readers = !each.use.is_shared() && !lock.readers.empty();
  }
}

}  // namespace detail

/// Takes a `snapshot` of a program that is running or hung. It stops no thread, though one that
/// needs a slow path meanwhile is held up for a moment. It allocates and takes internal locks, so
/// do not call it from a signal handler.
[[nodiscard]] inline snapshot take_snapshot() {
  const detail::raw_snapshot taken;
  snapshot all;
  detail::add_contexts(all, taken);
  detail::add_monitors(all, taken);
  const detail::reader_words words = detail::reader_words_of(taken);
  detail::add_readers(all, taken, words);
  detail::add_blocked(all, taken, words);
  detail::add_foreign_holds(all, taken);
  detail::add_foreign_attempts(all, taken);
  return all;
}

}  // namespace objmon
