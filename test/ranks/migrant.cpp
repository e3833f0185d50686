// A program that does not know its order yet. migration.py runs it, and pastes in the ranks.
//
// With an argument it inverts the order. The comments mark the lines that the report must name.
#include <array>
#include <deque>
#include <mutex>

#include <objmon/diagnostics/monitor_name.hpp>
#include <objmon/objmon.hpp>

#ifdef RANKS
#include RANKS
#define RANKED_AS(rank) objmon::basic_object_monitor<lock_order::rank>
#else
#define RANKED_AS(rank) objmon::object_monitor
#endif

namespace {

RANKED_AS(world_rank) world;
std::array<RANKED_AS(body_rank), 3> bodies;
RANKED_AS(audio_mixer_rank) audio;
objmon::object_monitor unnamed;

[[gnu::noinline]] void step() {
  const std::lock_guard outer{world};  // in the cycle
  for (auto& body : bodies) {
    body.lock();  // in the cycle
  }
  for (auto& body : bodies) {
    body.unlock();
  }
}

[[gnu::noinline]] void collide() {
  const std::unique_lock outer{bodies[1]};  // in the cycle
  const std::scoped_lock inner{audio};      // in the cycle
}

[[gnu::noinline]] void mix() {
  const objmon::mutex_locker outer{audio};  // in the cycle
  const std::unique_lock inner{unnamed};    // in the cycle
}

[[gnu::noinline]] void invert() {
  const std::scoped_lock outer{unnamed};  // in the cycle
  const std::unique_lock inner{world};    // in the cycle
}

/// Names that must stay text in C++ and in DOT.
void nest_awkward_names() {
  for (const char* text :
       {"int", "INT", "9 lives", "*/ \\", "a\"\n#error b", "&lt;\xFF?\?/", "é"}) {
    objmon::object_monitor awkward;
    const objmon::monitor_name name{awkward, text};
    const std::scoped_lock outer{unnamed};
    const std::scoped_lock inner{awkward};
  }
}

}  // namespace

int main(int argc, char** /*argv*/) {
  std::deque<objmon::monitor_name> names;
  names.emplace_back(world, "world");
  names.emplace_back(audio, "Audio mixer");
  for (const auto& body : bodies) {
    names.emplace_back(body, "body");
  }
  step();
  collide();
  mix();
  nest_awkward_names();
  if (argc > 1) {
    invert();
  }
#ifdef INVERT_WITH_PROOF
  const objmon::mutex_locker outer{audio};
  const objmon::mutex_locker inner{world, outer};
#endif
}
