// POSIX's absolute timeouts.
#pragma once

#include <chrono>
#include <ctime>

#include <objmon/core/deadline.hpp>

namespace objmon::run {

class time_limit {
 public:
  /// For ever.
  time_limit() = default;
  /// So is a null time, as in glibc's rwlocks.
  time_limit(clockid_t clock, const timespec* when) noexcept : clock_{clock}, when_{when} {}

  [[nodiscard]] bool is_never() const noexcept { return when_ == nullptr; }
  [[nodiscard]] clockid_t clock() const noexcept { return clock_; }
  [[nodiscard]] const timespec* when() const noexcept { return when_; }

  [[nodiscard]] bool has_valid_clock() const noexcept {
    return clock_ == CLOCK_REALTIME || clock_ == CLOCK_MONOTONIC;
  }

  [[nodiscard]] bool is_valid() const noexcept {
    return is_never() || (has_valid_clock() && when_->tv_nsec >= 0 && when_->tv_nsec < second);
  }

  /// Zero once the time has come.
  [[nodiscard]] nanoseconds left() const noexcept {
    const nanoseconds gap = is_never() ? forever : since_epoch() - ports::system_calls::now(clock_);
    return gap > 0 ? gap : 0;
  }

  /// Calls `use` with the same limit as a deadline.
  template <class Use>
  auto as_deadline(Use use) const {
    const posix_clock<CLOCK_REALTIME>::time_point real{length{since_epoch()}};
    const posix_clock<CLOCK_MONOTONIC>::time_point steady{length{since_epoch()}};
    if (since_epoch() == forever) {
      return use(detail::deadline::never());
    }
    return use(clock_ == CLOCK_REALTIME ? detail::deadline::at(real)
                                        : detail::deadline::at(steady));
  }

 private:
  using length = std::chrono::nanoseconds;

  template <clockid_t Clock>
  struct posix_clock {
    using time_point = std::chrono::time_point<posix_clock, length>;

    static constexpr bool is_steady = Clock == CLOCK_MONOTONIC;

    static time_point now() noexcept { return time_point{length{ports::system_calls::now(Clock)}}; }
  };

  [[nodiscard]] nanoseconds since_epoch() const noexcept {
    if (is_never() || when_->tv_sec >= forever / second) {
      return forever;
    }
    return when_->tv_sec < 0 ? 0 : when_->tv_sec * second + when_->tv_nsec;
  }

  clockid_t clock_ = CLOCK_MONOTONIC;
  const timespec* when_ = nullptr;
};

}  // namespace objmon::run
