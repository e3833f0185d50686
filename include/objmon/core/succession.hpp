// Keeps the entry queue attended: who is woken next, and whose unlock must do the waking.
//
// A wake-up never carries ownership. The successor takes the lock as anyone would, so an entrant
// that times out or stops for a safepoint has nothing to hand back.
#pragma once

#include <cstdint>
#include <initializer_list>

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
  inflated.charged = &holder;
  holder.slot_for(inflated.word).wake_requests.fetch_add(1, arch::relaxed);
}

inline void discharge(record& inflated) noexcept {
  if (inflated.charged != nullptr) {
    inflated.charged->slot_for(inflated.word).wake_requests.fetch_sub(1, arch::relaxed);
    inflated.charged = nullptr;
    inflated.confirmer = nullptr;
  }
}

/// False while a safepoint or a suspension holds it. A thread that has been resumed may run until
/// its next poll, even if the next stop has been requested.
[[nodiscard]] inline bool may_run(const visitor& entrant) noexcept {
  const auto& runtime = entrant.self.runtime;
  return !platform::limits.runtimes || !entrant.may_stop ||
         runtime.stop_requests.load(arch::relaxed) == 0 ||
         runtime.state.load(arch::relaxed) == run_state::running;
}

inline void end_sleepers_posts(locked_record& inflated, visitor& entrant) noexcept {
  inflated.set_untimed(entrant, false);
  if (inflated->deputy == &entrant) {
    inflated->deputy = nullptr;
  }
}

inline void make_successor(locked_record& inflated, visitor& next) noexcept {
  discharge(*inflated);
  inflated->successor = &next;
  if (next.discipline.has_lease) {
    end_sleepers_posts(inflated, next);
    const nanoseconds now = platform::now();
    next.mark_active(now);
    const auto time = static_cast<std::uint32_t>(now);
    inflated->turn = inflated->last_election != 0 ? time - inflated->last_election : 0;
    inflated->last_election = time;
  }
  note(tallied::election);
  inflated.call(next, visitor::elected);
}

/// Null unless the successor needs a deputy. The last in line can keep the post for longest.
[[nodiscard]] inline visitor* choose_deputy(const record& inflated) noexcept {
  if (inflated.successor == nullptr || !inflated.successor->discipline.has_lease ||
      inflated.deputy != nullptr) {
    return nullptr;
  }
  for (const waiter_list* line : {&inflated.entrants.entries, &inflated.entrants.arrivals}) {
    waiter* last = line->back();
    if (waiter* other = last == inflated.successor ? line->before(*last) : last) {
      return static_cast<visitor*>(other);
    }
  }
  return nullptr;
}

inline void appoint_deputy(locked_record& inflated) noexcept {
  if (visitor* chosen = choose_deputy(*inflated)) {
    inflated->deputy = chosen;
    if (!chosen->wakes_soon && !chosen->is_untimed && !chosen->is_roused()) {
      inflated.call(*chosen, visitor::alerted);
    }
  }
}

/// Wakes the next entrant unless one is awake. Right at any time, and never touches the monitor's
/// word.
inline void elect(locked_record& inflated) noexcept {
  if (!inflated.exists()) {
    return;
  }
  if (inflated->successor != nullptr) {
    discharge(*inflated);
  } else if (inflated->claimant != nullptr && may_run(*inflated->claimant)) {
    make_successor(inflated, *inflated->claimant);
  } else if (!inflated->entrants.empty()) {
    waiter& next = discipline_of(*inflated).pick(inflated->entrants);
    make_successor(inflated, static_cast<visitor&>(next));
  }
  appoint_deputy(inflated);
  inflated.nudge_untimed();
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
    return;
  }
  const bool needs_waking = !inflated->untimed.empty() || choose_deputy(*inflated) != nullptr;
  if (is_unattended(*inflated) || (inflated->charged == nullptr && needs_waking)) {
    charge(*inflated, *holder);
  }
}

/// For a thread that the queue policy has just put in the entry queue.
inline void note_arrival(record& inflated, visitor& entrant) noexcept {
  entrant.where = visitor::place::entry_queue;
  entrant.arrival = inflated.arrivals++;
}

/// The same, for one that had stood aside. It moves up past its equals that arrived after it.
inline void restore_place(record& inflated, visitor& entrant) noexcept {
  entrant.where = visitor::place::entry_queue;
  if (!inflated.entrants.arrivals.empty()) {
    return;  // The order between two lists is the policy's secret.
  }
  waiter_list& line = inflated.entrants.entries;
  waiter* ahead = line.before(entrant);
  while (ahead != nullptr && ahead->ticket == entrant.ticket &&
         entrant.arrived_before(static_cast<visitor&>(*ahead))) {
    ahead = line.before(*ahead);
  }
  line.remove(entrant);
  line.insert_after_or_in_front(ahead, entrant);
}

/// Takes an entrant out of the queue, if it is there, and ends its turn as the successor.
inline void stand_aside(locked_record& inflated, visitor& entrant) noexcept {
  if (entrant.where == visitor::place::entry_queue) {
    inflated->entrants.remove(entrant);
    entrant.where = visitor::place::aside;
  }
  end_sleepers_posts(inflated, entrant);
  if (inflated->successor == &entrant) {
    inflated->successor = nullptr;
  }
}

inline void drop_claim(record& inflated, const visitor& entrant) noexcept {
  if (inflated.claimant == &entrant) {
    inflated.claimant = nullptr;
  }
}

/// Stands an entrant aside, passing on whatever duty it had. It stays a visitor.
inline void withdraw(locked_record& inflated, visitor& entrant, bool has_lock) noexcept {
  stand_aside(inflated, entrant);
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
