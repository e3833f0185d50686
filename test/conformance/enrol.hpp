// Enters a monitor type in the conformance suite. Build it with main.cpp, and write:
//
//   const conformance::enrol<my_monitor> enrolled;
#pragma once

#include <memory>
#include <typeinfo>

#include <objmon/objmon.hpp>

#include "conformance/hooks.hpp"
#include "support/any_monitor.hpp"

namespace conformance {

struct candidate {
  const std::type_info* type;
  support::abilities can;
  std::unique_ptr<support::any_monitor> (*make)(support::wait_set);
  policy_hooks hooks;
};

void add_candidate(const candidate& entry);

template <objmon::monitor_type... Monitors>
struct enrol {
  enrol() {
    (add_candidate({&typeid(Monitors), support::abilities_of<Monitors>,
                    &support::make_erased<Monitors>, hooks_of<Monitors>}),
     ...);
  }
};

}  // namespace conformance
