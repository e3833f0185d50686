// Who is woken next, and whose unlock must do the waking.
//
// A wake-up never carries ownership. The successor takes the lock as anyone would, so an entrant
// that times out or stops for a safepoint has nothing to hand back.
#pragma once

#include <cstdint>
#include <initializer_list>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/process/attach.hpp>
#include <objmon/core/process/fence.hpp>
#include <objmon/core/queue/locked_record.hpp>
#include <objmon/core/queue/record.hpp>
#include <objmon/core/queue/wait_node.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/word.hpp>
#include <objmon/engine/policy_calls.hpp>
#include <objmon/engine/tiered/holds.hpp>

namespace objmon::detail {

[[nodiscard]] inline const queue_discipline& discipline_of(const record& inflated) noexcept {
  return inflated.nodes.front()->discipline;
}

[[nodiscard]] inline bool needs_successor(const record& inflated) noexcept {
  return !inflated.entrants.empty() && inflated.successor == nullptr && inflated.waker == nullptr;
}

[[nodiscard]] inline bool is_reserved(const record& inflated) noexcept {
  return inflated.starving != nullptr ||
         (!inflated.entrants.empty() && discipline_of(inflated).strict);
}

[[nodiscard]] inline bool is_reserved(const lock_word& word) noexcept {
  const bool has_bit = word.load().reserved();
  if (!has_bit || bucket_for(&word).awaiters.get() == 0) {
    return has_bit;
  }
  const locked_record inflated{&word};
  return inflated.exists() && is_reserved(*inflated);
}

/// Awaiters borrow the bit, since they too need every unlock to take its slow path.
[[nodiscard]] inline bool needs_reserved_bit(const record& inflated) noexcept {
  return is_reserved(inflated) || inflated.awaiters != 0;
}

/// Makes the word's reserved bit agree with the record.
inline void publish_reservation(record& inflated) noexcept {
  const bool reserved = needs_reserved_bit(inflated);
  inflated.word->amend([reserved](word_value seen) { return seen.with_reserved(reserved); });
}

/// Asks the holder's unlock to wake a successor. Unless the holder is the caller, it may miss the
/// request, and the caller has to find out whether it did.
inline void request_wake(record& inflated, context& holder) noexcept {
  inflated.waker = &holder;
  holder.slot_for(inflated.word).wake_requests.fetch_add(1, arch::relaxed);
}

inline void cancel_wake(record& inflated) noexcept {
  if (inflated.waker != nullptr) {
    inflated.waker->slot_for(inflated.word).wake_requests.fetch_sub(1, arch::relaxed);
    inflated.waker = nullptr;
    inflated.confirmer = nullptr;
  }
}

/// False while a safepoint or a suspension holds it.
[[nodiscard]] inline bool may_run(const wait_node& entrant) noexcept {
  return !entrant.may_stop || entrant.self.runtime.may_run();
}

/// For an entrant that will not sleep in the queue any longer.
inline void drop_sleeper_roles(record& inflated, wait_node& entrant) noexcept {
  remove_untimed(inflated, entrant);
  if (inflated.deputy == &entrant) {
    inflated.deputy = nullptr;
  }
}

inline void make_successor(locked_record& inflated, wait_node& next) noexcept {
  cancel_wake(*inflated);
  inflated->successor = &next;
  if (next.discipline.has_lease) {
    drop_sleeper_roles(*inflated, next);
    // An interrupt handler may not read the clock. The lease then counts as lapsed until the
    // successor runs, which can only cost it a turn.
    if (!is_outside_task<platform>()) {
      const nanoseconds now = platform::now();
      next.mark_active(now);
      inflated->pace.count(now);
    }
  }
  count_event(slow_event::successor_woken);
  inflated.wake(next, wake_signal::successor);
}

/// Null unless the successor needs a deputy. The last in line can keep that role for longest.
[[nodiscard]] inline wait_node* choose_deputy(const record& inflated) noexcept {
  if (inflated.successor == nullptr || !inflated.successor->discipline.has_lease ||
      inflated.deputy != nullptr) {
    return nullptr;
  }
  for (const waiter_list* line : {&inflated.entrants.entries, &inflated.entrants.arrivals}) {
    waiter* last = line->back();
    if (waiter* other = last == inflated.successor ? line->before(*last) : last) {
      return static_cast<wait_node*>(other);
    }
  }
  return nullptr;
}

inline void appoint_deputy(locked_record& inflated) noexcept {
  if (wait_node* chosen = choose_deputy(*inflated)) {
    inflated->deputy = chosen;
    if (!chosen->wakes_soon && !chosen->is_untimed && !chosen->is_woken()) {
      inflated.wake(*chosen, wake_signal::deputy);
    }
  }
}

inline void wake_first_untimed(locked_record& inflated) noexcept {
  auto& sleeper = static_cast<wait_node&>(*inflated->untimed.front());
  remove_untimed(*inflated, sleeper);
  inflated.wake(sleeper, wake_signal::woken_early);
}

/// Wakes the untimed sleepers one at a time, so that none is woken under the lock that it needs.
/// It stops after as many as were there at first, however many more are notified meanwhile.
OBJMON_OUT_OF_LINE inline void cascade(const lock_word* word) noexcept {
  for (std::uint16_t left = UINT16_MAX; left != 0; --left) {
    locked_record inflated{word};
    if (!inflated.exists() || inflated->untimed.empty()) {
      return;
    }
    left = left < inflated->node_count ? left : inflated->node_count;
    wake_first_untimed(inflated);
  }
}

/// Those in a group take one system call between them, so the first to run cannot preempt the
/// waker before it has woken the rest.
inline void wake_untimed(locked_record& inflated) noexcept {
  ring<untimed_sleeper>& untimed = inflated->untimed;
  while (has_sleep_groups && !untimed.empty() && untimed.front()->was_in_group) {
    auto& sleeper = static_cast<wait_node&>(*untimed.front());
    if (sleeper.signal_now() == wake_signal::in_group) {
      wake_first_untimed(inflated);
    } else {
      untimed.remove(sleeper);
      sleeper.was_in_group = false;
      untimed.push_back(sleeper);
    }
  }
  if (!untimed.empty()) {
    inflated.then(&cascade);
  }
}

/// Wakes the next entrant unless one is awake. It is right at any time, and never touches the
/// monitor's word.
inline void wake_successor(locked_record& inflated) noexcept {
  if (!inflated.exists()) {
    return;
  }
  if (inflated->successor != nullptr) {
    cancel_wake(*inflated);
  } else if (inflated->starving != nullptr && may_run(*inflated->starving)) {
    make_successor(inflated, *inflated->starving);
  } else if (!inflated->entrants.empty()) {
    waiter& next = discipline_of(*inflated).pick(*inflated);
    make_successor(inflated, static_cast<wait_node&>(next));
  }
  appoint_deputy(inflated);
  wake_untimed(inflated);
}

inline void wake_successor(const lock_word* word) noexcept {
  locked_record inflated{word};
  wake_successor(inflated);
}

/// After a change to the entry queue. `holder` is the caller if it holds the monitor, or else null.
inline void ensure_succession(locked_record& inflated, context* holder) noexcept {
  publish_reservation(*inflated);
  if (holder == nullptr) {
    wake_successor(inflated);
    return;
  }
  const bool needs_waking = !inflated->untimed.empty() || choose_deputy(*inflated) != nullptr;
  if (needs_successor(*inflated) || (inflated->waker == nullptr && needs_waking)) {
    request_wake(*inflated, *holder);
  }
}

/// A condition's notifier need not hold the monitor.
inline void after_notify(locked_record& inflated) noexcept {
  context& self = current_context();
  ensure_succession(inflated, holds(self, *inflated->word) ? &self : nullptr);
}

template <class Algorithm>
inline constexpr queue_discipline discipline_for{
    .notified = &call_notified<typename Algorithm::queue>,
    .pick = &call_pick<typename Algorithm::queue>,
    .after_notify = &after_notify,
    .strict = Algorithm::strict,
    .has_lease = Algorithm::has_lease,
    .wakes_ahead = Algorithm::wakes_ahead,
};

/// For a thread that the queue policy has put back in the entry queue after it stood aside. It
/// moves up past its equals that arrived after it.
inline void restore_place(record& inflated, wait_node& entrant) noexcept {
  entrant.where = wait_node::place::entry_queue;
  if (!inflated.entrants.arrivals.empty()) {
    return;  // Only the policy knows the order between its two lists.
  }
  waiter_list& line = inflated.entrants.entries;
  waiter* ahead = line.before(entrant);
  while (ahead != nullptr && ahead->ticket == entrant.ticket &&
         entrant.arrived_before(static_cast<wait_node&>(*ahead))) {
    ahead = line.before(*ahead);
  }
  line.remove(entrant);
  line.insert_after_or_in_front(ahead, entrant);
}

/// Takes an entrant out of the queue, if it is there, and ends its turn as the successor.
inline void stand_aside(record& inflated, wait_node& entrant) noexcept {
  if (entrant.where == wait_node::place::entry_queue) {
    inflated.entrants.remove(entrant);
    entrant.where = wait_node::place::unqueued;
  }
  drop_sleeper_roles(inflated, entrant);
  if (inflated.successor == &entrant) {
    inflated.successor = nullptr;
  }
}

inline void drop_reservation(record& inflated, const wait_node& entrant) noexcept {
  if (inflated.starving == &entrant) {
    inflated.starving = nullptr;
  }
}

/// Stands an entrant aside, and passes on whatever duty it had. Its node stays attached.
inline void withdraw(locked_record& inflated, wait_node& entrant, bool has_lock) noexcept {
  stand_aside(*inflated, entrant);
  cancel_wake(*inflated);
  ensure_succession(inflated, has_lock ? &entrant.self : nullptr);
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
  wake_successor(word);
}

/// Follows every store that makes a monitor available. Strict queues rely on the reserved bit.
template <class Algorithm, auto Answer = answer_wake_request>
OBJMON_INLINE void check_wake_requests(slot& own, const lock_word* word) noexcept {
  if constexpr (Algorithm::inflates && !Algorithm::strict) {
    // Partner of the heavy fences in sleeper::confirm_wake_request and disable_bias.
    arch::compiler_fence();
    if (own.wake_requests.load(arch::relaxed) != 0) [[unlikely]] {
      Answer(own, word);
    }
  }
}

}  // namespace objmon::detail
