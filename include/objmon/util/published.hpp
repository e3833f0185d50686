// A variable with one writer, which other threads read as a hint.
#pragma once

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>

namespace objmon::detail {

/// A value that one thread writes and others may read: no read-modify-write, and no ordering.
template <class T>
class published {
 public:
  published() = default;
  constexpr explicit published(T value) noexcept : value_{value} {}

  [[nodiscard]] OBJMON_INLINE T get() const noexcept { return value_.load(arch::relaxed); }
  OBJMON_INLINE void set(T value) noexcept { value_.store(value, arch::relaxed); }

 private:
  arch::atomic<T> value_{};
};

}  // namespace objmon::detail
