// The one place where a thread goes to sleep, and its bracket for safepoints.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/core/context.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/record.hpp>
#include <objmon/core/report.hpp>
#include <objmon/core/stale_holds.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

/// A blocked thread's checks come ever further apart, up to this.
inline constexpr nanoseconds longest_sleep = 60 * second;

/// May return early. A post to the context's semaphore ends it.
inline void sleep_until(context& self, nanoseconds at) noexcept {
  note(tallied::park);
  // Release: partner of the read-modify-write in `is_asleep`.
  self.asleep.exchange(1, arch::release);
  self.semaphore.wait_until(at);
  // Acquire: partner of the same.
  self.asleep.exchange(0, arch::acquire);
}

/// If true, the caller sees all that the sleeper did, and the sleeper will see all that the caller
/// has done: as good as a heavy fence, and far cheaper.
[[nodiscard]] inline bool is_asleep(context& other) noexcept {
  // Acquire and release: partners of the exchanges in `sleep_until`.
  return other.asleep.fetch_add(0, arch::acq_rel) == 1;
}

/// Sleeps until `roused()`, the deadline, or the platform's clock reaches `cap`.
template <class Roused>
void sleep_as(visitor& me, deadline& limit, nanoseconds cap, Roused roused) noexcept {
  std::uint32_t signal = visitor::watching;
  me.signal.compare_exchange_strong(signal, visitor::sleeping, arch::relaxed, arch::relaxed);
  while (!roused() && !limit.expired()) {
    sleep_until(me.self, earlier(cap, limit.next_check()));
    if (cap < forever && !roused() && platform::now() >= cap) {
      return;
    }
  }
}

/// Whether a blocked thread counts as stopped at a safepoint.
enum class safepoint_mode : std::uint8_t { checked, unchecked };

/// Brackets a stretch in which the thread takes no lock and its monitor is pinned by a record.
class safepoint_gate {
 public:
  safepoint_gate(context& self, safepoint_mode mode) noexcept
      : self_{self}, hooks_{mode == safepoint_mode::checked ? self.mutator_hooks() : nullptr} {
    if (can_stop() && forbids_safepoint(self)) [[unlikely]] {
      hooks_ = nullptr;
      report(failure_cause::forbidden_safepoint, self.pending_monitor.get());
    }
  }

  [[nodiscard]] bool can_stop() const noexcept {
    return platform::limits.runtimes && hooks_ != nullptr;
  }

  void enter() const noexcept {
    if (can_stop()) {
      hooks_->enter_blocked(self_);
    }
  }

  /// After false, the thread must give up its place in any queue and call `await_exit`.
  [[nodiscard]] bool try_exit() const noexcept { return !can_stop() || hooks_->try_resume(self_); }

  /// A poll, for a thread that is running. False means the same as it does from `try_exit`.
  [[nodiscard]] bool try_pass() const noexcept {
    enter();
    return try_exit();
  }

  void await_exit() const noexcept {
    if (can_stop()) {
      hooks_->await_resume(self_);
    }
  }

 private:
  context& self_;
  const safepoint_hooks* hooks_;
};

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
