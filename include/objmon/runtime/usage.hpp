// One monitor's owner, entrants and waiters, seen at one moment.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <objmon/core/queue/locked_record.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/engine/tiered/holds.hpp>
#include <objmon/monitor.hpp>
#include <objmon/runtime/world.hpp>
#include <objmon/this_context.hpp>

namespace objmon {

/// What `usage_of` has found. No thread is in both lists.
struct monitor_usage {
  /// As `basic_object_monitor::owner` gives it.
  context_handle owner;
  /// How many levels the owner holds, or zero if there is no owner.
  std::uint32_t depth = 0;
  /// The owner may hold more. That can be so past 4,095 levels, and with `queue::priority_inherit`,
  /// unless the owner is the caller, is stopped at a poll, or has exited.
  bool depth_is_minimum = false;
  /// The threads that are blocked until they get the monitor, in the order in which they first
  /// blocked. Waiters that have been notified are among them, and threads that still spin are not.
  std::vector<context_handle> entrants;
  /// The threads that await a notification or a predicate, also on a `condition`, oldest first.
  std::vector<context_handle> waiters;
};

namespace detail {

/// Needs the world's lock, without which a stopped thread cannot resume.
[[nodiscard]] inline bool has_steady_table(context& thread) noexcept {
  return &thread == &current_context() || thread.runtime.is_stopped() ||
         process().contexts.has_ended(thread);
}

/// What the depth table will say once the thread has caught up with any move. The same lock.
[[nodiscard]] inline std::uint32_t tabled_levels(context& thread, const lock_word& word) noexcept {
  const moved_hold* note = thread.runtime.moved_holds.find(&word);
  if (note != nullptr && note->deep_levels != 0) {
    return note->deep_levels;
  }
  return thread.spilled_levels.entry_of(note != nullptr ? note->origin : &word).levels;
}

inline void find_depth(monitor_usage& usage, context& owner, const lock_word& word,
                       bool inherits) noexcept {
  const word_value seen = word.load();
  if (const slot& own = owner.slot_for(&word); !inherits && own.shows(&word)) {
    usage.depth = 1 + own.shown_levels();
  } else if (!inherits && !has_outgrown_word(seen)) {
    usage.depth = 1 + (seen.has_spilled() ? seen.payload() : 0);
  } else if (has_steady_table(owner)) {
    usage.depth = (inherits ? 0 : 1) + tabled_levels(owner, word);
  } else {
    usage.depth = inherits ? 1 : 1 + word_value::max_payload;
    usage.depth_is_minimum = true;
  }
}

/// Returns zero, or else how many threads are blocked if the lists may lack room for them. It then
/// lists nothing, since it must not allocate.
template <class Engine>
std::size_t try_to_fill(monitor_usage& usage, const lock_word& word, bool inherits) {
  const locked_record inflated{Engine::home(word), &word};
  const std::size_t count = inflated.exists() ? inflated->node_count : 0;
  if (count > usage.entrants.capacity() || count > usage.waiters.capacity()) {
    return count;
  }
  const locked_world world;
  context* owner = Engine::owner(word);
  if (owner != nullptr) {
    usage.owner = context_access::handle_of(*owner);
    find_depth(usage, *owner, word, inherits);
  }
  wait_node* each = count != 0 ? inflated->nodes.front() : nullptr;
  for (; each != nullptr; each = inflated->nodes.after(*each)) {
    // The owner stays in the record for a moment after it has won. A reader that is back from a
    // wait queues with a second node.
    const bool is_spent = each->is_reader && each->where == wait_node::place::observing;
    if (&each->self != owner && !is_spent) {
      (each->where == wait_node::place::wait_set ? usage.waiters : usage.entrants)
          .push_back(context_access::handle_of(each->self));
    }
  }
  return 0;
}

}  // namespace detail

/// All that JVMTI's `GetObjectMonitorUsage` needs. Any thread may ask, and that revokes no bias.
/// Unless the world is stopped, the answer is only a snapshot.
template <monitor_type Monitor>
[[nodiscard]] monitor_usage usage_of(const Monitor& monitor) {
  using policies = typename Monitor::policies;
  monitor_usage usage;
  if (detail::monitor_access::is_forwarded(monitor)) {
    return usage;
  }
  const detail::lock_word& word = detail::monitor_access::word(monitor);
  while (const std::size_t needed =
             detail::try_to_fill<typename policies::engine>(usage, word, policies::inherits)) {
    usage.entrants.reserve(2 * needed);
    usage.waiters.reserve(2 * needed);
  }
  return usage;
}

}  // namespace objmon
