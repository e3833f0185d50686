#include "audio.hpp"

namespace engine {

void audio::play(int samples, objmon::may_lock<level::audio> proof) {
  auto pending = queue_.lock(proof);
  pending->sounds.push_back(samples);
  pending.notify_one();
}

void audio::close(objmon::may_lock<level::audio> proof) {
  auto pending = queue_.lock(proof);
  pending->closed = true;
  pending.notify_all();
}

long audio::mix(objmon::may_lock<level::audio> proof) {
  long mixed = 0;
  auto pending = queue_.lock(proof);
  while (true) {
    pending.wait([&pending] { return pending->closed || !pending->sounds.empty(); });
    if (pending->sounds.empty()) {
      return mixed;
    }
    std::vector<int> batch;
    batch.swap(pending->sounds);

    const objmon::mutex_unlocker while_mixing{pending};
    for (const int samples : batch) {
      mixed += samples;
    }
  }
}

void audio::while_paused(void (*callback)(), objmon::may_lock<level::audio> proof) {
  const auto paused = queue_.lock(proof);
  callback();
}

}  // namespace engine
