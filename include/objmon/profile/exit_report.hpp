// Writes the profile as the program ends. OBJMON_PROFILE includes this.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>

#include <objmon/arch/compiler.hpp>
#include <objmon/profile/profiler.hpp>
#include <objmon/symbols/text.hpp>
#include <objmon/tables/by_bucket.hpp>

namespace objmon::detail {

/// One for each module. The last to go reports, so that unloading a plug-in does not.
class exit_report {
 public:
  exit_report() noexcept { (void)count_module(1); }
  exit_report(const exit_report&) = delete;
  exit_report& operator=(const exit_report&) = delete;

  ~exit_report() {
    if (count_module(-1) == 0) {
      write();
    }
  }

 private:
  static int count_module(int change) noexcept {
    return by_bucket<int, part::profiled_modules>::with_cell(
        0, [change](int& modules) { return modules += change; });
  }

  /// Null if it is unset or empty.
  static const char* path_in(const char* variable) noexcept {
    const char* path = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): the program ends
    return path != nullptr && *path != '\0' ? path : nullptr;
  }

  static bool write_file(const char* path, const std::string& text) {
    std::FILE* file = std::fopen(path, "w");
    const bool is_written = file != nullptr && std::fputs(text.c_str(), file) >= 0;
    if (file != nullptr && std::fclose(file) == 0 && is_written) {
      return true;
    }
    std::perror(("objmon: cannot write " + quote(path)).c_str());
    return false;
  }

  static void write() {
    const lock_profile profile = profiler::collect();
    const std::string text = "objmon's profile\n\n" + full_report(profile, 10);
    if (const char* path = path_in("OBJMON_PROFILE_REPORT");
        path == nullptr || !write_file(path, text)) {
      std::fputs(text.c_str(), stderr);
    }
    if (const char* path = path_in("OBJMON_PROFILE_STACKS")) {
      write_file(path, to_folded_stacks(profile));
    }
  }
};

OBJMON_MODULE_LOCAL inline const exit_report report_at_exit;

}  // namespace objmon::detail
