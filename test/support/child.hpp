// Runs code in a child process: for aborts, their messages, and changes that cannot be undone.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ostream>
#include <source_location>
#include <string>
#include <string_view>

#include "support/threads.hpp"

namespace support {

struct child_result {
  int status = 0;      ///< From waitpid.
  std::string output;  ///< Standard output and error.

  [[nodiscard]] bool succeeded() const { return WIFEXITED(status) && WEXITSTATUS(status) == 0; }

  [[nodiscard]] bool printed(std::string_view text) const {
    return output.find(text) != std::string::npos;
  }

  [[nodiscard]] bool aborted_with(std::string_view text) const {
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT && printed(text);
  }

  friend std::ostream& operator<<(std::ostream& out, const child_result& child) {
    return out << "wait status " << child.status << ", output: " << child.output;
  }
};

/// The assertion for a child, whose test framework's verdict would die with it.
inline void expect(bool holds, std::source_location where = std::source_location::current()) {
  if (!holds) {
    give_up("this expectation does not hold", where);
  }
}

/// Forks, runs `work` and exits with 0. A child that hangs dies of SIGALRM.
///
/// ThreadSanitizer lets the child start threads only if the parent had no others at the fork.
template <class Work>
[[nodiscard]] child_result in_child_process(Work work) {
  int ends[2]{};
  expect(pipe(ends) == 0);
  std::fflush(nullptr);
  const pid_t child = fork();
  expect(child >= 0);
  if (child == 0) {
    dup2(ends[1], STDOUT_FILENO);
    dup2(ends[1], STDERR_FILENO);
    // The test framework's handlers would report the crash as their own.
    for (const int number : {SIGABRT, SIGALRM, SIGSEGV}) {
      std::signal(number, SIG_DFL);
    }
    alarm(2 * patience.count());
    work();
    std::fflush(nullptr);
    _exit(0);
  }
  close(ends[1]);
  child_result result;
  char buffer[256];
  for (ssize_t size = 0; (size = read(ends[0], buffer, sizeof buffer)) > 0;) {
    result.output.append(buffer, static_cast<std::size_t>(size));
  }
  close(ends[0]);
  expect(waitpid(child, &result.status, 0) == child);
  return result;
}

}  // namespace support
