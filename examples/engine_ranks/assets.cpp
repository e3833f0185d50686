#include "assets.hpp"

namespace engine {

void assets::load(const std::string& name, int samples, objmon::may_lock<level::assets> proof) {
  const objmon::mutex_locker writing{lock_, proof};
  sounds_[name] = samples;
}

void assets::play(const std::string& name, audio& output, objmon::may_lock<level::assets> proof) {
  const objmon::shared_locker reading{lock_, proof};
  output.play(sounds_.at(name), reading);
  // Neither of these compiles, since each wants a rank that is not below 20:
  //   load(name, 0, reading);
  //   some_zone.population(reading);
}

}  // namespace engine
