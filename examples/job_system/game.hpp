// A world of entities that move and trade. Each has a lock of its own, because any job may pay it.
#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "job_queue.hpp"

template <class Monitor, class EntityLock = Monitor>
class game {
 public:
  static constexpr std::uint32_t entity_count = 2048;

  // Plays on the calling thread and some helpers, and gives a digest of the final world. The rules
  // commute, so the digest does not depend on the schedule unless an update is lost.
  std::uint64_t play(int frames, unsigned helpers) {
    job_queue<Monitor> jobs{helpers, [this](int job) { update_group(job); }};
    for (int frame = 0; frame < frames; ++frame) {
      jobs.run(entity_count / group_size);
    }
    std::uint64_t digest = 0;
    for (const entity& each : entities_) {
      digest = (digest * 1'000'003) + (std::uint64_t{each.position} << 32U) + each.gold;
    }
    return digest;
  }

 private:
  static constexpr std::uint32_t group_size = 64;

  struct entity {
    EntityLock lock;
    std::uint32_t position = 0;
    std::uint32_t gold = 1'000'000;
  };

  void update_group(int group) {
    const std::uint32_t first = static_cast<std::uint32_t>(group) * group_size;
    for (std::uint32_t id = first; id < first + group_size; ++id) {
      const std::uint32_t toll = (id % 7) + 1;
      const std::uint32_t position = move_and_pay(entities_[id], (id % 5) + 1, toll);
      receive(entities_[(id + (position % 16)) % entity_count], toll);
    }
  }

  static std::uint32_t move_and_pay(entity& traveller, std::uint32_t stride, std::uint32_t toll) {
    const std::lock_guard lock{traveller.lock};
    traveller.gold -= toll;
    return traveller.position += stride;
  }

  static void receive(entity& neighbour, std::uint32_t toll) {
    const std::lock_guard lock{neighbour.lock};
    neighbour.gold += toll;
  }

  std::vector<entity> entities_{entity_count};
};
