// Holds one of the library's internal locks for a scope.
#pragma once

#include <objmon/platform/platform.hpp>

namespace objmon::detail {

class scoped_hold {
 public:
  explicit scoped_hold(platform::lock& lock) noexcept : lock_{lock} { lock_.lock(); }
  scoped_hold(const scoped_hold&) = delete;
  scoped_hold& operator=(const scoped_hold&) = delete;
  ~scoped_hold() { lock_.unlock(); }

 private:
  platform::lock& lock_;
};

}  // namespace objmon::detail
