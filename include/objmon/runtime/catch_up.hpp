// A context's side of a move: it changes the addresses in its own records before it runs again.
//
// The collector cannot do that for it, since a mutator in a safe region goes on using those records
// for its other locks.
#pragma once

#include <objmon/arch/compiler.hpp>
#include <objmon/core/parts/moved_holds.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/monitor/hooks.hpp>
#include <objmon/monitor/sanitized_holds.hpp>
#include <objmon/ranks/worlds.hpp>
#include <objmon/runtime/world.hpp>

namespace objmon::detail {

inline void rename_ranked_hold(context& self, const lock_word* from, const lock_word* to) noexcept {
  if (held_ranks* stale = list_with(self, *to)) {
    stale->remove(*to);  // An earlier lock at this address was never unlocked.
  }
  if (held_ranks* held = list_with(self, *from)) {
    ranked_hold renamed = *held->find(*from);
    renamed.word = to;
    held->remove(*from);
    (void)held->add(renamed);  // A hold that is not listed can only hide a mistake.
  }
}

/// Goes through all that a context keeps by address. It reads neither monitor. False when memory
/// has run out.
[[nodiscard]] inline bool rename_hold(context& self, const lock_word* from,
                                      const lock_word* to) noexcept {
  for (follower* each = self.runtime.followers; each != nullptr; each = each->outer) {
    if (each->address == from) {
      each->address = const_cast<lock_word*>(to);
    }
  }
  self.runtime.unchecked_holds.rename(from, to);
  sanitized_holds::rename(from, to);
  self.runtime.listed_holds.rename(from, to);
  rename_ranked_hold(self, from, to);
  order_learner::rename(self, from, to);
  const std::uint32_t levels = self.spilled_levels.entry_of(from).levels;
  return levels == 0 || (self.spilled_levels.set(from, 0) && self.spilled_levels.set(to, levels));
}

/// One monitor may have taken another's place. So each first gets a name that is nobody's, which is
/// the address of its note.
[[nodiscard]] inline bool rename_moved_holds(context& self) noexcept {
  const auto alias = [](const moved_hold& note) {
    return reinterpret_cast<const lock_word*>(&note);
  };
  bool has_memory = true;
  for (const moved_hold& note : self.runtime.moved_holds) {
    if (note.word != nullptr) {
      has_memory &= rename_hold(self, note.origin, alias(note));
    }
  }
  for (const moved_hold& note : self.runtime.moved_holds) {
    if (note.word != nullptr) {
      has_memory &= rename_hold(self, alias(note), note.word);
      has_memory &= note.deep_levels == 0 || self.spilled_levels.set(note.word, note.deep_levels);
    }
    if (note.was_biased) {
      self.thin_holds.count_lock();
    }
  }
  return has_memory;
}

OBJMON_COLD inline void read_notes(context& self) noexcept {
  bool has_memory = true;
  {
    // Snapshots and collectors read these records under the same lock.
    const locked_world world;
    has_memory = rename_moved_holds(self);
    for (slot& each : self.slots) {
      if (each.holds(&self.runtime.moved_away)) {
        each.reset();
      }
    }
    self.runtime.moved_holds.clear();
    self.runtime.detours.set(self.runtime.detours.get() & ~mutator_state::must_catch_up);
  }
  if (!has_memory) {
    report_fatal(failure_cause::out_of_memory, nullptr);
  }
}

/// For a context that has counted as stopped, and has since acquired what the collector did.
OBJMON_INLINE void catch_up_with_moves(context& self) noexcept {
  if (self.runtime.has_notes()) [[unlikely]] {
    read_notes(self);
  }
  sanitized_holds::show_hidden();
}

}  // namespace objmon::detail
