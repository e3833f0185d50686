// What the simulated machine charges, in nanoseconds. docs/many-cores.md explains each.
#pragma once

#include <array>
#include <string_view>

namespace sim {

struct costs {
  // What `measure_costs` found on a virtual machine with two cores of an AMD EPYC (Zen 5).
  double access = 0.07;
  double atomic = 5;
  double near_transfer = 29;
  double far_transfer = 134;
  double pause = 25;
  double clock = 22;
  double system_call = 180;
  double yield = 420;
  double context_switch = 700;
  double sleep = 7900;
  double wake = 7900;
  double wake_latency = 24'000;
  double heavy_fence = 10'800;
  double interrupt = 6000;

  // Assumed.
  double fence_per_core = 100;
  double time_slice = 3'000'000;
  double timer_slack = 50'000;
};

struct named_cost {
  std::string_view name;
  double costs::* value;
};

inline constexpr std::array cost_names{
    named_cost{"access", &costs::access},
    named_cost{"atomic", &costs::atomic},
    named_cost{"near_transfer", &costs::near_transfer},
    named_cost{"far_transfer", &costs::far_transfer},
    named_cost{"pause", &costs::pause},
    named_cost{"clock", &costs::clock},
    named_cost{"system_call", &costs::system_call},
    named_cost{"yield", &costs::yield},
    named_cost{"context_switch", &costs::context_switch},
    named_cost{"sleep", &costs::sleep},
    named_cost{"wake", &costs::wake},
    named_cost{"wake_latency", &costs::wake_latency},
    named_cost{"heavy_fence", &costs::heavy_fence},
    named_cost{"interrupt", &costs::interrupt},
    named_cost{"fence_per_core", &costs::fence_per_core},
    named_cost{"time_slice", &costs::time_slice},
    named_cost{"timer_slack", &costs::timer_slack},
};

}  // namespace sim
