// A small engine whose world, asset and audio locks are ordered across source files. Each function
// says in its signature what it may lock, so the compiler checks each file on its own.
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "world.hpp"

namespace {

using objmon::assume_no_locks;

constexpr int creatures = 10'000;
constexpr int samples_per_step = 3;

engine::zone forest{creatures};
engine::zone town{creatures};
engine::zone cave{0};
engine::assets sounds;
engine::audio output;
int reports = 0;

void migrate(engine::zone& from, engine::zone& to) {
  for (int moved = 0; moved < creatures; ++moved) {
    from.send_to(to, sounds, output, assume_no_locks);
  }
}

long run_engine() {
  long mixed = 0;
  sounds.load("steps", samples_per_step, assume_no_locks);
  std::thread mixer{[&mixed] { mixed = output.mix(assume_no_locks); }};
  std::thread outward{[] { migrate(forest, town); }};
  migrate(town, forest);
  outward.join();
  output.close(assume_no_locks);
  mixer.join();
  return mixed;
}

// The callback claims to hold nothing, and so compiles. The run-time check finds it out on one
// thread, with no deadlock.
void make_a_mistake() {
  objmon::set_failure_handler([](const objmon::failure& what) {
    std::printf("caught at run time: %s\n", what.message);
    ++reports;
  });
  output.while_paused([] { (void)cave.population(assume_no_locks); }, assume_no_locks);
}

}  // namespace

int main() {
  const long mixed = run_engine();
  const int in_town = town.population(assume_no_locks);
  std::printf("%d creatures in town, %ld samples mixed\n", in_town, mixed);
  make_a_mistake();
  const bool right = in_town == creatures && mixed == 2L * creatures * samples_per_step;
  return right && reports == 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
