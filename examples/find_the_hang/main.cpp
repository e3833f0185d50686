// A game with two faults: its frames hitch, and then it hangs. The diagnostics find both.
//
// Usage: find_the_hang [TRACE_FILE]
#define OBJMON_PROFILE  // In a real program, give it to the compiler for every file.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <latch>
#include <mutex>
#include <thread>
#include <vector>

#include <objmon/diagnostics.hpp>

namespace {

using namespace std::chrono_literals;
using objmon::mutex_locker;

using game_lock = objmon::basic_object_monitor<objmon::observe<objmon::trace_recorder>>;

game_lock assets;
game_lock scores;
game_lock world;
game_lock inventory;

/// Keeps the demonstration from depending on how threads happen to be scheduled.
void await_entrants(const game_lock& lock, unsigned count) {
  while (lock.queued().entrants < count) {
    std::this_thread::sleep_for(100us);
  }
}

/// The first fault: it reads from the disk with the lock held.
void load_level(std::latch& started) {
  const std::lock_guard hold{assets};
  started.count_down();
  await_entrants(scores, 2);
  std::this_thread::sleep_for(200ms);
}

void find_icon() {
  const std::lock_guard hold{assets};
}

/// Innocent, but it needs `assets` while it holds `scores`, so more time is lost on `scores`.
void award_badge() {
  const std::lock_guard hold{scores};
  find_icon();
}

void read_scores() {
  const std::lock_guard hold{scores};
}

template <class Work>
std::jthread start_thread(const char* name, Work work) {
  return std::jthread{[name, work] {
    objmon::this_context().set_name(name);
    work();
  }};
}

void play_frame() {
  std::latch loading{1};
  const std::jthread loader = start_thread("loader", [&] { load_level(loading); });
  loading.wait();
  const std::jthread network = start_thread("network", [] { award_badge(); });
  await_entrants(assets, 1);
  const std::jthread audio = start_thread("audio", [] { read_scores(); });
  read_scores();
}

/// The second fault: these threads take two monitors in opposite orders.
void start_saving_and_trading() {
  static std::latch both_started{2};
  const auto start = [](const char* name, game_lock& first, game_lock& second) {
    start_thread(name, [&first, &second] {
      const mutex_locker outer{first};
      both_started.arrive_and_wait();
      const mutex_locker inner{second};
    }).detach();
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
  for (int frame = 0; frame < 3; ++frame) {
    play_frame();
  }
  const objmon::trace frames = objmon::trace_recorder::stop();
  if (count > 1 && !(std::ofstream{arguments[1]} << frames.to_json() << std::flush)) {
    std::fprintf(stderr, "cannot write %s\n", arguments[1]);
    return EXIT_FAILURE;
  }

  start_saving_and_trading();
  const std::vector<objmon::deadlock> deadlocks = watch_for_deadlock();
  std::printf("== Why has it hung?\n%s", objmon::dump_contexts().c_str());

  // The profile is printed at exit.
  std::puts("\n== Why did frames hitch?");
  std::fflush(stdout);
  const objmon::lock_profile profile = objmon::profiler::collect();
  const bool found_hitch = std::ranges::any_of(profile.causes, [](const auto& cause) {
    return cause.monitor == R"("assets")" && cause.knock_on >= 400 * objmon::millisecond;
  });
  const bool found_hang = deadlocks.size() == 1 && deadlocks[0].size() == 2;
  return found_hitch && found_hang ? EXIT_SUCCESS : EXIT_FAILURE;
}
