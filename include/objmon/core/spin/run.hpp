// Chooses how a blocked thread stays awake: by its spin policy, or by yielding to other fibers.
#pragma once

#include <objmon/arch/compiler.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/lazy_time.hpp>
#include <objmon/core/queue/wait_node.hpp>
#include <objmon/core/spin/loop.hpp>
#include <objmon/core/spin/policy.hpp>
#include <objmon/core/spin/state.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/word.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

/// The scheduler's hooks say for how long. Inline because, after a switch of stacks, the processor
/// mispredicts every return.
template <class Poll>
OBJMON_INLINE spin_outcome yield_to_fibers(context& self, scheduler_hooks& hooks, spin_phase phase,
                                           deadline& limit, Poll& poll) noexcept {
  poll_result result = poll(lazy_time{}, false);
  if (result == poll_result::not_yet && hooks.start_yielding(hooks, phase < spin_phase::queued)) {
    // Starts a relative deadline before the siblings take their time. One that has passed still
    // yields once, or a fiber that polls would never let them run.
    (void)limit.expired();
    do {
      self.parker.offer_thread();
      result = poll(lazy_time{}, false);
    } while (hooks.keep_yielding(hooks, result == poll_result::done) &&
             result == poll_result::not_yet && !limit.expired());
    count_event(result == poll_result::done ? slow_event::spin_won : slow_event::spin_lost);
  }
  if (result == poll_result::not_yet) {
    return spin_outcome::exhausted;
  }
  return result == poll_result::done ? spin_outcome::succeeded : spin_outcome::cut_short;
}

/// Alternates the policy's steps with polls.
template <spin_policy Spin, class Poll>
OBJMON_INLINE spin_outcome run_spin(context& self, const lock_word& word,
                                    const spin_request& request, deadline& limit,
                                    Poll poll) noexcept {
  if (never_spins<Spin> && platform::limits.spin_memories == 0) {
    return spin_outcome::exhausted;
  }
  if (!never_spins<Spin> && self.parker.has_siblings()) {
    return yield_to_fibers(self, *self.parker.scheduler(), request.phase, limit, poll);
  }
  return spin_by_policy<Spin>(self, word, request, limit, poll);
}

struct local_spin_result {
  bool was_woken = false;
  lazy_time ended;
};

/// Spins on the node's own cache line until `is_woken()`.
template <spin_policy Spin, class IsWoken>
OBJMON_INLINE local_spin_result local_spin(wait_node& me, spin_phase phase, std::uint32_t crowd,
                                           deadline& limit, IsWoken is_woken) noexcept {
  lazy_time start;
  lazy_time latest;
  const auto poll = [&](lazy_time now, bool /*asks*/) {
    latest = now;
    return is_woken() ? poll_result::done : poll_result::not_yet;
  };
  const spin_request request{phase, start, crowd, me.awaits != nullptr};
  const spin_outcome outcome = run_spin<Spin>(me.self, *me.address(), request, limit, poll);
  return {outcome == spin_outcome::succeeded, latest};
}

/// For a waiter that has woken, so that its next wait can tell how long it slept.
template <spin_policy Spin>
void remember_waking(context& self, const lock_word& word) noexcept {
  if constexpr (!never_spins<Spin> && platform::limits.spin_memories != 0) {
    auto&& history = self.histories.at(word);
    if (!self.parker.has_siblings() && history.monitor == &word) {
      const nanoseconds now = platform::now();
      history.last_wait_was_long = now - history.last_contended > millisecond;
      history.last_contended = now;
    }
  }
}

[[nodiscard]] inline bool expects_brief_wait(context& self, const lock_word& word) noexcept {
  const contention_history& history = self.histories.at(word);
  return history.monitor == &word && !history.last_wait_was_long;
}

inline void remember_broadcast(context& self, const lock_word& word, bool was_broadcast) noexcept {
  if (auto&& history = self.histories.at(word); history.monitor == &word) {
    history.last_wait_was_broadcast = was_broadcast;
  }
}

/// Whether the thread's last wait on the monitor was ended by `notify_all`.
[[nodiscard]] inline bool expects_broadcast(context& self, const lock_word& word) noexcept {
  const contention_history& history = self.histories.at(word);
  return history.monitor == &word && history.last_wait_was_broadcast;
}

}  // namespace objmon::detail
