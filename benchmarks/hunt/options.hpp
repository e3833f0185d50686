// The hunt's command line.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace bench::hunt {

inline constexpr auto usage = R"(Usage: ./dev bench --hunt [COUNT] [OPTION...]

Runs COUNT random workloads (default 500) on the default monitor and on the standard library.

  --seed N             fixes the workloads; by default each hunt has new ones
  --list               shows the workloads, and runs nothing
  --replay N           runs the workload of this number, and shows every run
  --only objmon|std    with --replay: one run of one contestant, for a profiler
  --seconds S          length of a run, default 0.08
  --patience S         a run that is this late has hung, default 60
)";

enum class contestant { objmon, standard };

inline std::string name_of(contestant who) {
  return who == contestant::objmon ? "objmon" : "std";
}

struct options {
  std::uint32_t count = 500;
  std::optional<std::uint32_t> seed;
  std::optional<std::uint32_t> replay;
  std::optional<contestant> only;
  double seconds = 0.08;
  double patience = 60;
  bool list = false;
  bool help = false;
};

// Throws std::invalid_argument.
options parse_options(const std::vector<std::string>& arguments);

}  // namespace bench::hunt
