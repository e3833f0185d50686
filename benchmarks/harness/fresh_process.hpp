// Runs a measurement in a child process, so that it inherits nothing from earlier ones.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "harness/require.hpp"

namespace bench {

struct failed_run : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The caller must be the only thread. Throws failed_run if the child hangs or gives no result.
template <class Measure, class Result = std::invoke_result_t<Measure>>
  requires std::is_trivially_copyable_v<Result> && (sizeof(Result) <= PIPE_BUF)
Result in_fresh_process(unsigned patience_seconds, Measure measure) {
  constexpr auto size = static_cast<ssize_t>(sizeof(Result));
  std::array<int, 2> ends{};
  require(pipe(ends.data()) == 0, "a pipe can be made");
  const auto [reading, writing] = ends;
  const pid_t child = fork();
  require(child >= 0, "a process can be started");
  if (child == 0) {
    alarm(patience_seconds);
    const Result result = measure();
    std::_Exit(write(writing, &result, sizeof result) == size ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  close(writing);
  Result result{};
  const bool received = read(reading, &result, sizeof result) == size;
  close(reading);
  int status = 0;
  require(waitpid(child, &status, 0) == child, "a process can be awaited");
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM) {
    throw failed_run{"hung for " + std::to_string(patience_seconds) + " s"};
  }
  if (WIFSIGNALED(status)) {
    throw failed_run{"died of signal " + std::to_string(WTERMSIG(status))};
  }
  if (!received) {
    throw failed_run{"gave a wrong result"};
  }
  return result;
}

}  // namespace bench
