// Enters a basic_object_monitor in every workload that its policies allow.
#pragma once

#include <objmon/objmon.hpp>
#include <string>

#include "workloads/locking.hpp"
#include "workloads/waiting.hpp"

namespace bench {

// The monitor's own wait set.
struct wait_set {
  void wait(auto& lock, auto ready) { lock.mutex()->wait(ready); }
  void wake_one(auto& lock) { lock.mutex()->notify_one(); }
  void wake_all(auto& lock) { lock.mutex()->notify_all(); }
};

template <class Monitor>
void enter_monitor(const std::string& name, role plays) {
  enter_locking<Monitor>(name, plays);
  if constexpr (Monitor::policies::recursion::is_allowed) {
    enter_recursion<Monitor>(name, plays);
  }
  if constexpr (Monitor::policies::waiting::is_allowed) {
    enter_waiting<Monitor, condition_from<objmon::condition>, wait_set>(name, plays);
  }
}

}  // namespace bench
