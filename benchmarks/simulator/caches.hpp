// Which cores have each cache line, and how long a core waits for one that it lacks.
//
// A miss spends half of a transfer on its way to the line, queues there, takes effect, and spends
// the other half on its way back. Until it takes effect, those that have the line go on using it.
#pragma once

#include <algorithm>
#include <bitset>
#include <cstddef>
#include <vector>

#include "simulator/arena.hpp"
#include "simulator/costs.hpp"

namespace sim {

inline constexpr std::size_t max_cores = 256;
using core_set = std::bitset<max_cores>;

struct copies {
  core_set cores;
  bool is_exclusive;

  [[nodiscard]] bool serve(std::size_t core, bool writes) const {
    return cores[core] && (is_exclusive || !writes);
  }

  void grant(std::size_t core, bool writes) {
    if (writes) {
      cores.reset();
    }
    cores[core] = true;
    is_exclusive = writes;
  }
};

// All zeros is a line that nobody has.
struct cache_line {
  copies present;
  copies planned;  // once every queued miss has taken effect
  double free_at;
  int queued;
};

struct transfer {
  double takes_effect;
  double arrives;
};

class caches {
 public:
  caches(const costs& charges, std::size_t cores, std::size_t cores_per_socket)
      : charges_{charges}, neighbours_(cores) {
    for (std::size_t core = 0; core < cores; ++core) {
      for (std::size_t other = 0; other < cores; ++other) {
        neighbours_[core][other] = core / cores_per_socket == other / cores_per_socket;
      }
    }
  }

  // Null outside the arena.
  [[nodiscard]] cache_line* find(const void* address) const {
    const std::size_t index = arena::line_of(address);
    return index < arena::lines ? &lines_[index] : nullptr;
  }

  // Queues a miss. `random` is uniform in [0, 1). With fixed times, cores would fall into a step in
  // which the same one always wins.
  transfer request(cache_line& line, std::size_t core, bool writes, double now, auto random) {
    const bool is_far = crosses_sockets(line.planned.cores, core, writes);
    const double half = (is_far ? charges_.far_transfer : charges_.near_transfer) / 2;
    const double takes_effect = std::max(now + half * (0.5 + random()), line.free_at);
    // Copies of a line that is already shared are sent one close behind another.
    const bool is_copy = !writes && !line.planned.is_exclusive;
    const double tenure = 2 * charges_.atomic * random();
    line.free_at = takes_effect + (is_copy ? 0 : half) + tenure;
    line.planned.grant(core, writes);
    ++line.queued;
    return {takes_effect, takes_effect + half};
  }

  static void complete(cache_line& line, std::size_t core, bool writes) {
    line.present.grant(core, writes);
    --line.queued;
  }

 private:
  // A write has to reach every copy, and a read only the nearest.
  [[nodiscard]] bool crosses_sockets(const core_set& holders, std::size_t core, bool writes) const {
    const core_set near = holders & neighbours_[core];
    return near != holders && (writes || near.none());
  }

  costs charges_;
  std::vector<core_set> neighbours_;
  cache_line* lines_ = static_cast<cache_line*>(map_pages(arena::lines * sizeof(cache_line)));
};

}  // namespace sim
