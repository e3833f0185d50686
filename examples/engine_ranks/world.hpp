#pragma once

#include "assets.hpp"
#include "audio.hpp"
#include "locks.hpp"

namespace engine {

/// A part of the world. All zones have the same rank.
class zone {
 public:
  explicit zone(int population) : population_{population} {}

  [[nodiscard]] int population(objmon::may_lock<level::world> proof);

  /// Moves one creature to another zone, with the sound of its steps.
  void send_to(zone& other, assets& sounds, audio& output, objmon::may_lock<level::world> proof);

 private:
  world_lock lock_;
  int population_ OBJMON_GUARDED_BY(lock_);
};

}  // namespace engine
