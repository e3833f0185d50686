// Turns any std::chrono duration or time point into a limit that never expires early.
#pragma once

#include <cstdint>
#include <type_traits>

#include <objmon/arch/compiler.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/platform/time.hpp>

namespace objmon {

/// Any `std::chrono::duration`.
template <class D>
concept duration_like = requires(const D& length) {
  D::period::num;
  static_cast<double>(length.count());
};

/// Any `std::chrono::time_point`.
template <class T>
concept time_point_like = requires(const T& when) {
  T::clock::now();
  { when.time_since_epoch() } -> duration_like;
};

namespace detail {

template <duration_like D>
constexpr double approximate_nanoseconds(const D& length) noexcept {
  constexpr double per_tick =
      1e9 * static_cast<double>(D::period::num) / static_cast<double>(D::period::den);
  return static_cast<double>(length.count()) * per_tick;
}

/// Rounds up, past any error of the floating-point product. Negative lengths and NaN give zero.
constexpr nanoseconds saturate(double length) noexcept {
  if (!(length > 0)) {
    return 0;
  }
  if (length >= static_cast<double>(forever)) {
    return forever;
  }
  return static_cast<nanoseconds>(length * (1 + 1e-15)) + 1;
}

/// Whole numbers of nanoseconds need no floating point, which a small processor has to emulate.
template <duration_like D>
constexpr nanoseconds length_of(const D& length) noexcept {
  using count = decltype(length.count());
  if constexpr (std::is_integral_v<count> && sizeof(count) <= sizeof(nanoseconds) &&
                second % D::period::den == 0 && D::period::num <= second) {
    constexpr nanoseconds per_tick = second / D::period::den * D::period::num;
    if (length.count() <= 0) {
      return 0;
    }
    const bool fits = static_cast<std::uint64_t>(length.count()) < forever / per_tick;
    return fits ? static_cast<nanoseconds>(length.count()) * per_tick : forever;
  } else {
    return saturate(approximate_nanoseconds(length));
  }
}

template <time_point_like T>
nanoseconds time_left(const T& when) noexcept {
  const auto now = T::clock::now();
  const double gap = approximate_nanoseconds(when.time_since_epoch()) -
                     approximate_nanoseconds(now.time_since_epoch());
  // Exact arithmetic overflows on distant times, and floating point blurs near ones.
  constexpr double distant = 1e9;
  if (gap > distant || gap < -distant) {
    return saturate(gap);
  }
  return now < when ? saturate(approximate_nanoseconds(when - now)) : 0;
}

/// A reason to give up before the time.
struct early_exit {
  bool (*test)(const void*) noexcept = nullptr;
  const void* subject = nullptr;

  [[nodiscard]] bool applies() const noexcept { return test != nullptr && test(subject); }
};

struct no_early_exit {
  [[nodiscard]] static bool applies() noexcept { return false; }
};

class deadline {
  /// Only readers have a use for one, so a port without them is spared the room.
  using exit_type =
      std::conditional_t<platform::limits.reader_seats != 0, early_exit, no_early_exit>;

 public:
  OBJMON_INLINE static deadline never() noexcept { return deadline{forever}; }
  OBJMON_INLINE static deadline immediate() noexcept { return deadline{0}; }

  template <duration_like D>
  static deadline after(const D& length) noexcept {
    return deadline{later(platform::now(), length_of(length))};
  }

  /// Starts at the first `expired`, whose time must be fresh. That lets a waiter put off reading
  /// the clock until it has released the lock.
  template <duration_like D>
  static deadline after_first_check(const D& length) noexcept {
    const nanoseconds whole = length_of(length);
    deadline limit{whole < forever ? 0 : forever};
    limit.unstarted_length_ = whole;
    return limit;
  }

  /// `when` must outlive the deadline, because only its own clock can say that it has come.
  template <time_point_like T>
  static deadline at(const T& when) noexcept {
    deadline limit{0};
    limit.time_point_ = &when;
    limit.time_left_ = [](const void* time_point) noexcept {
      const nanoseconds left = time_left(*static_cast<const T*>(time_point));
      // A clock that can be set may jump past the deadline during a sleep.
      return T::clock::is_steady ? left : earlier(left, second);
    };
    return limit;
  }

  /// The same, but it also counts as expired whenever `reason` applies. Whoever makes that so has
  /// to unpark the thread.
  template <class Reason>
  [[nodiscard]] deadline unless(Reason reason) const noexcept {
    deadline limit = *this;
    limit.exit_ = reason;
    return limit;
  }

  [[nodiscard]] bool is_never() const noexcept { return next_check_ >= forever; }

  /// When, on the platform's clock, to ask `expired` again.
  [[nodiscard]] nanoseconds next_check() const noexcept { return next_check_; }

  [[nodiscard]] bool expired() noexcept {
    return is_never() ? exit_.applies() : expired(platform::now());
  }

  [[nodiscard]] bool expired(nanoseconds now) noexcept {
    if (now < next_check_) {
      return exit_.applies();
    }
    const nanoseconds left = time_left_ != nullptr ? time_left_(time_point_) : unstarted_length_;
    unstarted_length_ = 0;
    if (left > 0) {
      next_check_ = later(now, left);
    }
    return left <= 0 || exit_.applies();
  }

 private:
  /// Not `constexpr`, or g++ would build one through a call to memset.
  OBJMON_INLINE explicit deadline(nanoseconds at) noexcept : next_check_{at} {}

  static nanoseconds later(nanoseconds now, nanoseconds length) noexcept {
    const nanoseconds margin = length > 0 ? platform::limits.clock_step : 0;
    return earlier(now + margin + earlier(length, forever), forever);
  }

  nanoseconds next_check_;
  nanoseconds unstarted_length_ = 0;
  const void* time_point_ = nullptr;
  nanoseconds (*time_left_)(const void*) noexcept = nullptr;
  OBJMON_NO_UNIQUE_ADDRESS exit_type exit_{};
};

}  // namespace detail
}  // namespace objmon
