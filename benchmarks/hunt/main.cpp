// Looks for workloads on which the default monitor is much worse than the standard library.
#include <algorithm>
#include <cmath>
#include <iostream>
#include <random>
#include <string>
#include <vector>

#include "harness/fresh_process.hpp"
#include "hunt/options.hpp"
#include "hunt/verdict.hpp"

namespace bench::hunt {
namespace {

// A suspect is believed if one cost is over the limit in six of seven pairs of runs. Among hundreds
// of noisy workloads, a bare majority would often come by chance.
constexpr std::size_t pairs_to_believe = 7;
constexpr int pairs_excused = 1;

struct cliff {
  workload load;
  std::vector<finding> findings;
};

figures measure(const workload& load, contestant who, const options& chosen) {
  const auto run = who == contestant::objmon ? run_subject : run_std;
  const auto patience = static_cast<unsigned>(std::ceil(chosen.patience + (2 * chosen.seconds)));
  try {
    return in_fresh_process(patience, [&] { return run(load, chosen.seconds); });
  } catch (const failed_run& failure) {
    throw failed_run{name_of(who) + " " + failure.what()};
  }
}

// The contestants take turns to go first.
pair_of_runs measure_pair(const workload& load, std::size_t round, const options& chosen) {
  pair_of_runs pair;
  if ((load.number + round) % 2 == 0) {
    pair.ours = measure(load, contestant::objmon, chosen);
    pair.theirs = measure(load, contestant::standard, chosen);
  } else {
    pair.theirs = measure(load, contestant::standard, chosen);
    pair.ours = measure(load, contestant::objmon, chosen);
  }
  if (chosen.replay) {
    std::cout << "  objmon: " << describe(pair.ours) << "\n     std: " << describe(pair.theirs)
              << '\n';
  }
  return pair;
}

// A hunt drops a workload as soon as it is cleared. A replay makes every run.
std::vector<finding> examine(const workload& load, const options& chosen) {
  std::vector<pair_of_runs> pairs;
  std::vector<finding> findings;
  do {
    pairs.push_back(measure_pair(load, pairs.size(), chosen));
    findings = broken_limits(pairs, pairs_excused);
  } while (pairs.size() < pairs_to_believe && (chosen.replay || !findings.empty()));
  return findings;
}

std::vector<workload> choose_workloads(const options& chosen) {
  if (chosen.replay) {
    return {workload_numbered(*chosen.replay)};
  }
  const std::uint32_t seed = chosen.seed.value_or(std::random_device{}());
  std::cout << "Seed " << seed << ".\n";
  dice numbers{seed};
  std::vector<workload> loads(chosen.count);
  std::ranges::generate(loads, [&] { return workload_numbered(numbers.roll()); });
  return loads;
}

void print_replay(const workload& load) {
  std::cout << "  " << describe(load) << "\n  ./dev bench --hunt --replay " << load.number << '\n';
}

void print_worst_first(std::vector<cliff> cliffs) {
  std::ranges::sort(cliffs, std::greater{},
                    [](const cliff& each) { return each.findings[0].factor; });
  for (const cliff& each : cliffs) {
    std::cout << '\n';
    for (const finding& broken : each.findings) {
      std::cout << broken.text << '\n';
    }
    print_replay(each.load);
  }
}

int hunt(const std::vector<workload>& loads, const options& chosen) {
  std::vector<cliff> cliffs;
  std::size_t failures = 0;
  std::size_t done = 0;
  for (const workload& load : loads) {
    try {
      if (auto findings = examine(load, chosen); !findings.empty()) {
        cliffs.push_back({load, std::move(findings)});
      }
    } catch (const failed_run& failure) {
      ++failures;
      std::cout << "FAILED: " << failure.what() << '\n';
      print_replay(load);
    }
    if (++done % 50 == 0) {
      std::cerr << done << " of " << loads.size() << " tried, " << cliffs.size() << " cliff(s)\n";
    }
  }
  print_worst_first(cliffs);
  const auto fairer = std::ranges::count_if(cliffs, [](const cliff& each) {
    return std::ranges::all_of(each.findings, &finding::is_fairer);
  });
  std::cout << "\nA cliff costs over " << tolerated_factor << " times what std does. "
            << describe_floors() << '\n'
            << loads.size() << " workload(s), " << cliffs.size() << " cliff(s), " << failures
            << " failure(s)\n"
            << fairer << " of the cliffs are only in a p99 beyond which std's waits are longer\n";
  return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int obey(const options& chosen) {
  if (chosen.help) {
    std::cout << usage;
    return EXIT_SUCCESS;
  }
  steps_for(0);  // calibrates once, while nothing else runs
  const std::vector<workload> loads = choose_workloads(chosen);
  if (chosen.list || chosen.replay) {
    for (const workload& load : loads) {
      std::cout << load.number << ": " << describe(load) << '\n';
    }
  }
  if (chosen.list) {
    return EXIT_SUCCESS;
  }
  if (chosen.only) {
    // In this process, for a profiler or a debugger.
    const auto run = chosen.only == contestant::objmon ? run_subject : run_std;
    std::cout << describe(run(loads.front(), chosen.seconds)) << '\n';
    return EXIT_SUCCESS;
  }
  return hunt(loads, chosen);
}

}  // namespace
}  // namespace bench::hunt

int main(int argc, char** argv) {
  std::cout << std::unitbuf;
  try {
    return bench::hunt::obey(bench::hunt::parse_options({argv + 1, argv + argc}));
  } catch (const std::invalid_argument& error) {
    std::cerr << "hunt: " << error.what() << '\n' << bench::hunt::usage;
    return 2;
  }
}
