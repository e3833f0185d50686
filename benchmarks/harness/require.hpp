// How a workload checks its own result.
#pragma once

#include <cstdio>
#include <cstdlib>

namespace bench {

// Ends the program unless a workload's result is right. Any thread may call it.
[[noreturn, gnu::cold]] inline void wrong_result(const char* expectation) {
  std::fprintf(stderr, "WRONG RESULT: expected that %s\n", expectation);
  std::_Exit(EXIT_FAILURE);
}

inline void require(bool holds, const char* expectation) {
  if (!holds) [[unlikely]] {
    wrong_result(expectation);
  }
}

}  // namespace bench
