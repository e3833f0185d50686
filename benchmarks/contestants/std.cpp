#include <condition_variable>
#include <mutex>

#include "workloads/locking.hpp"
#include "workloads/waiting.hpp"

namespace bench {
namespace {

template <notify When>
using std_condition = condition_from<std::condition_variable, When>;

// Which order of unlocking and notifying is faster depends on the workload, so both compete.
const at_start enter{[] {
  enter_locking<std::mutex>("std", role::peer);
  enter_recursion<std::recursive_mutex>("std", role::peer);
  enter_waiting<std::mutex, std_condition<notify::after_unlocking>>("std", role::peer);
  enter_waiting<std::mutex, std_condition<notify::while_locked>>("std notify-locked", role::peer);
}};

}  // namespace
}  // namespace bench
