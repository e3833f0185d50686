// The run-time checks of lock order and of safepoint checks, for what types cannot see.
//
// Only files with OBJMON_CHECK_RANKS list a hold, but every file's unlock strikes it off, and a
// lock's own word says whether an acquisition is a re-entry. So a listed lock is always held, and
// mixing the two kinds of file can hide a mistake but never invent one.
#pragma once

#include <cstddef>
#include <cstring>
#include <new>
#include <source_location>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/context_memory.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/process/attach.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/thread/stale_holds.hpp>
#include <objmon/engine/tiered/holds.hpp>
#include <objmon/monitor/held_ranks.hpp>
#include <objmon/util/message.hpp>

namespace objmon::detail {

/// The caller's list, made if need be, and rid of what an earlier thread left in it.
inline held_ranks& own_ranks() noexcept {
  context& self = attached_context();
  if (self.ranks.held == nullptr) {
    void* memory = context_memory::allocate(sizeof(held_ranks));
    if (memory == nullptr) {
      report_fatal(failure_cause::out_of_memory, nullptr);
    }
    self.ranks.held = ::new (memory) held_ranks;
  }
  if (self.ranks.held->generation != self.lifecycle.generation) {
    self.ranks.held->clear();
    self.ranks.held->generation = self.lifecycle.generation;
  }
  return *self.ranks.held;
}

/// Builds a failure's text and delivers it.
class order_report : public message<511> {
 public:
  explicit order_report(failure_cause cause) noexcept : cause_{cause} {
    text(describe(cause)).text(": ");
  }

  /// Adds nothing for an unknown location, and only the end of a long path.
  void location(const char* lead, std::source_location where) noexcept {
    constexpr std::size_t longest_path = 150;
    if (where.line() != 0) {
      const std::size_t length = std::strlen(where.file_name());
      const std::size_t cut = length > longest_path ? length - longest_path : 0;
      text(lead).text(cut != 0 ? "..." : "").text(where.file_name() + cut);
      text(":").number(static_cast<std::intptr_t>(where.line()));
    }
  }

  void deliver(const lock_word& word) const noexcept {
    held_ranks& held = own_ranks();
    if (!held.reporting) {
      held.reporting = true;
      report({cause_, &word, c_str()});
      held.reporting = false;
    }
  }

 private:
  failure_cause cause_;
};

OBJMON_COLD inline void report_order(const char* action, const ranked_hold& wanted,
                                     const char* before_location,
                                     const ranked_hold& held) noexcept {
  order_report line{failure_cause::rank_violation};
  line.text(action).text(" rank ").number(static_cast<std::intptr_t>(wanted.rank));
  line.location(before_location, wanted.where);
  line.text(" while holding rank ").number(static_cast<std::intptr_t>(held.rank));
  line.text(" (").address(held.word).text(")");
  line.location(" taken at ", held.where);
  line.deliver(*wanted.word);
}

/// The lowest of the caller's holds. If that forbids `rank`, it is not a stale one.
[[nodiscard]] inline ranked_hold lowest_hold_against(int rank) noexcept {
  held_ranks& held = own_ranks();
  while (rank >= held.lowest().rank && is_stale_hold(current_context(), held.lowest().word)) {
    held.remove(*held.lowest().word);
  }
  return held.lowest();
}

template <class Holds>
OBJMON_COLD void check_rank_slow(const lock_word& word, int rank,
                                 std::source_location where) noexcept {
  if (Holds::holds(current_context(), word)) {
    return;
  }
  if (const ranked_hold lowest = lowest_hold_against(rank); rank >= lowest.rank) {
    report_order("locking", {&word, rank, where}, " at ", lowest);
  }
}

/// Before an acquisition that may block.
template <class Holds>
OBJMON_INLINE void check_rank(const lock_word& word, int rank,
                              std::source_location where) noexcept {
  const held_ranks* held = current_context().ranks.held;
  if (held != nullptr && !held->is_plainly_below_all(rank)) [[unlikely]] {
    check_rank_slow<Holds>(word, rank, where);
  }
}

OBJMON_COLD inline void list_hold_slow(const lock_word& word, int rank,
                                       std::source_location where) noexcept {
  held_ranks& held = own_ranks();
  if (const ranked_hold* listed = held.find(word); listed != nullptr && listed->rank != rank) {
    held.remove(word);  // An earlier lock at this address was never unlocked.
  }
  if (held.find(word) == nullptr && !held.add({&word, rank, where})) {
    report_fatal(failure_cause::out_of_memory, &word);
  }
}

/// After an acquisition.
OBJMON_INLINE void list_hold(const lock_word& word, int rank, std::source_location where) noexcept {
  const context& self = current_context();
  if (self.ranks.held == nullptr || self.ranks.held->generation != self.lifecycle.generation ||
      !self.ranks.held->try_push({&word, rank, where})) [[unlikely]] {
    list_hold_slow(word, rank, where);
  }
}

template <class Holds>
OBJMON_COLD void strike_hold_slow(const lock_word& word) noexcept {
  context& self = current_context();
  if (self.ranks.held->find(word) != nullptr && Holds::extra_levels(self, word) == 0) {
    self.ranks.held->remove(word);
  }
}

/// Before a release, by a context that has a list. The hold stays until its last level goes.
template <class Holds>
OBJMON_INLINE void strike_hold(const lock_word& word) noexcept {
  context& self = current_context();
  if (self.ranks.held->is_innermost(word) && Holds::is_plainly_last_level(self, word)) [[likely]] {
    self.ranks.held->pop();
  } else {
    strike_hold_slow<Holds>(word);
  }
}

/// A wait ends by taking the monitor again, under every other lock that the caller holds.
OBJMON_OUT_OF_LINE inline void check_wait_rank(const lock_word& word, int rank) noexcept {
  held_ranks& held = own_ranks();
  const ranked_hold* listed = held.find(word);
  const ranked_hold waited = listed != nullptr ? *listed : ranked_hold{&word, rank, {}};
  if (listed != nullptr) {
    held.remove(word);
  }
  const ranked_hold lowest = lowest_hold_against(rank);
  list_hold(word, rank, waited.where);
  if (rank >= lowest.rank) {
    report_order("waiting on", waited, " taken at ", lowest);
  }
}

/// Whether the caller is a mutator that must not reach a safepoint.
[[nodiscard]] OBJMON_INLINE bool must_not_stop() noexcept {
  context& self = current_context();
  return self.runtime.unchecked_holds.count() != 0 && self.runtime.hooks != nullptr &&
         forbids_safepoint(self);
}

OBJMON_COLD inline void report_forbidden_check(const char* action, const lock_word& word,
                                               std::source_location where) noexcept {
  order_report line{failure_cause::forbidden_safepoint};
  line.text(action).text(" with a check");
  line.location(" at ", where);
  line.text(" under a safepoint_check::never monitor or a no_safepoint_scope");
  line.deliver(word);
}

}  // namespace objmon::detail
