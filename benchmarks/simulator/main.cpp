// Simulates one run, and prints its figures as JSON. driver.py makes tables and charts of many.
//
//   bench_simulator CONTESTANT [NAME=VALUE]...
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include "simulator/caches.hpp"
#include "simulator/run.hpp"

namespace sim {
namespace {

class settings {
 public:
  explicit settings(std::span<char*> arguments) {
    for (const std::string argument : arguments) {
      const std::size_t equals = argument.find('=');
      given_[argument.substr(0, equals)] = argument.substr(equals + 1);
    }
  }

  template <class T>
  void take(const std::string& name, T& value, double least, double most) {
    const auto found = given_.extract(name);
    if (found.empty()) {
      return;
    }
    const char* text = found.mapped().c_str();
    char* end = nullptr;
    const double number = std::strtod(text, &end);
    const bool is_in_range = number >= least && number <= most;
    if (end == text || *end != '\0' || !is_in_range ||
        static_cast<double>(static_cast<T>(number)) != number) {
      throw std::invalid_argument{name + " cannot be '" + found.mapped() + "'"};
    }
    value = static_cast<T>(number);
  }

  void require_all_taken() const {
    if (!given_.empty()) {
      throw std::invalid_argument{"there is no setting '" + given_.begin()->first + "'"};
    }
  }

 private:
  std::map<std::string, std::string> given_;
};

run_plan plan_from(settings given) {
  constexpr double most_threads = 1024;
  run_plan plan;
  machine_plan& machine = plan.machine;
  given.take("cores", machine.cores, 1, max_cores);
  given.take("cores_per_socket", machine.cores_per_socket, 1, max_cores);
  given.take("seed", machine.seed, 0, 1e15);
  for (const named_cost& cost : cost_names) {
    given.take(std::string{cost.name}, machine.charges.*cost.value, 0.01, 1e9);
  }
  double milliseconds = 20;
  given.take("milliseconds", milliseconds, 0.001, 60'000);
  double warm_up = 5;
  given.take("warm_up", warm_up, 0, 60'000);
  machine.count_from = warm_up * 1e6;
  machine.count_until = machine.count_from + milliseconds * 1e6;

  plan.threads = machine.cores;
  given.take("threads", plan.threads, 1, most_threads);
  given.take("bystanders", plan.bystanders, 0, most_threads);
  given.take("locks", plan.locks, 1, 10'000);
  given.take("lines", plan.lines, 0, 64);
  given.take("section_ns", plan.section_ns, 0, 1e8);
  given.take("outside_ns", plan.outside_ns, 0, 1e8);
  given.take("read_share", plan.read_share, 0, 1);
  given.take("uses", plan.uses, 0, 1e7);
  given.require_all_taken();
  return plan;
}

const contestant& contestant_named(const std::string& name) {
  for (const contestant& each : contestants()) {
    if (each.name == name) {
      return each;
    }
  }
  throw std::invalid_argument{"there is no contestant '" + name + "'"};
}

void print(const run_plan& plan, const run_result& result) {
  const double length = plan.machine.count_until - plan.machine.count_from;
  const double seconds = length / 1e9;
  std::printf(R"({"operations_per_us": %.6g, "busy_cores": %.4g, "worst_share": %.4g, )"
              R"("p99_wait_us": %.6g, "worst_wait_us": %.6g, "sleeps_per_s": %.6g, )"
              R"("heavy_fences_per_s": %.6g, "interrupted_percent": %.4g})"
              "\n",
              result.operations / length * 1e3, result.used.cpu / length, result.worst_share,
              result.p99_wait_ns / 1e3, result.worst_wait_ns / 1e3, result.used.sleeps / seconds,
              result.used.heavy_fences / seconds,
              100 * result.used.interrupted / std::max(result.used.cpu, 1.0));
}

}  // namespace
}  // namespace sim

int main(int argc, char** argv) try {
  const std::span arguments{argv, static_cast<std::size_t>(argc)};
  if (arguments.size() < 2) {
    throw std::invalid_argument{"usage: bench_simulator CONTESTANT [NAME=VALUE]..."};
  }
  const sim::contestant& chosen = sim::contestant_named(arguments[1]);
  const sim::run_plan plan = sim::plan_from(sim::settings{arguments.subspan(2)});
  sim::print(plan, chosen.run(plan));
} catch (const std::invalid_argument& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
