// Random programs over monitor types in which every two policies meet, and over a few that share.
#include "robustness/arguments.hpp"
#include "robustness/candidates.hpp"
#include "robustness/program.hpp"
#include "robustness/shared_program.hpp"

int main(int count, char** arguments) {
  using namespace robustness;
  constexpr const char* usage = "properties SEED [PROGRAMS]";
  if (count < 2 || count > 3) {
    exit_with_usage(usage);
  }
  const auto seed = number_from<unsigned>(arguments[1], usage);
  const unsigned programs = count == 3 ? number_from<unsigned>(arguments[2], usage) : 1;
  run_programs<program>(arguments[0], seed, programs);
  run_programs<shared_program>(arguments[0], seed, programs);
}
