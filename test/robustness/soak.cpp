// Oversubscribed stress over monitor types in which every two policies meet. See ./dev soak.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>

#include "robustness/arguments.hpp"
#include "robustness/stress.hpp"

int main(int count, char** arguments) {
  using namespace robustness;
  constexpr const char* usage = "soak MINUTES [SEED], with MINUTES above 0 and at most 1000000";
  const double minutes = count == 2 || count == 3 ? number_from<double>(arguments[1], usage) : 0;
  const bool in_range = minutes > 0 && minutes <= 1e6;
  if (!in_range) {
    exit_with_usage(usage);
  }
  const unsigned seed =
      count == 3 ? number_from<unsigned>(arguments[2], usage) : std::random_device{}();
  std::printf("Soaking %zu monitor types for %g min, with seed %u\n", candidates().size(), minutes,
              seed);

  stress soak{seed};
  const auto began = stress::clock::now();
  for (double elapsed = 0; elapsed < minutes;) {
    std::fflush(stdout);
    elapsed = std::min(elapsed + 1, minutes);
    const std::chrono::duration<double> seconds{60 * elapsed};
    soak.run_until(began + std::chrono::ceil<stress::clock::duration>(seconds));
    const tally done = soak.total();
    std::printf("%g min: %ju operations, %ju contended\n", elapsed, done.operations,
                done.contended);
  }
  soak.print_table();
  std::puts("Nothing was lost.");
}
