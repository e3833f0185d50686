// Runs the models whose names start with any of the arguments, or all of them.
#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <iomanip>
#include <iostream>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "model/harness/explore.hpp"

namespace {

constexpr const char* usage = R"(Usage: models [OPTION...] [NAME_PREFIX...]
  --effort=N    explore N times as much (default: $OBJMON_MODEL_EFFORT, or 1)
  --seed=N      seed of the random search (default: $OBJMON_MODEL_SEED, or 1)
  --random=N    run N random executions of each model, and nothing else
  --brief       stop at the first failure, and print no history
  --weaken=FILE:FIRST_LINE:LAST_LINE:FROM:TO
                replace one memory order, or with FROM=fence remove a fence
Exits with 0 if all pass, 1 if one fails, and 2 on bad usage.
)";

std::vector<model::description>& models() {
  static std::vector<model::description> all;
  return all;
}

unsigned positive_number(std::string_view text) {
  unsigned value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end() || value == 0) {
    throw std::invalid_argument{"'" + std::string{text} + "' is not a positive number"};
  }
  return value;
}

unsigned from_environment(const char* name) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): there is one thread
  return text != nullptr ? positive_number(text) : 1;
}

/// Removes and returns the text up to the separator.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view field = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), field.size() + 1));
  return field;
}

model::weakening parse_weakening(std::string_view text) {
  return {take_until(text, ':'), positive_number(take_until(text, ':')),
          positive_number(take_until(text, ':')), take_until(text, ':'), text};
}

struct request {
  model::search_options options;
  std::vector<std::string_view> prefixes;

  explicit request(std::span<char*> arguments) {
    unsigned effort = from_environment("OBJMON_MODEL_EFFORT");
    options.seed = from_environment("OBJMON_MODEL_SEED");
    for (std::string_view value : arguments) {
      const std::string_view key = take_until(value, '=');
      if (key == "--effort") {
        effort = positive_number(value);
      } else if (key == "--seed") {
        options.seed = positive_number(value);
      } else if (key == "--random") {
        options.random_executions = positive_number(value);
        options.exhaustive_executions = 0;
      } else if (key == "--brief") {
        options.print_history = false;
      } else if (key == "--weaken") {
        options.weaken = parse_weakening(value);
      } else if (key.starts_with('-')) {
        throw std::invalid_argument{"no option is called " + std::string{key}};
      } else {
        prefixes.push_back(key);
      }
    }
    options.random_executions *= effort;
    options.exhaustive_executions *= effort;
  }

  [[nodiscard]] bool wants(std::string_view name) const {
    const auto matches = [name](std::string_view prefix) { return name.starts_with(prefix); };
    return prefixes.empty() || std::ranges::any_of(prefixes, matches);
  }
};

void print(const model::description& entry, const model::search_result& result) {
  constexpr std::array platforms{"heavy fence", "no heavy fence", "fence refused"};
  std::cout << (result.passed ? "ok     " : "FAILED ") << std::left << std::setw(44) << entry.name
            << std::setw(15) << platforms.at(static_cast<std::size_t>(entry.fences)) << std::right
            << std::setw(9) << result.executions << " executions";
  if (result.complete) {
    std::cout << ", exhaustive";
  } else if (result.bound >= 0) {
    std::cout << ", exhaustive to bound " << result.bound;
  }
  std::cout << (result.reached_weakening ? ", weakened\n" : "\n") << std::flush;
}

int run(const request& wanted) {
  int count = 0;
  int failures = 0;
  std::uint64_t executions = 0;
  for (const model::description& entry : models()) {
    if (wanted.wants(entry.name) && (failures == 0 || wanted.options.print_history)) {
      const model::search_result result = model::explore(entry, wanted.options);
      print(entry, result);
      ++count;
      failures += result.passed ? 0 : 1;
      executions += result.executions;
    }
  }
  if (count == 0) {
    throw std::invalid_argument{"no model has such a name"};
  }
  std::cout << count << " models, " << failures << " failed, " << executions << " executions\n";
  return failures == 0 ? 0 : 1;
}

}  // namespace

void model::enlist(const description& entry) {
  models().push_back(entry);
}

int main(int argc, char** argv) {
  try {
    return run(request{std::span{argv + 1, argv + argc}});
  } catch (const std::invalid_argument& error) {
    std::cerr << "models: " << error.what() << '\n' << usage;
    return 2;
  }
}
