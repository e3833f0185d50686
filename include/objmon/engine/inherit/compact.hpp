// The engine of queue::priority_inherit on a port that has a waiter roll, and so makes no records.
#pragma once

#include <cstdint>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/queue/awaiter.hpp>
#include <objmon/core/queue/inspect.hpp>
#include <objmon/core/queue/park.hpp>
#include <objmon/core/queue/wait.hpp>
#include <objmon/core/queue/waiter_roll.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/thread/interrupt.hpp>
#include <objmon/engine/inherit/blocked.hpp>
#include <objmon/engine/inherit/engine.hpp>
#include <objmon/engine/inherit/holds.hpp>
#include <objmon/util/scoped_hold.hpp>

namespace objmon::detail {

/// Blocks in the port until `at` at the latest. False if the caller has not got the monitor.
template <class Port>
OBJMON_INLINE bool try_take_until(context& self, lock_word& word, nanoseconds at) noexcept {
  const kernel_verdict verdict = take_from_kernel(self, word, at);
  if (verdict == kernel_verdict::abandoned) [[unlikely]] {
    report(failure_cause::abandoned, &word);
    self.parker.semaphore.wait_until(at);
  }
  if (verdict == kernel_verdict::acquired) {
    kernel_holds::add(self, word);
  }
  return verdict == kernel_verdict::acquired;
}

/// core/queue/wait.hpp has the contract.
template <class Port>
class roll_waiter {
 public:
  OBJMON_INLINE roll_waiter(context& self, const monitor_ref& monitor,
                            wait_request& request) noexcept
      : me_{{}, self, monitor.word, &monitor.word, request.awaits, Port::priority()},
        request_{request} {}

  [[nodiscard]] OBJMON_INLINE bool join_wait_set() noexcept {
    if (request_.condition != nullptr) {
      me_.wait_set = request_.condition;
      if (request_.condition->home() != nullptr) {
        return false;  // Its waiters use a monitor that has records.
      }
    }
    if (!locked_roll<Port>{}.try_add(me_)) {
      return false;
    }
    kernel_holds::remove(me_.self, me_.word);
    me_.self.inheritance.kernel.unlock(me_.word.for_kernel());
    return true;
  }

  [[nodiscard]] OBJMON_INLINE bool await_and_reacquire() noexcept {
    // The deadline's clock may sleep for a lock, and use up a wake-up. So the last look follows it.
    while (is_on_roll() && !request_.limit.expired() && is_on_roll() &&
           !is_raised(request_.interrupt)) {
      me_.self.parker.semaphore.wait_until(request_.limit.next_check());
    }
    bool notified = true;
    if (is_on_roll()) {
      const locked_roll<Port> roll;
      if (is_on_roll()) {
        roll.strike_off(me_);
        notified = false;
      }
    }
    // The port's critical section also lets a notifier on another core finish with the entry.
    while (!try_take_until<Port>(me_.self, me_.word, forever)) {
    }
    return notified;
  }

 private:
  [[nodiscard]] OBJMON_INLINE bool is_on_roll() const noexcept {
    return me_.is_struck_off.get() == 0;
  }

  roll_entry me_;
  wait_request& request_;
};

/// Takes the place of a bucket in the questions that a monitor asks of its records, below.
template <class Port>
struct roll_home {
  const lock_word& word;

  [[nodiscard]] static constexpr bool may_have_record(const lock_word* /*word*/) noexcept {
    return true;
  }

  /// For any other question. That bucket is always empty.
  // NOLINTNEXTLINE(google-explicit-constructor)
  operator bucket&() const noexcept { return inheriting_bucket_for(&word); }
};

template <class Port>
std::uint32_t notify_monitor(roll_home<Port> /*home*/, const lock_word& word,
                             notify_kind kind) noexcept {
  return notify_on_roll<Port>(&word, kind);
}

template <class Port>
[[nodiscard]] queue_lengths count_nodes(roll_home<Port> /*home*/, const lock_word& word) noexcept {
  queue_lengths lengths;
  const locked_roll<Port> roll;
  for (roll_entry* each = roll.front(); each != nullptr; each = roll.after(*each)) {
    lengths.waiters += &each->word == &word ? 1U : 0U;
  }
  const scoped_hold hold{process().contexts.lock};
  process().contexts.for_each([&](const context& each) {
    if (each.current_activity() == activity::entering && each.pending_monitor.get() == &word) {
      ++lengths.entrants;
    }
  });
  return lengths;
}

template <class Port>
[[nodiscard]] inflation_cause cause_of_inflation(roll_home<Port> home,
                                                 const lock_word& word) noexcept {
  const queue_lengths lengths = count_nodes(home, word);
  if (lengths.waiters != 0) {
    return inflation_cause::wait;
  }
  return lengths.entrants != 0 ? inflation_cause::contention : inflation_cause::none;
}

template <class Port>
[[nodiscard]] bool has_record(roll_home<Port> home, const lock_word& word) noexcept {
  return cause_of_inflation(home, word) != inflation_cause::none;
}

/// For the monitor's holder, so no awaiter can return meanwhile.
template <class Port>
OBJMON_OUT_OF_LINE void wake_an_awaiter(roll_home<Port> /*home*/, const lock_word& word) noexcept {
  awaiter* first = nullptr;
  {
    const locked_roll<Port> roll;
    awaiter** last = &first;
    for (roll_entry* each = roll.front(); each != nullptr; each = roll.after(*each)) {
      if (each->awaits != nullptr && &each->word == &word) {
        *last = each->awaits;
        last = &each->awaits->next_to_test;
      }
    }
    *last = nullptr;
  }
  while (first != nullptr && !first->try_wake(*first)) {
    first = first->next_to_test;
  }
}

template <class Port>
struct compact_engine : inheriting_engine {
  OBJMON_INLINE static bool lock_contended(monitor_ref monitor, deadline limit) noexcept {
    return block(monitor.word, limit);
  }

  OBJMON_INLINE static wait_status wait(monitor_ref monitor, wait_request& request) noexcept {
    return detail::wait<tracker, roll_waiter<Port>>(monitor, request);
  }

  [[nodiscard]] static roll_home<Port> home(const lock_word& word) noexcept { return {word}; }

 private:
  OBJMON_COLD static bool block(lock_word& word, deadline& limit) noexcept {
    context& self = current_context();
    const scoped_activity blocked{self, activity::entering, word};
    while (!limit.expired()) {
      if (try_take_until<Port>(self, word, limit.next_check())) {
        return true;
      }
    }
    return false;
  }
};

}  // namespace objmon::detail
