// The list on which the collector leaves dead weak references for the reference handler.
#pragma once

#include <cstdint>
#include <vector>

#include <objmon/objmon.hpp>

namespace vm {

struct pending_references {
  objmon::java_monitor lock;
  std::vector<std::int64_t> tags;
  bool closed = false;

  /// The reference handler's loop. Returns the sum of the tags that it has seen.
  std::int64_t handle_until_closed() {
    std::int64_t sum = 0;
    objmon::monitor_locker hold{lock};
    do {
      hold.wait([this] { return closed || !tags.empty(); });
      for (; !tags.empty(); tags.pop_back()) {
        sum += tags.back();
      }
    } while (!closed);
    return sum;
  }

  void close() {
    objmon::monitor_locker hold{lock};
    closed = true;
    hold.notify_all();
  }
};

}  // namespace vm
