// Measures one row. ./dev bench drives this program; run it directly under a profiler.
#include <algorithm>
#include <boost/config.hpp>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "harness/registry.hpp"
#include "harness/work.hpp"

namespace bench {
namespace {

constexpr auto usage =
    "Usage: bench --list [ROW...]\n"
    "       bench ROW SECONDS CONTESTANT... [--benchmark_OPTION...]\n"
    "A ROW is a listed name, or custom/THREADS/SECTION_NS/OUTSIDE_NS/LOCKS.";

row custom_row(const std::string& name) {
  std::string words = name;
  std::replace(words.begin(), words.end(), '/', ' ');
  std::istringstream input{words};
  std::string kind;
  shape size;
  input >> kind >> size.threads >> size.section_ns >> size.outside_ns >> size.locks;
  if (input.fail() || !input.eof() || kind != "custom" || std::min(size.threads, size.locks) < 1 ||
      std::min(size.section_ns, size.outside_ns) < 0) {
    throw std::invalid_argument{"no row is called '" + name + "'"};
  }
  std::ostringstream title;
  title << size.threads << " thread(s), " << size.locks << " lock(s), " << size.section_ns
        << " ns inside, " << size.outside_ns << " ns outside";
  return with_entrants({.name = name, .title = title.str(), .size = size, .workload = "contend"});
}

row find_row(const std::string& name) {
  for (const row& each : all_rows()) {
    if (each.name == name) {
      return each;
    }
  }
  return custom_row(name);
}

// One line of tab-separated fields, which lab/programs.py reads.
void describe(const row& listed) {
  constexpr const char* role_names[] = {"subject", "peer", "reference", "policy"};
  constexpr const char* metric_names[] = {"ns", "cpu_ns", "median_wait_ns", "p90_wait_ns",
                                          "p99_wait_ns"};
  const shape& size = listed.size;
  std::cout << listed.name << '\t' << listed.title << '\t' << listed.workload << '\t'
            << listed.target << '\t' << metric_names[static_cast<int>(listed.judged_by)] << '\t'
            << listed.wait_limit_ns;
  for (const int value :
       {size.threads, size.section_ns, size.outside_ns, size.locks, size.bystanders}) {
    std::cout << '\t' << value;
  }
  std::cout << '\t' << steps_for(size.section_ns) << '\t' << steps_for(size.outside_ns);
  for (const contestant& each : listed.contestants) {
    std::cout << '\t' << each.name << '\t' << role_names[static_cast<int>(each.plays)];
  }
  std::cout << '\n';
}

void list(const std::vector<std::string>& names) {
  std::cout << BOOST_COMPILER << '\n';
  if (names.empty()) {
    std::ranges::for_each(all_rows(), describe);
  }
  for (const std::string& name : names) {
    describe(find_row(name));
  }
}

void schedule(const row& measured, const std::string& name) {
  const auto found = std::ranges::find(measured.contestants, name, &contestant::name);
  if (found == measured.contestants.end()) {
    throw std::invalid_argument{measured.name + " has no contestant called '" + name + "'"};
  }
  const auto run = [entrant = *found, size = measured.size](benchmark::State& state) {
    state.SetLabel(entrant.name);
    entrant.run(state, size);
  };
  auto* scheduled = benchmark::RegisterBenchmark(measured.name.c_str(), run);
  if (measured.size.threads > 0) {
    scheduled->Iterations(1)->UseManualTime();
  } else {
    scheduled->MinTime(measured.size.seconds)->UseRealTime()->MeasureProcessCPUTime();
  }
}

void measure(const std::vector<std::string>& arguments) {
  if (arguments.size() < 3) {
    throw std::invalid_argument{"too few arguments"};
  }
  row measured = find_row(arguments[0]);
  std::istringstream{arguments[1]} >> measured.size.seconds;
  if (measured.size.seconds <= 0) {
    throw std::invalid_argument{"SECONDS must be a number above 0"};
  }
  measured.size.seconds *= measured.run_length;
  for (std::size_t index = 2; index < arguments.size(); ++index) {
    schedule(measured, arguments[index]);
  }
  steps_for(0);  // calibrates while nothing else runs
  // glibc's mutex skips its atomic instructions until the process has started a thread.
  std::thread{[] {}}.join();
  benchmark::RunSpecifiedBenchmarks();
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv, [] { std::cout << bench::usage << '\n'; });
  const std::vector<std::string> arguments{argv + 1, argv + argc};
  try {
    if (!arguments.empty() && arguments[0] == "--list") {
      bench::list({arguments.begin() + 1, arguments.end()});
    } else {
      bench::measure(arguments);
    }
  } catch (const std::invalid_argument& error) {
    std::cerr << "bench: " << error.what() << '\n' << bench::usage << '\n';
    return 2;
  }
  benchmark::Shutdown();
}
