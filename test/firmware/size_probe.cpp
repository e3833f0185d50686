// Firmware that does nothing, or, with POLICY defined, no more than use each basic operation. The
// difference in size is what the monitors cost. It prints their RAM for each task.
#include <type_traits>

#include <objmon/objmon.hpp>

#include "board.hpp"
#include "kernel.hpp"
#include "tasks.hpp"

namespace {

/// With no mutex of the kernel's, a port's default is the queue that is measured beside this one's.
struct plain_kernel : kernel {
  using inheritor = void;
};
static_assert(
    std::is_same_v<objmon::detail::choices_on<objmon::ports::bare_metal_port<plain_kernel>>::queue,
                   objmon::queue::priority>);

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
