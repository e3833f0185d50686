// Conditional critical sections: waiting for a predicate, with no notification.
#pragma once

#include <cstdint>

#include <objmon/core/deadline.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/queue/awaiter.hpp>
#include <objmon/core/queue/followed.hpp>
#include <objmon/core/queue/wait.hpp>
#include <objmon/core/queue/wait_set.hpp>
#include <objmon/monitor/access.hpp>
#include <objmon/monitor/annotations.hpp>
#include <objmon/monitor/wait_forms.hpp>

namespace objmon::detail {

/// Whether another thread's predicate may have come to hold without that thread being chosen.
enum class section : std::uint8_t { unchanged, changed };

/// One call of `await` or the like, by the monitor's holder.
template <class Monitor, wait_predicate Ready>
class conditional_wait : awaiter, wait_forms<conditional_wait<Monitor, Ready>> {
  static_assert(Monitor::policies::inflates,
                "objmon: inflate::never has no queue, so no thread can await a predicate on it");

 public:
  conditional_wait(Monitor& monitor, Ready& ready, safepoint_mode mode,
                   section progress = section::changed) noexcept
      : awaiter{&test_and_wake},
        monitor_{&monitor},
        ready_{ready},
        mode_{mode},
        progress_{progress} {}

  void await() { this->wait(test()); }
  bool await_for(const duration_like auto& length) { return this->wait_for(length, test()); }
  bool await_until(const time_point_like auto& when) { return this->wait_until(when, test()); }

 private:
  friend wait_forms<conditional_wait>;

  auto test() noexcept {
    return [this] { return static_cast<bool>(ready_()); };
  }

  [[nodiscard]] bool may_wait() const noexcept {
    if (!monitor_->held_by_caller()) {
      report(failure_cause::wait_by_non_owner, monitor_.get());
      return false;
    }
    return monitor_access::prepare_wait(*monitor_, mode_);
  }

  wait_status wait_once(wait_request& request) noexcept {
    request.condition = &queue_;
    request.awaits = this;
    request.tests_awaiters = progress_ == section::changed;
    progress_ = section::changed;  // If it is chosen in vain, it has to choose the next.
    return monitor_access::wait_once(*monitor_, request, mode_);
  }

  /// An exception is for the thread that waits, which tests the predicate again.
  bool is_ready_or_throws() noexcept {
#ifdef __cpp_exceptions
    try {
      return static_cast<bool>(ready_());
    } catch (...) {
      return true;
    }
#else
    return static_cast<bool>(ready_());
#endif
  }

  static bool test_and_wake(awaiter& erased) noexcept {
    auto& self = static_cast<conditional_wait&>(erased);
    return self.is_ready_or_throws() && notify_condition(self.queue_, notify_kind::one) != 0;
  }

  followed<Monitor> monitor_;
  Ready& ready_;
  safepoint_mode mode_;
  section progress_;
  condition_queue queue_;
};

template <class Self>
class shared_forms;

/// `Self` is the monitor.
template <class Self>
class OBJMON_TSA(capability("mutex")) await_forms : public wait_forms<Self> {
 public:
  /// Releases the monitor until the predicate holds, and returns with it held and the predicate
  /// true. The caller must hold it, and not just in shared mode. Nobody has to notify: each thread
  /// that ends a section tests the predicates, and wakes the first thread whose own holds.
  ///
  /// So the predicate also runs on other threads, always with the monitor held. It may read only
  /// what the monitor guards or what never changes. It must not wait, block for long, or depend on
  /// which thread runs it. If it throws on another thread, the exception is dropped and this thread
  /// tests it again. If it throws here, the exception leaves `await` with the monitor held.
  template <wait_predicate Ready>
  void await(Ready ready) {
    awaiting(ready, section::changed).await();
  }

  /// Like `await`, for at most that long. Returns the predicate's last value.
  template <duration_like Duration, wait_predicate Ready>
  bool await_for(const Duration& length, Ready ready) {
    return awaiting(ready, section::changed).await_for(length);
  }

  /// Like `await`, until that time at the latest. Returns the predicate's last value.
  template <time_point_like TimePoint, wait_predicate Ready>
  bool await_until(const TimePoint& when, Ready ready) {
    return awaiting(ready, section::changed).await_until(when);
  }

  /// `lock` and then `await`. If the predicate throws, the monitor is unlocked again.
  template <wait_predicate Ready>
  void lock_when(Ready ready) OBJMON_TSA(acquire_capability()) {
    entry hold{self()};
    hold.awaiting(ready).await();
    hold.keep();
  }

  /// `lock` and then `await_for`. It returns with the monitor held, whatever the result.
  template <duration_like Duration, wait_predicate Ready>
  bool lock_when_for(const Duration& length, Ready ready) OBJMON_TSA(acquire_capability()) {
    entry hold{self()};
    const bool is_ready = hold.awaiting(ready).await_for(length);
    hold.keep();
    return is_ready;
  }

  /// `lock` and then `await_until`. It returns with the monitor held, whatever the result.
  template <time_point_like TimePoint, wait_predicate Ready>
  bool lock_when_until(const TimePoint& when, Ready ready) OBJMON_TSA(acquire_capability()) {
    entry hold{self()};
    const bool is_ready = hold.awaiting(ready).await_until(when);
    hold.keep();
    return is_ready;
  }

 private:
  friend Self;
  friend shared_forms<Self>;
  await_forms() = default;

  /// Locks, and unlocks again unless it is told to keep the monitor.
  class entry {
   public:
    explicit entry(Self& monitor) noexcept
        : progress_{monitor.held_by_caller() ? section::changed : section::unchanged},
          monitor_{&monitor} {
      monitor.lock();
    }
    entry(const entry&) = delete;
    entry& operator=(const entry&) = delete;
    ~entry() {
      if (!is_kept_) {
        monitor_->unlock();
      }
    }

    template <class Ready>
    auto awaiting(Ready& ready) const noexcept {
      return monitor_->awaiting(ready, progress_);
    }

    void keep() noexcept { is_kept_ = true; }

   private:
    section progress_;
    followed<Self> monitor_;
    bool is_kept_ = false;
  };

  Self& self() noexcept { return static_cast<Self&>(*this); }

  template <class Ready>
  conditional_wait<Self, Ready> awaiting(Ready& ready, section progress) noexcept {
    return {self(), ready, monitor_access::plain_mode<Self>, progress};
  }
};

}  // namespace objmon::detail
