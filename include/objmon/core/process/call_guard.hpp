// Has the end of a thread reported if it comes in the middle of a lock or an unlock.
//
// A task can be deleted at any instruction. Between a change to the word and the count of it, or
// the wake-up that it owes, nothing else would show that it was using a monitor.
#pragma once

#include <type_traits>

#include <objmon/core/process/attach.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

template <class Port, bool Locks>
class counted_call {
 public:
  counted_call() noexcept
      : count_{(Locks ? attached_context() : current_context()).id != 0 ? 1 : 0} {
    Port::count_call(count_);
  }
  counted_call(const counted_call&) = delete;
  counted_call& operator=(const counted_call&) = delete;
  ~counted_call() { Port::count_call(-count_); }

 private:
  int count_;  ///< Zero for a caller with no context, which a failure handler may yet give one.
};

struct uncounted_call {};

/// For a scope. A port's own mutexes need none, since it counts their holds as they change.
template <class Policies, bool Locks>
using call_guard = std::conditional_t<announcing_port<platform> && !Policies::inherits,
                                      counted_call<platform, Locks>, uncounted_call>;

}  // namespace objmon::detail
