// Firmware that does nothing, or, with POLICY defined, no more than use each basic operation. The
// difference in size is what the monitors cost. It prints their RAM for each task.
#include <cstdint>

#include <objmon/objmon.hpp>

#include "board.hpp"
#include "tasks.hpp"

namespace {

#ifdef POLICY
objmon::basic_object_monitor<objmon::POLICY> monitor;
#endif

void wait_for_other() {
#ifdef POLICY
  monitor.lock();
  monitor.notify_one();
  monitor.wait();
  monitor.notify_all();
  monitor.unlock();
#endif
}

}  // namespace

void firmware_main() {
  tasks::start(1, wait_for_other);
  tasks::start(1, wait_for_other);
  tasks::join_all();
  // The context, and the task's pointer to it.
  board::print(sizeof(objmon::detail::context) + sizeof(void*));
  board::exit(true);
}
