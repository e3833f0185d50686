// The floor: what the uncontended workloads cost with no lock at all.
#include "workloads/locking.hpp"

namespace bench {
namespace {

struct no_lock {
  void lock() {}
  void unlock() {}
};

const at_start enter{[] {
  enter_uncontended<no_lock>("no lock", role::reference);
  enter_recursion<no_lock>("no lock", role::reference);
}};

}  // namespace
}  // namespace bench
