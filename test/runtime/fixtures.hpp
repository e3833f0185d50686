// A raw monitor and a surrogate locker, ready for use.
#pragma once

#include <objmon/raw_monitor.hpp>
#include <objmon/surrogate_locker.hpp>

#include "runtime/actors.hpp"

namespace fixtures {

struct live_raw_monitor {
  objmon::raw_monitors table;
  objmon::raw_monitor_id id{};

  live_raw_monitor() {
    table.create("fixture", id);
    table.go_live();
  }

  [[nodiscard]] const objmon::object_monitor& monitor() const { return *table.monitor(id); }

  /// Returns how many levels the caller held.
  int exit_fully() {
    int levels = 0;
    while (table.exit(id) == objmon::raw_error::none) {
      ++levels;
    }
    return levels;
  }
};

struct running_surrogate {
  objmon::java_monitor monitor;
  objmon::surrogate_locker<objmon::java_monitor> surrogate{monitor};
  actors::mutator runner{[this] { surrogate.run(); }};

  ~running_surrogate() { surrogate.stop(); }
};

}  // namespace fixtures
