// Receives the monitor types that a program enrols, in the place of the conformance suite.
#pragma once

#include <deque>
#include <memory>
#include <random>
#include <string>

#include <boost/core/demangle.hpp>

#include "conformance/enrol.hpp"
#include "support/any_monitor.hpp"

namespace robustness {

using conformance::candidate;
using random_bits = std::mt19937;

/// From 0 to `count` - 1. Unlike the standard's distributions, it is the same with every library.
inline unsigned below(std::size_t count, random_bits& random) {
  return static_cast<unsigned>(random() % count);
}

inline std::deque<candidate>& candidates() {
  static std::deque<candidate> enrolled;
  return enrolled;
}

/// A monitor type, and the wait set that its waits go to.
struct subject {
  const candidate* type;
  support::wait_set set;

  static subject of(const candidate& type, random_bits& random) {
    const bool own = below(2, random) == 0 && type.can.waits;
    return {&type, own ? support::wait_set::own : support::wait_set::condition};
  }

  [[nodiscard]] const support::abilities& can() const { return type->can; }
  [[nodiscard]] bool uses_condition() const { return set == support::wait_set::condition; }
  [[nodiscard]] std::unique_ptr<support::any_monitor> make() const { return type->make(set); }

  [[nodiscard]] std::string name() const {
    return boost::core::demangle(type->type->name()) + (uses_condition() ? " and a condition" : "");
  }
};

}  // namespace robustness

// NOLINTNEXTLINE(misc-definitions-in-headers): each program here is one file, besides its monitors
void conformance::add_candidate(const candidate& entry) {
  robustness::candidates().push_back(entry);
}
