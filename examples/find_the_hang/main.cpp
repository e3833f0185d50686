// A game with two faults: its frames hitch, and then it hangs. The diagnostics find both.
//
// Usage: find_the_hang [TRACE_FILE]
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <latch>
#include <thread>
#include <vector>

#include <objmon/diagnostics.hpp>

namespace {

using namespace std::chrono_literals;
using objmon::mutex_locker;

using game_lock =
    objmon::basic_object_monitor<objmon::observe<objmon::counters, objmon::trace_recorder>>;

game_lock assets;
game_lock scores;
// Deadlock reports need no observer.
objmon::object_monitor world;
objmon::object_monitor inventory;

/// Keeps the demonstration from depending on how threads happen to be scheduled.
void await_entrant(const game_lock& lock) {
  while (lock.queued().entrants == 0) {
    std::this_thread::sleep_for(100us);
  }
}

/// Another thread does `work` under the lock just as the frame needs it.
template <class Work>
void collide(game_lock& lock, const char* thread_name, Work work) {
  std::latch has_lock{1};
  const std::jthread other{[&] {
    objmon::this_context().set_name(thread_name);
    const mutex_locker hold{lock};
    has_lock.count_down();
    await_entrant(lock);
    work();
  }};
  has_lock.wait();
  const mutex_locker hold{lock};
}

void play_frames() {
  for (int frame = 0; frame < 12; ++frame) {
    collide(scores, "network", [] {});
    if (frame % 4 == 0) {
      // The first fault: the loader reads from the disk with the lock held.
      collide(assets, "loader", [] { std::this_thread::sleep_for(200ms); });
    }
  }
}

/// The second fault: these threads take two monitors in opposite orders.
void start_saving_and_trading() {
  static std::latch both_started{2};
  const auto start = [](const char* name, objmon::object_monitor& first, auto& second) {
    std::thread{[name, &first, &second] {
      objmon::this_context().set_name(name);
      const mutex_locker outer{first};
      both_started.arrive_and_wait();
      const mutex_locker inner{second};
    }}.detach();
  };
  start("autosave", world, inventory);
  start("trader", inventory, world);
}

/// What a watchdog thread would do once frames stop coming.
std::vector<objmon::deadlock> watch_for_deadlock() {
  std::vector<objmon::deadlock> found;
  for (int look = 0; look < 3000 && found.empty(); ++look) {
    std::this_thread::sleep_for(10ms);
    found = objmon::find_deadlocks();
  }
  return found;
}

}  // namespace

int main(int count, char** arguments) {
  objmon::this_context().set_name("render");
  const objmon::monitor_name names[]{
      {assets, "assets"}, {scores, "scores"}, {world, "world"}, {inventory, "inventory"}};

  objmon::trace_recorder::start();
  play_frames();
  const objmon::trace frames = objmon::trace_recorder::stop();
  std::printf("== Why do frames hitch?\n%s", objmon::counters::report().c_str());
  if (count > 1 && !(std::ofstream{arguments[1]} << frames.to_json() << std::flush)) {
    std::fprintf(stderr, "cannot write %s\n", arguments[1]);
    return EXIT_FAILURE;
  }

  start_saving_and_trading();
  const std::vector<objmon::deadlock> deadlocks = watch_for_deadlock();
  std::printf("\n== Why has it hung?\n%s", objmon::dump_contexts().c_str());

  const objmon::monitor_counts worst = objmon::counters::ranking().at(0);
  const bool found_hitch = worst.name == "assets" && worst.counts.stalled_by_name == "loader";
  const bool found_hang = deadlocks.size() == 1 && deadlocks[0].size() == 2;
  return found_hitch && found_hang ? EXIT_SUCCESS : EXIT_FAILURE;
}
