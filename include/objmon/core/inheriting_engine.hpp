// The engine of queue::priority_inherit: the word is a mutex of the kernel's.
//
// Only the kernel can read that word, so each hold is listed, with its depth, in the holder's depth
// table. Nothing here spins, and no bucket lock is taken.
#pragma once

#include <cstdint>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/block.hpp>
#include <objmon/core/context.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/guest_list.hpp>
#include <objmon/core/holds.hpp>
#include <objmon/core/inspect.hpp>
#include <objmon/core/lifecycle.hpp>
#include <objmon/core/lock.hpp>
#include <objmon/core/locked_guests.hpp>
#include <objmon/core/notify.hpp>
#include <objmon/core/report.hpp>
#include <objmon/core/wait.hpp>

namespace objmon::detail {

struct listed_holds {
  [[nodiscard]] static bool holds(context& self, const lock_word& word) noexcept {
    return depth(self, word) != 0;
  }

  [[nodiscard]] static std::uint32_t extra_levels(context& self, const lock_word& word) noexcept {
    const std::uint32_t levels = depth(self, word);
    return levels != 0 ? levels - 1 : 0;
  }

  static void set_extra_levels(context& self, lock_word& word, std::uint32_t levels) noexcept {
    set_depth(self, word, levels + 1);
  }

  static std::uint32_t flatten(context& self, lock_word& word) noexcept {
    const std::uint32_t levels = extra_levels(self, word);
    set_depth(self, word, 1);
    return levels;
  }

  [[nodiscard]] static bool is_plainly_last_level(context& self, const lock_word& word) noexcept {
    return depth(self, word) == 1;
  }

  [[nodiscard]] static std::uint32_t depth(context& self, const lock_word& word) noexcept {
    const std::uint32_t listed = self.spilled_levels.levels_of(inheriting_key(word));
    // A monitor that is zeroed while it is held leaves its entry behind.
    return listed != 0 && is_kernel_holder(self.kernel, word.load().bits()) ? listed : 0;
  }

  static void add(context& self, lock_word& word) noexcept {
    set_depth(self, word, 1);
    self.thin_holds.count_lock();
  }

  static void remove(context& self, lock_word& word) noexcept {
    set_depth(self, word, 0);
    self.thin_holds.count_unlock();
  }

  static void set_depth(context& self, lock_word& word, std::uint32_t levels) noexcept {
    if (!self.spilled_levels.set(inheriting_key(word), levels)) [[unlikely]] {
      report_fatal(failure_cause::out_of_memory, &word);
    }
  }
};

/// One try at the kernel's mutex, which blocks until `at` at the latest.
inline kernel_verdict take_from_kernel(context& self, lock_word& word, nanoseconds at) noexcept {
  const kernel_verdict verdict = self.kernel.lock_until(word.for_kernel(), at);
  if (verdict == kernel_verdict::exhausted) [[unlikely]] {
    report_fatal(failure_cause::out_of_memory, &word);
  }
  return verdict;
}

/// A thread that is blocked in the kernel for the monitor, or is waiting on it. Its list of holds
/// does not change while it is a guest, so that diagnostics can read it.
class blocked_guest {
 public:
  blocked_guest(context& self, monitor_ref monitor) noexcept
      : me_{self, monitor.word}, gate_{self, monitor.mode} {}

  /// False if the deadline passes first.
  [[nodiscard]] bool enter(deadline& limit) noexcept {
    me_.may_give_up = !limit.is_never();
    locked_guests{&me_.word}.admit(me_, inflation_cause::contention);
    return take_and_leave(limit);
  }

 protected:
  bool take_and_leave(deadline& limit) noexcept {
    kernel_verdict verdict = kernel_verdict::busy;
    do {
      verdict = block(verdict, limit.next_check());
    } while (verdict != kernel_verdict::acquired && !limit.expired());
    locked_guests{&me_.word}.see_out(me_);
    if (verdict == kernel_verdict::acquired) {
      listed_holds::add(me_.self, me_.word);
    }
    return verdict == kernel_verdict::acquired;
  }

  guest me_;
  safepoint_gate gate_;

 private:
  kernel_verdict block(kernel_verdict before, nanoseconds at) noexcept {
    kernel_verdict verdict = before;
    gate_.enter();
    if (before == kernel_verdict::abandoned) {
      sleep_until(me_.self, at);
    } else if (was_lost_in_fork(me_.self.kernel, me_.word.for_kernel())) {
      verdict = kernel_verdict::abandoned;
    } else {
      note(tallied::park);
      verdict = take_from_kernel(me_.self, me_.word, at);
    }
    if (!gate_.try_exit()) {
      // The kernel knows nothing of safepoints, and may have handed the lock to a stopped thread.
      if (verdict == kernel_verdict::acquired) {
        me_.self.kernel.unlock(me_.word.for_kernel());
        verdict = kernel_verdict::busy;
      }
      gate_.await_exit();
      // One try while it counts as running, or back-to-back stops would starve it.
      if (verdict == kernel_verdict::busy) {
        verdict = take_from_kernel(me_.self, me_.word, 0);
      }
    }
    if (verdict == kernel_verdict::abandoned && before != verdict) {
      report(failure_cause::abandoned, &me_.word);
    }
    return verdict;
  }
};

/// Has the members of `waiting_thread`.
class waiting_guest : blocked_guest {
 public:
  waiting_guest(context& self, monitor_ref monitor, wait_request& request) noexcept
      : blocked_guest{self, monitor}, request_{request} {
    me_.ticket = platform::priority();
    me_.on_notify = request.on_notify;
  }

  [[nodiscard]] bool join_wait_set() noexcept {
    {
      const locked_guests guests{&me_.word};
      if (request_.condition != nullptr &&
          !try_bind(*request_.condition, inheriting_key(me_.word))) {
        return false;
      }
      listed_holds::remove(me_.self, me_.word);
      guests.admit(me_, inflation_cause::wait);
      insert_by_ticket(guests.wait_set(request_.condition), me_);
      me_.in_wait_set.set(1);
    }
    me_.self.kernel.unlock(me_.word.for_kernel());
    return true;
  }

  [[nodiscard]] bool await_and_reacquire() noexcept {
    gate_.enter();
    while (is_in_wait_set() && !is_raised(request_.interrupt) && !request_.limit.expired()) {
      sleep_until(me_.self, request_.limit.next_check());
    }
    const bool notified = !is_in_wait_set() || !try_leave_wait_set();
    me_.self.set_activity(activity::entering, &me_.word);
    gate_.await_exit();
    deadline no_limit = deadline::never();
    take_and_leave(no_limit);
    return notified;
  }

 private:
  [[nodiscard]] bool is_in_wait_set() const noexcept { return me_.in_wait_set.get() != 0; }

  /// The guard decides the race with a notification, which wins if it came first.
  [[nodiscard]] bool try_leave_wait_set() noexcept {
    const locked_guests guests{&me_.word};
    if (!is_in_wait_set()) {
      return false;
    }
    guests.wait_set(request_.condition).remove(me_);
    me_.in_wait_set.set(0);
    if (request_.condition != nullptr) {
      unbind_if_idle(*request_.condition);
    }
    return true;
  }

  wait_request& request_;
};

/// engine.hpp says what each member does. There is no inline path: the kernel's is one call away.
struct inheriting_engine {
  using ledger = listed_holds;

  static constexpr bool deflates = true;

  template <bool Recursive>
  static constexpr bool try_lock_fast(lock_word& /*word*/) noexcept {
    return false;
  }

  static attempt try_lock_slow(lock_word& word, bool recursive, insistence need) noexcept {
    context& self = attached_context();
    if (self.fiber.is_fiber()) [[unlikely]] {
      report_fatal(
          {failure_cause::runtime_misuse, &word,
           "a fiber locks a queue::priority_inherit monitor, which only a thread can own"});
    }
    if (ledger::holds(self, word)) {
      return reenter<ledger>(self, word, recursive, need);
    }
    if (take_from_kernel(self, word, 0) != kernel_verdict::acquired) {
      return attempt::contended;
    }
    ledger::add(self, word);
    return attempt::acquired;
  }

  OBJMON_COLD static bool lock_contended(monitor_ref monitor, deadline limit) noexcept {
    if (limit.expired()) {
      return false;
    }
    context& self = current_context();
    const scoped_activity blocked{self, activity::entering, monitor.word};
    return blocked_guest{self, monitor}.enter(limit);
  }

  template <auto Answer>
  static constexpr bool try_unlock_fast(lock_word& /*word*/) noexcept {
    return false;
  }

  static bool try_unlock_slow(lock_word& word) noexcept {
    context& self = current_context();
    const std::uint32_t levels = ledger::depth(self, word);
    if (levels == 1) {
      ledger::remove(self, word);
      self.kernel.unlock(word.for_kernel());
    } else if (levels != 0) {
      ledger::set_depth(self, word, levels - 1);
    }
    return levels != 0;
  }

  static wait_status wait(monitor_ref monitor, wait_request& request) noexcept {
    return detail::wait<ledger, waiting_guest>(monitor, request);
  }

  [[nodiscard]] static bool may_have_waiters(const lock_word& word) noexcept {
    return guest_list_for(&word).size.get() != 0;
  }

  OBJMON_OUT_OF_LINE static std::uint32_t notify(const lock_word& word, notify_kind kind) noexcept {
    const locked_guests guests{&word};
    return guests.notify(guests.wait_set(nullptr), kind);
  }

  [[nodiscard]] static const context* holder(const lock_word& /*word*/) noexcept { return nullptr; }

  [[nodiscard]] static lock_state state(const lock_word& word) noexcept {
    return word.load().bits() != 0 ? lock_state::thin : lock_state::unlocked;
  }

  [[nodiscard]] static inflation_cause inflated_by(const lock_word& word) noexcept {
    const locked_guests guests{&word};
    return guests.first() != nullptr ? guests.first()->cause : inflation_cause::none;
  }

  [[nodiscard]] static queue_lengths queued(const lock_word& word) noexcept {
    queue_lengths lengths;
    const locked_guests guests{&word};
    for (guest* each = guests.first(); each != nullptr; each = guests.after(*each)) {
      ++(each->in_wait_set.get() != 0 ? lengths.waiters : lengths.entrants);
    }
    return lengths;
  }

  [[nodiscard]] static bool in_use(const lock_word& word) noexcept {
    return state(word) != lock_state::unlocked || inflated_by(word) != inflation_cause::none;
  }
};

}  // namespace objmon::detail
