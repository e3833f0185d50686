// Priority inversion under SCHED_FIFO on one core. A lowly thread holds a monitor that an urgent
// one wants, while a middling one hogs the core. Skipped where real-time scheduling is refused.
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <thread>

#include <objmon/objmon.hpp>

#include "support/child.hpp"

namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

enum rank_on_core { lowly = 1, middling, urgent, director };
enum class way_in { lock, wait };

/// Sleeps in the kernel, with none of the spinning of std::latch.
class gate {
 public:
  gate() { sem_init(&semaphore_, 0, 0); }

  void open() { sem_post(&semaphore_); }

  void pass() {
    sem_wait(&semaphore_);
    open();
  }

 private:
  sem_t semaphore_{};
};

bool set_priority(int priority) {
  const sched_param wanted{priority};
  return pthread_setschedparam(pthread_self(), SCHED_FIFO, &wanted) == 0;
}

/// The thread inherits the director's core and priority, so it starts once the director blocks.
template <class Work>
std::jthread start(int priority, Work work) {
  return std::jthread{[=] {
    support::expect(set_priority(priority));
    work();
  }};
}

/// Whether the urgent thread got in before the hog gave up. On one core, priorities alone fix the
/// order of all that happens.
template <class Queue>
bool overtakes_the_hog(const char* policy, way_in way) {
  objmon::basic_object_monitor<Queue> monitor;
  gate held;
  gate hog_runs;
  std::atomic<bool> entered{false};
  bool overtook = false;
  steady_clock::time_point hog_began;
  steady_clock::duration delay{};

  const auto enter = [&] {
    if (way == way_in::lock) {
      held.pass();
    }
    objmon::monitor_locker lock{monitor};
    if (way == way_in::wait) {
      lock.wait();
    }
    delay = steady_clock::now() - hog_began;
    entered = true;
  };
  const auto hold = [&] {
    objmon::monitor_locker lock{monitor};
    lock.notify_one();
    held.open();
    hog_runs.pass();
  };
  const auto hog = [&] {
    held.pass();
    hog_began = steady_clock::now();
    hog_runs.open();
    while (!(overtook = entered) && steady_clock::now() - hog_began < 50ms) {
    }
  };
  {
    const std::jthread threads[] = {start(urgent, enter), start(middling, hog), start(lowly, hold)};
  }
  std::printf("%-16s in %s: delayed by %.0f us\n", policy, way == way_in::lock ? "lock" : "wait",
              std::chrono::duration<double, std::micro>{delay}.count());
  return overtook;
}

}  // namespace

int main() {
  cpu_set_t one_core{};
  CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one_core);
  if (sched_setaffinity(0, sizeof one_core, &one_core) != 0 || !set_priority(director)) {
    std::puts("skipped: real-time scheduling is refused");
    return 77;
  }
  for (const way_in way : {way_in::lock, way_in::wait}) {
    support::expect(!overtakes_the_hog<objmon::queue::priority>("priority", way));
    support::expect(overtakes_the_hog<objmon::queue::priority_inherit>("priority_inherit", way));
  }
}
