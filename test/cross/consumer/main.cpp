// A user's program, built against each kind of package.
#include <objmon/objmon.hpp>
#include <thread>

int main() {
  objmon::object_monitor monitor;
  bool answered = false;
  std::thread other{[&] {
    objmon::monitor_locker lock{monitor};
    answered = true;
    lock.notify_one();
  }};
  {
    objmon::monitor_locker lock{monitor};
    lock.wait([&] { return answered; });
  }
  other.join();
  return monitor.state() == objmon::lock_state::unlocked ? 0 : 1;
}
