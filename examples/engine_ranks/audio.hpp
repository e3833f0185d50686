#pragma once

#include <vector>

#include "locks.hpp"

namespace engine {

class audio {
 public:
  void play(int samples, objmon::may_lock<level::audio> proof);
  void close(objmon::may_lock<level::audio> proof);

  /// Mixes until the queue is closed and empty, and returns how many samples that was.
  long mix(objmon::may_lock<level::audio> proof);

  /// Runs `callback` with the audio lock held. No type can say what a callback locks.
  void while_paused(void (*callback)(), objmon::may_lock<level::audio> proof);

 private:
  struct queue {
    std::vector<int> sounds;
    bool closed = false;
  };

  objmon::guarded<queue, audio_lock> queue_;
};

}  // namespace engine
