#include "world.hpp"

namespace engine {

int zone::population(objmon::may_lock<level::world> proof) {
  const objmon::mutex_locker hold{lock_, proof};
  return population_;
}

void zone::send_to(zone& other, assets& sounds, audio& output,
                   objmon::may_lock<level::world> proof) {
  // Two nested lockers of one rank would not compile. This one takes them in order of address.
  const objmon::multi_locker both{lock_, other.lock_, proof};
  --population_;
  ++other.population_;
  sounds.play("steps", output, both);
}

}  // namespace engine
