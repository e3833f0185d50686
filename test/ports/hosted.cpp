// Runs the port suite where there is std::thread.
#include <cstdio>
#include <thread>

#include "ports/suite.hpp"

namespace {

struct harness {
  static void expect(bool holds, const char* expectation) {
    std::printf("%s %s\n", holds ? "ok    " : "FAILED", expectation);
    failures += holds ? 0 : 1;
  }

  static void concurrently(void (*first)(), void (*second)()) {
    std::jthread one{first};
    std::jthread other{second};
  }

  static inline int failures = 0;
};

}  // namespace

int main() {
  using tests = port_suite::tests<harness>;
  tests::run();
  tests::memory_is_aligned_and_separate();
  tests::exit_is_noticed();
  return harness::failures == 0 ? 0 : 1;
}
