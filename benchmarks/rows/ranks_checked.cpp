#define OBJMON_CHECK_RANKS 1

#include "rows/ranks.hpp"

void bench::by_checked_locker(counter<ranked_monitor>& target) {
  increment_by_locker(target, objmon::assume_no_locks);
}
