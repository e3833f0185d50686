// The library's atomic seam for ./dev bench --shared-writes: it reports every access.
#pragma once

#include <atomic>

#include "harness/shared_lines.hpp"

namespace objmon::arch {

using order = std::memory_order;
using enum std::memory_order;

template <class T>
class atomic {
 public:
  atomic() = default;
  constexpr explicit atomic(T value) noexcept : value_{value} {}

  [[nodiscard]] T load(order ordered) const noexcept {
    bench::shared_lines::note_read(this);
    return value_.load(ordered);
  }

  void store(T next, order ordered) noexcept { written().store(next, ordered); }
  T exchange(T next, order ordered) noexcept { return written().exchange(next, ordered); }
  T fetch_add(T term, order ordered) noexcept { return written().fetch_add(term, ordered); }
  T fetch_sub(T term, order ordered) noexcept { return written().fetch_sub(term, ordered); }

  // It takes the line even when it fails.
  bool compare_exchange_strong(T& expected, T next, order success, order failure) noexcept {
    return written().compare_exchange_strong(expected, next, success, failure);
  }

 private:
  std::atomic<T>& written() noexcept {
    bench::shared_lines::note_write(this);
    return value_;
  }

  std::atomic<T> value_{};
};

template <class T>
using static_atomic = atomic<T>;

inline void compiler_fence() noexcept {
  std::atomic_signal_fence(seq_cst);
}

inline void acquire_fence() noexcept {
  std::atomic_thread_fence(acquire);
}

inline void release_fence() noexcept {
  std::atomic_thread_fence(release);
}

inline void full_fence() noexcept {
  std::atomic_thread_fence(seq_cst);
}

}  // namespace objmon::arch
