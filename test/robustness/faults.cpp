// The random programs and the soak's workloads, on a port that misbehaves.
#include <chrono>
#include <cstdio>
#include <span>
#include <string>
#include <string_view>

#include <objmon/objmon.hpp>

#include "conformance/enrol.hpp"
#include "robustness/arguments.hpp"
#include "robustness/program.hpp"
#include "robustness/shared_candidates.hpp"
#include "robustness/shared_program.hpp"
#include "robustness/stress.hpp"
#include "support/child.hpp"

namespace robustness {
namespace {

using namespace objmon;

// Between them, these reach every place where the core sleeps, fences or reads the clock.
const conformance::enrol<object_monitor,
                         basic_object_monitor<bias::earned<3>, spin::none, header::hash_and_age>,
                         basic_object_monitor<bias::eager<subject, 4, 1'000'000'000, millisecond>,
                                              queue::hotspot<>, spin::hotspot>,
                         basic_object_monitor<queue::fifo, inflate::always>,
                         basic_object_monitor<inflate::never, bias::earned<3>>>
    enrolled;
const enrol_modes<shared_monitor> enrolled_for_modes;

/// A process loses its fence only once, so each trial has a process to itself. No program runs
/// here: its idle threads would never answer a revoker.
void lose_the_fence_under_load(unsigned seed, std::span<const workload> loads) {
  for (unsigned trial = seed; trial < seed + 12; ++trial) {
    faults::fences_left.set(1 + trial % 12);
    const support::child_result child = support::in_child_process([trial, loads] {
      stress load{trial};
      for (std::size_t next = trial, rounds_after = 0; rounds_after < 2; ++next) {
        load.run_round(loads[next % loads.size()]);
        rounds_after += faults::injected.get() != 0 ? 1 : 0;
      }
    });
    if (!child.succeeded()) {
      support::give_up(("trial " + std::to_string(trial) + ": " + child.output).c_str());
    }
  }
}

bool switch_on(std::string_view fault) {
  const bool all = fault == "all";
  faults::spurious_wakeups = all || fault == "spurious-wakeups";
  faults::delays = all || fault == "delays";
  faults::clock_jumps = all || fault == "clock-jumps";
  if (fault == "no-fence") {
    faults::fences_left.set(0);
  }
  return faults::spurious_wakeups || faults::delays || faults::clock_jumps || fault == "no-fence";
}

}  // namespace
}  // namespace robustness

int main(int count, char** arguments) {
  using namespace robustness;
  constexpr const char* usage =
      "faults spurious-wakeups|delays|clock-jumps|all|no-fence|fence-lost SEED";
  if (count != 3) {
    exit_with_usage(usage);
  }
  const std::string fault = arguments[1];
  const auto seed = number_from<unsigned>(arguments[2], usage);
  if (fault == "fence-lost") {
    lose_the_fence_under_load(seed, workloads_without_stops);
    // Left to share the few fences with revokers, writers would seldom meet the first refusal.
    lose_the_fence_under_load(seed, shared_workloads);
    return 0;
  }
  if (!switch_on(fault)) {
    exit_with_usage(usage);
  }
  const std::string command = arguments[0] + (' ' + fault);
  run_programs<program>(command, seed, 15);
  run_programs<shared_program>(command, seed, 15);
  stress load{seed};
  load.run_until(stress::clock::now() + std::chrono::milliseconds{500});
  load.print_table();
  std::printf("%jd faults were injected\n", faults::injected.get());
  expect(faults::injected.get() != 0);
}
