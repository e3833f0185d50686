// Snapshots and deadlocks as text, in the manner of a JVM's thread dump.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <objmon/diagnostics/deadlocks.hpp>
#include <objmon/diagnostics/snapshot.hpp>
#include <objmon/symbols/text.hpp>

namespace objmon {

namespace detail {

/// A thread that the program has not named goes by the system's name and id.
[[nodiscard]] inline std::string thread_label(const context_report& thread) {
  if (!thread.name.empty() || thread.system_id == 0) {
    return thread_label(thread.name, thread.id);
  }
  return thread_label(thread.system_name, thread.id) + " (tid " + std::to_string(thread.system_id) +
         ')';
}

class dump_writer {
 public:
  explicit dump_writer(const snapshot& all) noexcept : all_{all} {}

  [[nodiscard]] std::string describe(const context_report& thread) const {
    std::string text = thread_called(thread.id) + ": " + status_of(thread) + '\n';
    if (!thread.name.empty() && thread.system_id != 0) {
      text += "  tid " + std::to_string(thread.system_id) + ' ' + quote(thread.system_name) + '\n';
    }
    for (const void* held : thread.holds) {
      text += "  holds " + monitor_called(held) + manner_of_hold(all_.monitors.at(held)) + '\n';
    }
    for (const void* read : thread.reads) {
      text += "  reads " + monitor_called(read) + '\n';
    }
    if (const std::uint32_t others = thread.other_holds.value_or(0); others != 0) {
      text += "  holds " + std::to_string(others) + " unnamed, with nobody blocked there\n";
    }
    return text;
  }

  [[nodiscard]] std::string describe(const monitor_report& monitor) const {
    std::string text = monitor_called(monitor.address);
    if (!monitor.name.empty()) {
      text += " at " + address_text(monitor.address);
    }
    if (monitor.owner != 0) {
      text += ": held by " + thread_called(monitor.owner) + manner_of_hold(monitor);
    } else {
      text += monitor.readers.empty() ? ": not held" : ": held in shared mode";
    }
    return text + '\n' + list("readers", monitor.readers) + list("entrants", monitor.entrants) +
           list("waiters", monitor.waiters);
  }

 private:
  [[nodiscard]] std::string thread_called(std::uint32_t id) const {
    const auto found = all_.contexts.find(id);
    return found != all_.contexts.end() ? thread_label(found->second) : thread_label("", id);
  }

  [[nodiscard]] std::string monitor_called(const void* address) const {
    const auto found = all_.monitors.find(address);
    return monitor_label(found != all_.monitors.end() ? found->second.name : "", address);
  }

  [[nodiscard]] std::string manner_of_hold(const monitor_report& monitor) const {
    if (monitor.is_foreign) {
      return ", a foreign lock";
    }
    if (monitor.owner_is_upgrader) {
      return ", as the upgrader";
    }
    const auto owner = all_.contexts.find(monitor.owner);
    if (owner != all_.contexts.end() && owner->second.awaits == monitor.address &&
        owner->second.awaits_readers) {
      return ", to write once the readers have left";
    }
    return ", depth " + std::to_string(monitor.depth) +
           (monitor.depth_is_minimum ? " or more" : "");
  }

  [[nodiscard]] static const char* purpose_of(const context_report& thread) noexcept {
    if (thread.awaits_readers) {
      return ", behind its readers";
    }
    return thread.wants_to_read ? ", to read" : "";
  }

  [[nodiscard]] std::string status_of(const context_report& thread) const {
    const std::string monitor = monitor_called(thread.awaits);
    switch (thread.status) {
      case context_status::blocked_on_entry:
        return (thread.is_committed ? "blocked on " : "trying for ") + monitor + purpose_of(thread);
      case context_status::waiting:
        return "waiting on " + monitor;
      case context_status::timed_waiting:
        return "waiting with a timeout on " + monitor;
      case context_status::stopped:
        return thread.awaits != nullptr ? "stopped, and then needs " + monitor : "stopped";
      case context_status::exited:
        return "exited without unlocking";
      case context_status::running:
        break;
    }
    return "running";
  }

  [[nodiscard]] std::string list(const char* title, const std::vector<std::uint32_t>& ids) const {
    std::string text;
    for (const std::uint32_t id : ids) {
      text += (text.empty() ? "  " + std::string{title} + ": " : ", ") + thread_called(id);
    }
    return text.empty() ? text : text + '\n';
  }

  const snapshot& all_;
};

}  // namespace detail

/// Describes a deadlock, with one line for each thread.
[[nodiscard]] inline std::string to_string(const deadlock& cycle) {
  std::string text = "Deadlock of " + std::to_string(cycle.size()) + " threads\n";
  for (std::size_t index = 0; index < cycle.size(); ++index) {
    const auto& [thread, monitor] = cycle[index];
    const context_report& holder = cycle[(index + 1) % cycle.size()].thread;
    text += "  " + detail::thread_label(thread) + " needs " +
            detail::monitor_label(monitor.name, monitor.address) +
            (holder.id == monitor.owner ? ", held by " : ", read by ") +
            detail::thread_label(holder) + '\n';
  }
  return text;
}

/// Describes each thread, then each monitor that is in use, and then each deadlock.
[[nodiscard]] inline std::string dump_contexts(const snapshot& all = take_snapshot()) {
  const detail::dump_writer writer{all};
  std::string text;
  for (const auto& [id, thread] : all.contexts) {
    text += writer.describe(thread);
  }
  std::string monitors;
  for (const auto& [address, monitor] : all.monitors) {
    if (monitor.owner != 0 || !monitor.readers.empty() || !monitor.entrants.empty() ||
        !monitor.waiters.empty()) {
      monitors += writer.describe(monitor);
    }
  }
  text += monitors.empty() ? monitors : '\n' + monitors;
  for (const deadlock& cycle : find_deadlocks(all)) {
    text += '\n' + to_string(cycle);
  }
  return text;
}

}  // namespace objmon
