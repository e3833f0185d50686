// Keeps the entry queue attended: who is woken next, and whose unlock must do the waking.
//
// A wake-up never carries ownership. The successor takes the lock as anyone would, so an entrant
// that times out or stops for a safepoint has nothing to hand back.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/context.hpp>
#include <objmon/core/fence.hpp>
#include <objmon/core/locked_record.hpp>
#include <objmon/core/record.hpp>
#include <objmon/core/word.hpp>

namespace objmon::detail {

[[nodiscard]] inline const queue_discipline& discipline_of(const record& inflated) noexcept {
  return inflated.visitors.front()->discipline;
}

[[nodiscard]] inline bool is_unattended(const record& inflated) noexcept {
  return !inflated.entrants.empty() && inflated.successor == nullptr && inflated.charged == nullptr;
}

[[nodiscard]] inline bool is_reserved(const record& inflated) noexcept {
  return inflated.claimant != nullptr ||
         (!inflated.entrants.empty() && discipline_of(inflated).strict);
}

/// Makes the word's reserved bit agree with the record.
inline void publish_reservation(record& inflated) noexcept {
  const bool reserved = is_reserved(inflated);
  inflated.word->amend([reserved](word_value seen) { return seen.with_reserved(reserved); });
}

/// Asks the holder's unlock to elect a successor. Unless the holder is the caller, it may miss the
/// request, and the caller has to find out whether it did.
inline void charge(record& inflated, context& holder) noexcept {
  inflated.charged = &holder.slot_for(inflated.word);
  inflated.charged->wake_requests.fetch_add(1, arch::relaxed);
}

inline void discharge(record& inflated) noexcept {
  if (inflated.charged != nullptr) {
    inflated.charged->wake_requests.fetch_sub(1, arch::relaxed);
    inflated.charged = nullptr;
  }
}

/// Wakes the next entrant unless one is awake. Right at any time, and never touches the monitor's
/// word.
inline void elect(locked_record& inflated) noexcept {
  if (!inflated.exists() || inflated->entrants.empty() || inflated->successor != nullptr) {
    return;
  }
  discharge(*inflated);
  visitor* next = inflated->claimant;
  if (next == nullptr) {
    next = &static_cast<visitor&>(discipline_of(*inflated).pick(inflated->entrants));
  }
  inflated->successor = next;
  note(tallied::election);
  inflated.call(*next, visitor::elected);
}

inline void elect(const lock_word* word) noexcept {
  locked_record inflated{word};
  elect(inflated);
}

/// After a change to the entry queue. `holder` is the caller if it holds the monitor, or else null.
inline void attend(locked_record& inflated, context* holder) noexcept {
  publish_reservation(*inflated);
  if (holder == nullptr) {
    elect(inflated);
  } else if (is_unattended(*inflated)) {
    charge(*inflated, *holder);
  }
}

/// Wakes the entrants in rotation, each in its place. False if the next is awake already.
/// Nothing depends on it: the successor and the wake request stay as they are.
inline bool nudge_next(locked_record& inflated) noexcept {
  const waiter_list& line = inflated->entrants.entries;
  waiter*& next = inflated->last_nudged;
  next = next != nullptr ? line.after(*next) : nullptr;
  next = next != nullptr ? next : line.front();
  if (next != nullptr && next == inflated->successor) {
    next = line.after(*next);
  }
  auto* entrant = static_cast<visitor*>(next);
  if (entrant == nullptr || entrant->is_roused()) {
    return false;
  }
  inflated.call(*entrant, visitor::nudged);
  return true;
}

/// For a visitor that has just been woken. A lock that lies idle is waiting for wake-ups, so this
/// starts a few more: a crowd then wakes as a tree, and not as a chain.
inline void wake_ahead(const lock_word& word) noexcept {
  constexpr int branches = 4;
  for (int woken = 0; woken < branches; ++woken) {
    if (const word_value seen = word.load(); !seen.is(tag::free) || seen.reserved()) {
      return;
    }
    if (locked_record inflated{&word}; !nudge_next(inflated)) {
      return;
    }
  }
}

/// Takes an entrant out of the queue, passing on whatever duty it had. It stays a visitor.
inline void withdraw(locked_record& inflated, visitor& entrant, bool has_lock) noexcept {
  if (inflated->last_nudged == &entrant) {
    inflated->last_nudged = inflated->entrants.entries.before(entrant);
  }
  inflated->entrants.remove(entrant);
  entrant.where = visitor::place::aside;
  if (inflated->successor == &entrant) {
    inflated->successor = nullptr;
  }
  if (inflated->claimant == &entrant) {
    inflated->claimant = nullptr;
  }
  discharge(*inflated);
  attend(inflated, has_lock ? &entrant.self : nullptr);
}

/// The slow end of every release. The monitor may already be freed.
OBJMON_OUT_OF_LINE inline void answer_wake_request(slot& own, const lock_word* word) noexcept {
  if (own.wake_requests.load(arch::relaxed) >= slot::must_fence) {
    renounce_bias(current_context());
    arch::full_fence();  // Partner of the full fence in fence_all_threads.
    if (own.wake_requests.load(arch::relaxed) == slot::must_fence) {
      return;
    }
  }
  elect(word);
}

/// Follows every store that makes a monitor available. Strict queues rely on the reserved bit.
template <class Algorithm, auto Answer = answer_wake_request>
OBJMON_INLINE void check_wake_requests(slot& own, const lock_word* word) noexcept {
  if constexpr (Algorithm::inflates && !Algorithm::strict) {
    // Partner of the heavy fences in entrant::confirm_charge and disable_bias.
    arch::compiler_fence();
    if (own.wake_requests.load(arch::relaxed) != 0) [[unlikely]] {
      Answer(own, word);
    }
  }
}

}  // namespace objmon::detail
