// Moves waiters from a wait set to the entry queue. They wake only when the lock can be had.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/context.hpp>
#include <objmon/core/holds.hpp>
#include <objmon/core/locked_guests.hpp>
#include <objmon/core/locked_record.hpp>
#include <objmon/core/record.hpp>
#include <objmon/core/succession.hpp>
#include <objmon/core/waiter.hpp>
#include <objmon/core/word.hpp>

namespace objmon::detail {

/// `holder` is the caller if it holds the monitor, or else null. Returns how many it moved.
inline std::uint32_t notify_waiters(locked_record& inflated, waiter_list& waiters, notify_kind kind,
                                    context* holder) noexcept {
  std::uint32_t moved = 0;
  do {
    ++moved;
    auto& oldest = static_cast<visitor&>(*waiters.front());
    waiters.remove(oldest);
    // Readying a fiber is about as cheap as signalling a spinner.
    oldest.awake =
        oldest.signal.load(arch::relaxed) == visitor::watching || oldest.self.semaphore.is_routed();
    if (oldest.discipline.notified(inflated->entrants, oldest, kind) == notify_outcome::queued) {
      note_arrival(*inflated, oldest);
      const bool can_wait_its_turn = kind == notify_kind::one && oldest.wakes_soon;
      inflated.set_untimed(oldest, oldest.discipline.wakes_ahead && !can_wait_its_turn);
    } else {
      oldest.where = visitor::place::aside;
      inflated.call(oldest, visitor::dismissed);
    }
  } while (kind == notify_kind::all && !waiters.empty());
  attend(inflated, holder);
  return moved;
}

/// For the monitor's holder.
OBJMON_OUT_OF_LINE inline std::uint32_t notify_monitor(context& self, const lock_word& word,
                                                       notify_kind kind) noexcept {
  locked_record inflated{&word};
  const bool has_waiters = inflated.exists() && !inflated->wait_set.empty();
  return has_waiters ? notify_waiters(inflated, inflated->wait_set, kind, &self) : 0;
}

/// The monitor that the condition's waiters use, or null if there are none.
[[nodiscard]] inline const lock_word* bound_monitor(const condition_queue& condition) noexcept {
  // Acquire: partner of the release in unbind_if_idle, since the caller may now free the condition.
  return condition.monitor.load(arch::acquire);
}

/// In the child of a fork, a condition may still list waiters that stayed with the parent.
[[nodiscard]] inline bool predates_fork(const condition_queue& condition) noexcept {
  return condition.forks.get() != process().forks;
}

/// Frees a condition for use with another monitor once its last waiter has gone.
inline void unbind_if_idle(condition_queue& condition) noexcept {
  if (condition.waiters.empty()) {
    // Release: partner of the acquires in bound_monitor and try_bind.
    condition.monitor.store(nullptr, arch::release);
  }
}

/// Under the monitor's bucket lock. False if the condition's waiters use another monitor.
[[nodiscard]] inline bool try_bind(condition_queue& condition, lock_word* key) noexcept {
  if (predates_fork(condition)) {
    condition.waiters = {};
    condition.monitor.store(nullptr, arch::relaxed);
    condition.forks.set(process().forks);
  }
  lock_word* bound = nullptr;
  // Acquire: partner of the release in unbind_if_idle, which may be under another bucket lock.
  condition.monitor.compare_exchange_strong(bound, key, arch::acquire, arch::relaxed);
  return bound == nullptr || bound == key;
}

/// Under the lock that `key` selects: whether the condition's waiters are still that monitor's.
[[nodiscard]] inline bool is_bound(const condition_queue& condition,
                                   const lock_word* key) noexcept {
  return !predates_fork(condition) && condition.monitor.load(arch::relaxed) == key;
}

struct notification {
  std::uint32_t moved = 0;
  notify_reporter on_notify = nullptr;
};

inline notification notify_visitors(condition_queue& condition, const lock_word* word,
                                    notify_kind kind) noexcept {
  notification sent;
  if (locked_record inflated{word}; is_bound(condition, word)) {
    context& self = current_context();
    context* holder = holds(self, *word) ? &self : nullptr;
    sent.on_notify = static_cast<visitor*>(condition.waiters.front())->on_notify;
    sent.moved = notify_waiters(inflated, condition.waiters, kind, holder);
    unbind_if_idle(condition);
  }
  return sent;
}

inline notification notify_guests(condition_queue& condition, const lock_word* key,
                                  notify_kind kind) noexcept {
  notification sent;
  if (const locked_guests guests{word_of_key(key)}; is_bound(condition, key)) {
    sent.on_notify = static_cast<guest*>(condition.waiters.front())->on_notify;
    sent.moved = guests.notify(condition.waiters, kind);
    unbind_if_idle(condition);
  }
  return sent;
}

/// For any thread. No waiter can return, and so destroy the condition, until this is done with it.
OBJMON_OUT_OF_LINE inline void notify_condition(condition_queue& condition,
                                                notify_kind kind) noexcept {
  const lock_word* key = nullptr;
  notification sent;
  while (sent.moved == 0 && (key = bound_monitor(condition)) != nullptr &&
         !predates_fork(condition)) {
    sent = is_inheriting_key(key) ? notify_guests(condition, key, kind)
                                  : notify_visitors(condition, key, kind);
  }
  if (platform::limits.observable && sent.on_notify != nullptr) {
    sent.on_notify(word_of_key(key), kind, sent.moved);
  }
}

}  // namespace objmon::detail
