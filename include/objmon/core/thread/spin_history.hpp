// What a context remembers of the monitors that it has contended for.
#pragma once

#include <cstdint>

#include <objmon/core/word.hpp>
#include <objmon/platform/time.hpp>
#include <objmon/util/fixed_array.hpp>

namespace objmon {

/// What a spin policy remembers about one thread's dealings with one monitor, from one spin to the
/// next. It goes back to zeros when the thread has contended for too many other monitors.
struct spin_memory {
  /// Eight words for the policy to use as it likes. They start at zero, and all phases share them.
  detail::fixed_array<std::uint32_t, 8> values{};
};

namespace detail {

struct contention_history {
  const lock_word* monitor = nullptr;
  const void* policy = nullptr;
  nanoseconds last_contended = 0;
  spin_memory memory{};
  bool last_wait_was_long = false;
  bool last_wait_was_broadcast = false;
};

/// What a thread has done between one contention and the next.
struct lock_run {
  nanoseconds length;
  std::uint32_t locks;
};

template <std::uint32_t Size>
class history_table {
 public:
  /// Ends the run that began with the last call, on whichever monitor.
  [[nodiscard]] lock_run end_run(nanoseconds now, std::uint32_t locks) noexcept {
    const lock_run ended{now - run_started_, locks - locks_before_run_};
    run_started_ = now;
    locks_before_run_ = locks;
    return ended;
  }

  [[nodiscard]] contention_history& at(const lock_word& word) noexcept {
    return entries_[lock_word::quick_index_of<Size>(&word)];
  }

  [[nodiscard]] const contention_history& latest() const noexcept { return entries_[latest_]; }

  void mark_latest(const contention_history& used) noexcept {
    latest_ = static_cast<std::uint32_t>(&used - entries_);
  }

  /// For the spin policy: how much time the thread has lately spent away from its locks.
  [[nodiscard]] nanoseconds& rest() noexcept { return rest_; }

 private:
  nanoseconds rest_ = 0;
  nanoseconds run_started_ = 0;
  std::uint32_t locks_before_run_ = 0;
  std::uint32_t latest_ = 0;
  fixed_array<contention_history, Size> entries_;
};

/// Remembers nothing: each use gets a new history.
template <>
class history_table<0> {
 public:
  [[nodiscard]] static lock_run end_run(nanoseconds /*now*/, std::uint32_t /*locks*/) noexcept {
    return {};
  }
  [[nodiscard]] static contention_history at(const lock_word& /*word*/) noexcept { return {}; }
  [[nodiscard]] static contention_history latest() noexcept { return {}; }
  static void mark_latest(const contention_history& /*used*/) noexcept {}
  [[nodiscard]] static nanoseconds rest() noexcept { return 0; }
};

}  // namespace detail

}  // namespace objmon
