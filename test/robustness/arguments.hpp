// The numbers on a program's command line.
#pragma once

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <system_error>

namespace robustness {

[[noreturn]] inline void exit_with_usage(const char* usage) {
  std::fprintf(stderr, "Usage: %s\n", usage);
  std::_Exit(2);
}

template <class Number>
Number number_from(std::string_view text, const char* usage) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end()) {
    exit_with_usage(usage);
  }
  return value;
}

}  // namespace robustness
