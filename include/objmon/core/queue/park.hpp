// The one place where a thread goes to sleep.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/core/deadline.hpp>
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

/// Sleeps until `is_woken()`, the deadline, or the platform's clock reaches `cap`.
template <class IsWoken>
void park(wait_node& me, deadline& limit, nanoseconds cap, IsWoken is_woken) noexcept {
  std::uint32_t signal = wake_signal::spinning;
  me.signal.compare_exchange_strong(signal, wake_signal::parked, arch::relaxed, arch::relaxed);
  while (!is_woken() && !limit.expired()) {
    sleep_until(me.self, earlier(cap, limit.next_check()));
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
