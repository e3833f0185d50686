// The hunt's subject: the default monitor and shared_mutex. No other file includes the library.
#include <objmon/objmon.hpp>

#include "hunt/patterns.hpp"

namespace bench::hunt {
namespace {

struct monitor_signals {
  void with(const workload& load, auto& lock, topic subject, auto use) {
    if (load.on_conditions) {
      conditions.with(load, lock, subject, use);
    } else {
      use(*lock.mutex());
    }
  }

  variable_signals<objmon::condition> conditions;
};

// What a process pays once, up to its first bias, would be a large part of so short a run.
void pay_for_first_use() {
  objmon::object_monitor monitor;
  for (int hold = 0; hold < 100'000; ++hold) {
    const std::lock_guard guard{monitor};
  }
}

}  // namespace

figures run_subject(const workload& load, double seconds) {
  pay_for_first_use();
  return run_on<objmon::object_monitor, objmon::shared_mutex, monitor_signals>(load, seconds);
}

}  // namespace bench::hunt
