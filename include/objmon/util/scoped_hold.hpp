// Holds one of the library's internal locks for a scope, without the cost of including <mutex>.
#pragma once

namespace objmon::detail {

template <class Lock>
class scoped_hold {
 public:
  explicit scoped_hold(Lock& lock) noexcept : lock_{lock} { lock_.lock(); }
  scoped_hold(const scoped_hold&) = delete;
  scoped_hold& operator=(const scoped_hold&) = delete;
  ~scoped_hold() { lock_.unlock(); }

 private:
  Lock& lock_;
};

}  // namespace objmon::detail
