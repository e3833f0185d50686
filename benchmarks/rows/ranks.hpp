// What ranks.cpp shares with the one file of the benchmarks that has the run-time check.
#pragma once

#include <objmon/objmon.hpp>

#include "workloads/locking.hpp"

namespace bench {

using ranked_monitor = objmon::basic_object_monitor<objmon::rank<20>>;

[[gnu::always_inline]] inline void increment_by_locker(counter<ranked_monitor>& target,
                                                       objmon::may_lock<20> proof) {
  const objmon::mutex_locker hold{target.mutex, proof};
  ++target.count;
}

void by_checked_locker(counter<ranked_monitor>& target);

}  // namespace bench
