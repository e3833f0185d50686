#include "unlearning.hpp"

#include <objmon/diagnostics/monitor_name.hpp>

void unlearning::lock(objmon::object_monitor& monitor) {
  monitor.lock();
}

void unlearning::unlock(objmon::object_monitor& monitor) {
  monitor.unlock();
}

void unlearning::unlock_shared(foreign& lock) {
  lock.unlock_shared();
}

std::shared_ptr<void> unlearning::name(objmon::object_monitor& monitor, const char* text) {
  return std::make_shared<objmon::monitor_name>(monitor, text);
}

void unlearning::in_world(const void* world, void (*work)()) {
  const objmon::order_scope scope{world};
  work();
}
