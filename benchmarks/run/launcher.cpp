// objmon-run: preloads a library and then becomes the program, which so keeps its process id, its
// signals and its exit status.
//
// NOLINTBEGIN(concurrency-mt-unsafe): it has one thread
#include <getopt.h>
#include <unistd.h>

#include <cctype>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <iostream>
#include <sstream>
#include <string>

#include "program.hpp"
#include "refusal.hpp"

namespace launcher {
namespace {

constexpr const char* usage = R"(Usage: objmon-run [OPTION...] -- PROGRAM [ARGUMENT...]

Runs a program with its pthread mutexes, conditions and rwlocks on objmon.

  --policy POLICY   use this policy instead of the default
  --profile         at exit, report where time was lost to locks
  --order           report locks that are taken in conflicting orders
  --print-library   print the library that would be preloaded, and run nothing
  --help            show this text

The policies:
)";

struct options {
  std::string policy = "default";
  std::string report;  ///< Empty, "profile" or "order".
  bool prints_library = false;
  bool prints_help = false;
  char** command = nullptr;
};

std::string policy_list() {
  std::string list;
  std::istringstream built{OBJMON_RUN_POLICY_NAMES};
  for (std::string name; std::getline(built, name, ';');) {
    list += "  " + name + "\n";
  }
  return list;
}

std::string without_spaces(std::string text) {
  std::erase(text, ' ');
  return text;
}

/// As the build spells it.
std::string find_policy(const std::string& wanted) {
  std::istringstream built{OBJMON_RUN_POLICY_NAMES};
  for (std::string name; std::getline(built, name, ';');) {
    if (without_spaces(name) == without_spaces(wanted)) {
      return name;
    }
  }
  std::string list = policy_list();
  list.pop_back();
  throw refusal{refusal::bad_usage, "no policy is called '" + wanted + "'. Choose among:\n" + list};
}

void choose_report(options& chosen, const std::string& report) {
  if (!chosen.report.empty() && chosen.report != report) {
    throw refusal{refusal::bad_usage,
                  "choose one of --profile and --order: checking the order distorts a profile"};
  }
  chosen.report = report;
}

options parse(int count, char** arguments) {
  constexpr option known[]{
      {"policy", required_argument, nullptr, 'p'}, {"profile", no_argument, nullptr, 'f'},
      {"order", no_argument, nullptr, 'o'},        {"print-library", no_argument, nullptr, 'l'},
      {"help", no_argument, nullptr, 'h'},         {},
  };
  options chosen;
  for (;;) {
    const std::string given = optind < count ? arguments[optind] : "";
    switch (getopt_long(count, arguments, "+:h", known, nullptr)) {
      case 'p':
        chosen.policy = find_policy(optarg);
        break;
      case 'f':
        choose_report(chosen, "profile");
        break;
      case 'o':
        choose_report(chosen, "order");
        break;
      case 'l':
        chosen.prints_library = true;
        break;
      case 'h':
        chosen.prints_help = true;
        break;
      case ':':
        throw refusal{refusal::bad_usage, given + " needs a value. See --help"};
      case '?':
        throw refusal{refusal::bad_usage, "no option is called '" + given + "'. See --help"};
      default:
        chosen.command = arguments + optind;
        return chosen;
    }
  }
}

/// The libraries lie beside the launcher in a build, and in their own folder once installed.
fs::path library_for(const options& chosen) {
  std::string name = chosen.policy;
  for (char& each : name) {
    each = std::isalnum(static_cast<unsigned char>(each)) != 0 ? each : '_';
  }
  name = "objmon-run-" + name + (chosen.report.empty() ? "" : "-" + chosen.report) + ".so";
  const fs::path here = fs::read_symlink("/proc/self/exe").parent_path();
  const fs::path installed = (here / OBJMON_RUN_LIBRARIES / name).lexically_normal();
  return fs::exists(installed) ? installed : here / name;
}

void prepend(const char* variable, std::string entry) {
  if (const char* others = std::getenv(variable); others != nullptr && *others != '\0') {
    entry += std::string{":"} + others;
  }
  setenv(variable, entry.c_str(), 1);
}

void preload(const fs::path& library) {
  const std::string path = library.string();
  if (access(path.c_str(), R_OK) != 0) {
    throw refusal{refusal::bad_usage, "cannot read its library, " + path};
  }
  if (path.find_first_of(":;$") != std::string::npos) {
    throw refusal{refusal::bad_usage, "the loader takes no path with ':', ';' or '$': " + path};
  }
  // A space ends an entry of LD_PRELOAD, but not one of the search path.
  if (path.find(' ') == std::string::npos) {
    prepend("LD_PRELOAD", path);
  } else {
    prepend("LD_LIBRARY_PATH", library.parent_path());
    prepend("LD_PRELOAD", library.filename());
  }
}

void launch(const options& chosen) {
  if (*chosen.command == nullptr) {
    throw refusal{refusal::bad_usage, "name a program to run. See --help"};
  }
  const fs::path program = find_program(*chosen.command);
  require_preloadable(program);
  preload(library_for(chosen));
  setenv("OBJMON_RUN_PROCESS", std::to_string(getpid()).c_str(), 1);
  execv(program.c_str(), chosen.command);
  throw refusal{refusal::cannot_run, "'" + program.string() + "': " + std::strerror(errno)};
}

}  // namespace
}  // namespace launcher

int main(int count, char** arguments) try {
  using namespace launcher;
  const options chosen = parse(count, arguments);
  if (chosen.prints_help) {
    std::cout << usage << policy_list();
  } else if (chosen.prints_library) {
    std::cout << library_for(chosen).string() << "\n";
  } else {
    launch(chosen);
  }
} catch (const std::exception& failure) {
  std::cerr << "objmon-run: " << failure.what() << "\n";
  const auto* refused = dynamic_cast<const launcher::refusal*>(&failure);
  return refused != nullptr ? refused->status : launcher::refusal::bad_usage;
}
// NOLINTEND(concurrency-mt-unsafe)
