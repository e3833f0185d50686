// Random programs over monitor types in which every two policies meet.
#include "robustness/arguments.hpp"
#include "robustness/candidates.hpp"
#include "robustness/program.hpp"

int main(int count, char** arguments) {
  using namespace robustness;
  constexpr const char* usage = "properties SEED [PROGRAMS]";
  if (count < 2 || count > 3) {
    exit_with_usage(usage);
  }
  run_programs(arguments[0], number_from<unsigned>(arguments[1], usage),
               count == 3 ? number_from<unsigned>(arguments[2], usage) : 1);
}
