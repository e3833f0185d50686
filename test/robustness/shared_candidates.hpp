// The monitor types that a program enrols for conditional sections, and for shared mode.
#pragma once

#include <memory>
#include <string>
#include <typeinfo>
#include <vector>

#include <boost/core/demangle.hpp>

#include "robustness/any_shared.hpp"
#include "support/any_monitor.hpp"

namespace robustness {

template <class Interface>
struct candidate_for {
  const std::type_info* type;
  support::abilities can;
  std::unique_ptr<Interface> (*make)();

  static std::vector<candidate_for>& all() {
    static std::vector<candidate_for> enrolled;
    return enrolled;
  }

  template <class Monitor, class Erased>
  static void add() {
    all().push_back({&typeid(Monitor), support::abilities_of<Monitor>,
                     [] { return std::unique_ptr<Interface>{new Erased}; }});
  }

  [[nodiscard]] std::string name() const { return boost::core::demangle(type->name()); }
};

using awaitable_candidate = candidate_for<any_awaitable>;
using shared_candidate = candidate_for<any_shared>;

/// Enrols each type for conditional sections, and for shared mode if it has one.
template <objmon::monitor_type... Monitors>
struct enrol_modes {
  enrol_modes() { (add<Monitors>(), ...); }

 private:
  template <class Monitor>
  static void add() {
    if constexpr (Monitor::policies::shares) {
      awaitable_candidate::add<Monitor, erased_shared<Monitor>>();
      shared_candidate::add<Monitor, erased_shared<Monitor>>();
    } else {
      awaitable_candidate::add<Monitor, erased_awaitable<Monitor>>();
    }
  }
};

}  // namespace robustness
