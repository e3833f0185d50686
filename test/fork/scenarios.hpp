// Runs each scenario in a process of its own. A framework would double the time to compile.
#pragma once

#include <cstdio>
#include <initializer_list>
#include <string_view>

#include "support/child.hpp"

struct scenario {
  const char* title;
  void (*run)();
  bool applies = true;
};

/// Runs those whose title starts with `prefix`, and returns the program's exit status.
inline int run_scenarios(std::string_view prefix, std::initializer_list<scenario> all) {
  int passed = 0;
  int failed = 0;
  for (const scenario& each : all) {
    if (each.applies && std::string_view{each.title}.starts_with(prefix)) {
      const support::child_result child = support::in_child_process(each.run);
      ++(child.succeeded() ? passed : failed);
      std::printf("%s  %s\n%s", child.succeeded() ? "ok    " : "FAILED", each.title,
                  child.output.c_str());
    }
  }
  return passed != 0 && failed == 0 ? 0 : 1;
}
