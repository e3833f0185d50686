// Why the launcher will not start the program.
#pragma once

#include <stdexcept>
#include <string>

namespace launcher {

struct refusal : std::runtime_error {
  /// The exit statuses that `env` and `timeout` use.
  static constexpr int bad_usage = 125;
  static constexpr int cannot_run = 126;
  static constexpr int not_found = 127;

  refusal(int exit_status, const std::string& why) : runtime_error{why}, status{exit_status} {}

  int status;
};

}  // namespace launcher
