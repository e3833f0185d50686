// A reading of the clock that is put off until somebody needs it.
#pragma once

#include <objmon/platform/platform.hpp>
#include <objmon/platform/time.hpp>

namespace objmon::detail {

class lazy_time {
 public:
  lazy_time() = default;
  explicit lazy_time(nanoseconds reading) noexcept : reading_{reading}, is_read_{true} {}

  [[nodiscard]] nanoseconds get() noexcept {
    if (!is_read_) {
      *this = lazy_time{platform::now()};
    }
    return reading_;
  }

 private:
  nanoseconds reading_ = 0;
  bool is_read_ = false;
};

}  // namespace objmon::detail
