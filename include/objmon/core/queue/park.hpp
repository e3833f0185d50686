// The one place where a thread goes to sleep.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/process/bucket.hpp>
#include <objmon/core/queue/wait_node.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

/// A blocked thread's checks come ever further apart, up to this.
inline constexpr nanoseconds longest_sleep = 60 * second;

/// May return early.
inline void sleep_until(context& self, nanoseconds at) noexcept {
  count_event(slow_event::park);
  self.parker.park_until(at);
}

/// A thread's place in its bucket's group. Once the group has had a wake-up, the thread's next
/// sleep is outside it, so it is woken for another's sake at most once.
class group_membership {
 public:
  /// Under the bucket lock, which orders the ticket before any `wake` for this thread.
  void join(bucket& home) noexcept {
    group_ = &home.sleepers;
    ticket_ = group_->ticket();
  }

  [[nodiscard]] bool is_current() const noexcept {
    return has_sleep_groups && group_ != nullptr && group_->ticket() == ticket_;
  }

  /// May return early.
  void sleep_until(wait_node& me, nanoseconds at) const noexcept {
    if (me.try_change_signal(wake_signal::parked, wake_signal::in_group)) {
      count_event(slow_event::park);
      me.self.parker.park_in(*group_, ticket_, me.group_bit(), at);
      me.try_change_signal(wake_signal::in_group, wake_signal::parked);
    }
  }

 private:
  port_group* group_ = nullptr;
  std::uint32_t ticket_ = 0;
};

/// Sleeps until `is_woken()`, the deadline, or the platform's clock reaches `cap`. Nothing but the
/// node's signal wakes a member of a group.
template <class IsWoken>
void park(wait_node& me, deadline& limit, nanoseconds cap, IsWoken is_woken,
          const group_membership& group = {}) noexcept {
  me.try_change_signal(wake_signal::spinning, wake_signal::parked);
  while (!is_woken() && !limit.expired()) {
    // The deadline's clock may have slept for a lock, and so used up the port's one wake-up.
    if (interruptible_port<platform> && is_woken()) {
      return;
    }
    const nanoseconds at = earlier(cap, limit.next_check());
    if (group.is_current()) {
      group.sleep_until(me, at);
    } else {
      sleep_until(me.self, at);
    }
    if (cap < forever && !is_woken() && platform::now() >= cap) {
      return;
    }
  }
}

/// Shows what the thread is blocked on, for a scope.
class scoped_activity {
 public:
  scoped_activity(context& self, activity now, const lock_word& word) noexcept
      : self_{self}, outer_{self.current_activity()}, outer_monitor_{self.pending_monitor.get()} {
    self_.set_activity(now, &word);
  }
  scoped_activity(const scoped_activity&) = delete;
  scoped_activity& operator=(const scoped_activity&) = delete;
  ~scoped_activity() { self_.set_activity(outer_, outer_monitor_); }

 private:
  context& self_;
  activity outer_;
  const lock_word* outer_monitor_;
};

}  // namespace objmon::detail
