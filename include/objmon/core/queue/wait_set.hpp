// Wait sets, which are a monitor's own or a condition's: joining, leaving and notifying.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/process/bucket.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/core/queue/locked_record.hpp>
#include <objmon/core/queue/record.hpp>
#include <objmon/core/queue/wait_node.hpp>
#include <objmon/core/queue/waiter_roll.hpp>
#include <objmon/core/waiter.hpp>
#include <objmon/core/word.hpp>
#include <objmon/util/published.hpp>

namespace objmon::detail {

/// The wait set of a condition. Its waiters all use one monitor, whose bucket's lock guards it.
class condition_queue {
 public:
  /// That bucket, or null if there are no waiters.
  [[nodiscard]] bucket* home() const noexcept {
    // Acquire: partner of the release in unbind_if_empty, since the caller may now free this.
    return home_.load(arch::acquire);
  }

  /// In the child of a fork, a condition may still list waiters that stayed with the parent.
  [[nodiscard]] bool predates_fork() const noexcept { return forks_.get() != process().forks; }

  /// Under the lock of that bucket.
  [[nodiscard]] bool is_guarded_by(const bucket& locked) const noexcept {
    return home_.load(arch::relaxed) == &locked;
  }

  /// Under the lock of the monitor's bucket. False if the waiters use another monitor.
  [[nodiscard]] bool try_bind(bucket& locked, const lock_word& word) noexcept {
    if (predates_fork()) {
      waiters = {};
      home_.store(nullptr, arch::relaxed);
      forks_.set(process().forks);
    }
    bucket* bound = nullptr;
    // Acquire: partner of the release in unbind_if_empty, which may be under another bucket's lock.
    home_.compare_exchange_strong(bound, &locked, arch::acquire, arch::relaxed);
    return bound == nullptr || (bound == &locked && oldest().word == &word);
  }

  /// Its waiters' monitor has moved. Needs the locks of both buckets, which order all the rest.
  void rebind(bucket& locked) noexcept { home_.store(&locked, arch::relaxed); }

  /// Frees it for use with another monitor once its last waiter has gone.
  void unbind_if_empty() noexcept {
    if (waiters.empty()) {
      // Release: partner of the acquires in `home` and `try_bind`.
      home_.store(nullptr, arch::release);
    }
  }

  [[nodiscard]] const wait_node& oldest() const noexcept {
    return static_cast<const wait_node&>(*waiters.front());
  }

  waiter_list waiters;

 private:
  arch::atomic<bucket*> home_{};
  published<std::uint32_t> forks_;  ///< The process's count of forks when it was bound.
};

/// A null condition stands for the monitor's own wait set, here and below.
[[nodiscard]] inline waiter_list& wait_set_of(record& inflated,
                                              condition_queue* condition) noexcept {
  return condition != nullptr ? condition->waiters : inflated.wait_set;
}

/// False if the condition's waiters use another monitor.
[[nodiscard]] inline bool try_join_wait_set(locked_record& inflated, wait_node& thread,
                                            condition_queue* condition) noexcept {
  if (condition != nullptr &&
      (is_on_roll(condition) || !condition->try_bind(inflated.home(), *thread.word))) {
    return false;
  }
  inflated.attach(thread, inflation_cause::wait);
  waiter_list& waiters = wait_set_of(*inflated, condition);
  if (thread.discipline.inherits) {
    insert_by_ticket(waiters, thread);
  } else {
    waiters.push_back(thread);
  }
  thread.where = wait_node::place::wait_set;
  thread.ties.tie_condition(condition);
  return true;
}

/// For a waiter that has timed out or been interrupted. False if a notification came first.
[[nodiscard]] inline bool try_leave_wait_set(record& inflated, wait_node& thread,
                                             condition_queue* condition) noexcept {
  if (thread.where != wait_node::place::wait_set) {
    return false;
  }
  wait_set_of(inflated, condition).remove(thread);
  thread.where = wait_node::place::unqueued;
  if (condition != nullptr) {
    condition->unbind_if_empty();
  }
  return true;
}

/// For a wait set that is not empty. Returns how many waiters it chose.
inline std::uint32_t notify_waiters(locked_record& inflated, waiter_list& waiters,
                                    notify_kind kind) noexcept {
  const queue_discipline& discipline = static_cast<wait_node*>(waiters.front())->discipline;
  std::uint32_t chosen = 0;
  do {
    ++chosen;
    auto& oldest = static_cast<wait_node&>(*waiters.front());
    waiters.remove(oldest);
    oldest.was_broadcast = kind == notify_kind::all;
    // Readying a fiber is about as cheap as signalling a spinner.
    oldest.awake =
        oldest.signal_now() == wake_signal::spinning || oldest.self.parker.scheduler() != nullptr;
    if (!oldest.is_reader &&
        discipline.notified(*inflated, oldest, kind) == notify_outcome::queued) {
      number_arrival(*inflated, oldest);
      const bool can_wait_its_turn = kind == notify_kind::one && oldest.wakes_soon;
      if (discipline.wakes_ahead && !can_wait_its_turn) {
        add_untimed(*inflated, oldest);
      }
    } else {
      oldest.where = wait_node::place::unqueued;
      inflated.wake(oldest, wake_signal::notified);
    }
  } while (kind == notify_kind::all && !waiters.empty());
  discipline.after_notify(inflated);
  return chosen;
}

OBJMON_OUT_OF_LINE inline std::uint32_t notify_monitor(bucket& home, const lock_word& word,
                                                       notify_kind kind) noexcept {
  locked_record inflated{home, &word};
  const bool has_waiters = inflated.exists() && !inflated->wait_set.empty();
  return has_waiters ? notify_waiters(inflated, inflated->wait_set, kind) : 0;
}

/// For any thread. No waiter can return, and so destroy the condition, until this is done with it.
/// Returns how many it chose.
OBJMON_OUT_OF_LINE inline std::uint32_t notify_condition(condition_queue& condition,
                                                         notify_kind kind) noexcept {
  if constexpr (has_waiter_roll) {
    if (condition.home() == nullptr) {
      return notify_on_roll(&condition, kind);
    }
  }
  const lock_word* word = nullptr;
  notify_reporter on_notify = nullptr;
  std::uint32_t chosen = 0;
  while (chosen == 0) {
    bucket* home = condition.home();
    if (home == nullptr || condition.predates_fork()) {
      return 0;
    }
    if (locked_record inflated{*home}; condition.is_guarded_by(*home)) {
      word = condition.oldest().word;
      on_notify = condition.oldest().on_notify;
      inflated.find(word);
      chosen = notify_waiters(inflated, condition.waiters, kind);
      condition.unbind_if_empty();
    }
  }
  if (on_notify != nullptr && platform::limits.observable) {
    on_notify(word, kind, chosen);
  }
  return chosen;
}

}  // namespace objmon::detail
