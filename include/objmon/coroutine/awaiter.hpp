// What `lock_async` returns.
#pragma once

#include <coroutine>
#include <type_traits>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/coroutine/hold.hpp>
#include <objmon/coroutine/waiter.hpp>

namespace objmon::detail {

struct no_scheduler {};

template <class Hold, class Scheduler>
class [[nodiscard]] lock_awaiter : private async_waiter {
  using mutex_type = typename Hold::mutex_type;

 public:
  lock_awaiter(mutex_type& mutex, Scheduler scheduler) noexcept
      : mutex_{mutex}, scheduler_(static_cast<Scheduler&&>(scheduler)) {}

  /// A promise's `await_transform` may move it, before it is awaited.
  lock_awaiter(lock_awaiter&& other) noexcept
      : lock_awaiter{other.mutex_, static_cast<Scheduler&&>(other.scheduler_)} {}

  OBJMON_INLINE ~lock_awaiter() {
    if (progress != stage::idle) [[unlikely]] {
      abandon();
    }
  }

  [[nodiscard]] OBJMON_INLINE bool await_ready() noexcept { return mutex_.word_.try_lock(); }

  [[nodiscard]] bool await_suspend(std::coroutine_handle<> suspended) noexcept {
    if (progress != stage::idle) [[unlikely]] {
      report_fatal({failure_cause::runtime_misuse, &mutex_,
                    "two coroutines await the result of one lock_async"});
    }
    progress = stage::listed;
    frame = suspended.address();
    if constexpr (std::is_same_v<Scheduler, no_scheduler>) {
      schedule = nullptr;
    } else {
      schedule = &call_scheduler;
    }
    return mutex_.word_.try_enqueue(*this);
  }

  [[nodiscard]] OBJMON_INLINE Hold await_resume() noexcept {
    async_waiter* const line = next;
    next = nullptr;
    progress = stage::idle;
    return Hold{&mutex_, line};
  }

 private:
  static void call_scheduler(async_waiter& waiter) noexcept {
    // The frame may be resumed and freed while the scheduler is still running.
    Scheduler scheduler(static_cast<Scheduler&&>(static_cast<lock_awaiter&>(waiter).scheduler_));
    scheduler(waiter.coroutine());
  }

  /// The coroutine is being destroyed while it is suspended here.
  OBJMON_COLD void abandon() noexcept {
    if (progress == stage::listed) {
      report_fatal({failure_cause::runtime_misuse, &mutex_,
                    "a coroutine is destroyed while it waits for an async mutex"});
    }
    mutex_.word_.unlock(next);
  }

  mutex_type& mutex_;
  OBJMON_NO_UNIQUE_ADDRESS Scheduler scheduler_;
};

}  // namespace objmon::detail
