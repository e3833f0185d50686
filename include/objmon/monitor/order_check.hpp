// The run-time checks of lock order and of safepoint checks, for what types cannot see.
//
// Only files with OBJMON_CHECK_RANKS list a hold, but every file's unlock strikes it off, and a
// lock's own word says whether an acquisition is a re-entry. So a listed lock is always held, and
// mixing the two kinds of file can hide a mistake but never invent one.
#pragma once

#include <cstddef>
#include <source_location>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/process/attach.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/thread/stale_holds.hpp>
#include <objmon/engine/tiered/holds.hpp>
#include <objmon/ranks/held_ranks.hpp>
#include <objmon/ranks/worlds.hpp>
#include <objmon/tables/caller_label.hpp>
#include <objmon/tables/name_table.hpp>
#include <objmon/util/message.hpp>

namespace objmon::detail {

/// Builds a failure's text and delivers it.
class order_report : public message<platform::limits.observable ? 1023 : 511> {
 public:
  explicit order_report(failure_cause cause) noexcept : cause_{cause} {
    text(describe(cause)).text(": ");
    if constexpr (platform::limits.observable) {
      text(caller_label().c_str()).text(" is ");
    }
  }

  void rank_of(const ranked_hold& hold) noexcept {
    text(" rank ").number(static_cast<std::intptr_t>(hold.rank));
    if constexpr (platform::limits.observable) {
      add_name(*this, name_of_monitor(hold.word).c_str());
    }
  }

  /// Adds nothing for an unknown location, and only the end of a long path.
  void location(const char* lead, std::source_location where) noexcept {
    constexpr std::size_t longest_path = 150;
    if (where.line() != 0) {
      const std::size_t length = __builtin_strlen(where.file_name());
      const std::size_t cut = length > longest_path ? length - longest_path : 0;
      text(lead).text(cut != 0 ? "..." : "").text(where.file_name() + cut);
      text(":").number(static_cast<std::intptr_t>(where.line()));
    }
  }

  void deliver(const lock_word& word) const noexcept {
    if (!own_ranks().reporting) {
      own_ranks().reporting = true;
      report({cause_, &word, c_str()});
      own_ranks().reporting = false;
    }
  }

 private:
  failure_cause cause_;
};

/// A lock that the caller is about to block on.
struct ranked_request : ranked_hold {
  bool is_by_address = false;

  [[nodiscard]] bool may_follow(const ranked_hold& held) const noexcept {
    return is_by_address ? is_below(held) : rank < held.rank;
  }
};

OBJMON_COLD inline void report_order(const char* action, const ranked_request& wanted,
                                     const char* before_location,
                                     const ranked_hold& held) noexcept {
  order_report line{failure_cause::rank_violation};
  line.text(action);
  line.rank_of(wanted);
  line.location(before_location, wanted.where);
  line.text(" while holding");
  line.rank_of(held);
  line.text(" (").address(held.word);
  line.text(wanted.is_by_address && wanted.rank == held.rank ? ", a higher address)" : ")");
  line.location(" taken at ", held.where);
  line.deliver(*wanted.word);
}

/// The lowest hold of the list. If that forbids the request, it is not a stale one.
[[nodiscard]] inline ranked_hold lowest_hold_against(held_ranks& held,
                                                     const ranked_request& wanted) noexcept {
  while (!wanted.may_follow(held.lowest()) &&
         is_stale_hold(current_context(), held.lowest().word)) {
    held.remove(*held.lowest().word);
  }
  return held.lowest();
}

template <class Holds>
OBJMON_COLD void check_rank_slow(const lock_word& word, int rank, bool is_by_address,
                                 std::source_location where) noexcept {
  if (Holds::holds(current_context(), word)) {
    return;
  }
  const ranked_request wanted{{&word, rank, where}, is_by_address};
  if (const ranked_hold lowest = lowest_hold_against(own_ranks(), wanted);
      !wanted.may_follow(lowest)) {
    report_order("locking", wanted, " at ", lowest);
  }
}

/// Before an acquisition that may block.
template <class Holds>
OBJMON_INLINE void check_rank(const lock_word& word, int rank, bool is_by_address,
                              std::source_location where) noexcept {
  const held_ranks* held = current_context().ranks.held;
  if (held != nullptr && !held->is_plainly_below_all(rank)) [[unlikely]] {
    check_rank_slow<Holds>(word, rank, is_by_address, where);
  }
}

OBJMON_COLD inline void list_hold_slow(const lock_word& word, int rank,
                                       std::source_location where) noexcept {
  held_ranks& held = own_ranks();
  if (held_ranks* earlier = list_with(current_context(), word)) {
    if (earlier->find(word)->rank == rank) {
      return;
    }
    earlier->remove(word);  // An earlier lock at this address was never unlocked.
  }
  if (!held.add({&word, rank, where})) {
    report_fatal(failure_cause::out_of_memory, &word);
  }
}

/// After an acquisition.
OBJMON_INLINE void list_hold(const lock_word& word, int rank, std::source_location where) noexcept {
  const context& self = current_context();
  held_ranks* held = self.ranks.held;
  if (held == nullptr || held->generation != self.lifecycle.generation || held->has_neighbours ||
      !held->try_push({&word, rank, where})) [[unlikely]] {
    list_hold_slow(word, rank, where);
  }
}

template <class Holds>
OBJMON_COLD void strike_hold_slow(const lock_word& word) noexcept {
  context& self = current_context();
  if (held_ranks* held = list_with(self, word);
      held != nullptr && Holds::extra_levels(self, word) == 0) {
    held->remove(word);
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

/// A wait ends by taking the monitor again, under every other lock that the caller holds in the
/// monitor's world.
OBJMON_OUT_OF_LINE inline void check_wait_rank(const lock_word& word, int rank,
                                               bool is_by_address) noexcept {
  ranked_request waited{{&word, rank, {}}, is_by_address};
  held_ranks* held = &own_ranks();
  if (held_ranks* listing = list_with(current_context(), word)) {
    held = listing;
    waited.where = held->find(word)->where;
    held->remove(word);
  }
  const ranked_hold lowest = lowest_hold_against(*held, waited);
  if (!held->add(waited)) {
    report_fatal(failure_cause::out_of_memory, &word);
  }
  if (!waited.may_follow(lowest)) {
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
