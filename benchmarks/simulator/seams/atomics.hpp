// The library's atomic seam on the simulated machine. Every order is sequentially consistent.
#pragma once

#include <cstdint>
#include <utility>

#include "simulator/machine.hpp"

namespace objmon::arch {

enum class order : std::uint8_t { relaxed, acquire, release, acq_rel };
using enum order;

template <class T>
class atomic {
 public:
  atomic() = default;
  constexpr explicit atomic(T value) noexcept : value_{value} {}

  [[nodiscard]] T load(order /*how*/ = acquire) const noexcept {
    sim::access(this, sim::access_kind::load);
    return value_;
  }

  void store(T next, order /*how*/ = release) noexcept {
    sim::access(this, sim::access_kind::store);
    value_ = next;
  }

  T exchange(T next, order /*how*/ = acq_rel) noexcept { return std::exchange(updated(), next); }

  T fetch_add(T term, order /*how*/ = acq_rel) noexcept {
    T& value = updated();
    return std::exchange(value, value + term);
  }

  T fetch_sub(T term, order how = acq_rel) noexcept { return fetch_add(T{} - term, how); }

  bool compare_exchange_strong(T& expected, T next, order /*success*/ = acq_rel,
                               order /*failure*/ = acquire) noexcept {
    if (updated() != expected) {
      expected = value_;
      return false;
    }
    value_ = next;
    return true;
  }

  // For the machine itself, and for results. It is free.
  [[nodiscard]] const T& raw() const noexcept { return value_; }

 private:
  T& updated() noexcept {
    sim::access(this, sim::access_kind::update);
    return value_;
  }

  T value_{};
};

template <class T>
using static_atomic = atomic<T>;

inline void compiler_fence() noexcept {}
inline void acquire_fence() noexcept {}
inline void release_fence() noexcept {}
using sim::full_fence;

}  // namespace objmon::arch
