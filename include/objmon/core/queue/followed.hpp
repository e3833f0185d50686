// Lets a call that may stop for a safepoint find its monitor again.
#pragma once

#include <objmon/arch/compiler.hpp>
#include <objmon/core/parts/moved_holds.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

/// A pointer to a monitor or its word, which stays right through any move that happens while the
/// caller holds the monitor or is blocked on it. Lifetimes must nest.
/// A thread that is no mutator needs it too, since it may collect in a predicate or a handler.
template <class T, class Part = safepoint_part>
class followed {
 public:
  OBJMON_INLINE explicit followed(T* monitor) noexcept : link_{monitor} {
    if (context& self = current_context(); OBJMON_USUALLY(self.id != 0)) {
      Part& own = self.runtime;
      list_ = &own.followers;
      link_.outer = *list_;
      *list_ = &link_;
    }
  }

  followed(const followed&) = delete;
  followed& operator=(const followed&) = delete;

  OBJMON_INLINE ~followed() {
    if (OBJMON_USUALLY(list_ != nullptr)) {
      *list_ = link_.outer;
    }
  }

  [[nodiscard]] T* get() const noexcept { return static_cast<T*>(link_.address); }
  T& operator*() const noexcept { return *get(); }
  T* operator->() const noexcept { return get(); }

 private:
  mutable follower link_;
  follower** list_ = nullptr;
};

/// Nothing moves on a port whose limits leave out runtimes.
template <class T>
class followed<T, no_mutator_state> {
 public:
  OBJMON_INLINE explicit followed(T* monitor) noexcept : monitor_{monitor} {}

  [[nodiscard]] OBJMON_INLINE T* get() const noexcept { return monitor_; }
  OBJMON_INLINE T& operator*() const noexcept { return *monitor_; }
  OBJMON_INLINE T* operator->() const noexcept { return monitor_; }

 private:
  T* monitor_;
};

}  // namespace objmon::detail
