// Writes the learned order as the program ends, to the files that the environment names.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/order/learned.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/symbols/text.hpp>

namespace objmon::detail {

class order_files {
 public:
  order_files() = default;
  order_files(const order_files&) = delete;
  order_files& operator=(const order_files&) = delete;

  /// A child that was forked since would overwrite its parent's files.
  ~order_files() {
    if (process().forks == forks_) {
      write("OBJMON_ORDER_RANKS", learned_ranks);
      write("OBJMON_ORDER_GRAPH", learned_graph);
    }
  }

 private:
  static void write(const char* variable, std::string (*make_text)()) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): only a setenv at the same time would race
    const char* path = std::getenv(variable);
    if (path == nullptr || *path == '\0') {
      return;
    }
    const std::string text = make_text();
    std::FILE* file = std::fopen(path, "w");
    const bool is_written = file != nullptr && std::fputs(text.c_str(), file) >= 0;
    if (file == nullptr || std::fclose(file) != 0 || !is_written) {
      const std::string line = "objmon: cannot write " + quote(path) + " for " + variable + '\n';
      platform::print_error(line.c_str());
    }
  }

  std::uint32_t forks_ = process().forks;
};

/// Each module writes the whole process's order as it ends, so the last one's stays.
OBJMON_MODULE_LOCAL inline const order_files files_of_order;

}  // namespace objmon::detail
