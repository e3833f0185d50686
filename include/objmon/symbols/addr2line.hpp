// Asks addr2line about the code of this process. For Linux.
#pragma once

#include <cxxabi.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <objmon/symbols/source_frame.hpp>
#include <objmon/symbols/text.hpp>

namespace objmon::detail {

/// An address as the file of its executable or shared object has it.
struct module_offset {
  std::string path;  ///< Empty if no module has the address.
  std::uintptr_t offset = 0;
};

[[nodiscard]] inline std::string executable_path() {
  std::string path(PATH_MAX, '\0');
  const ssize_t size = readlink("/proc/self/exe", path.data(), path.size());
  path.resize(size > 0 ? static_cast<std::size_t>(size) : 0);
  return path;
}

[[nodiscard]] inline module_offset find_module(std::uintptr_t address) {
  struct search {
    std::uintptr_t address;
    const char* path = nullptr;
  } wanted{address};
  const auto try_module = [](dl_phdr_info* module, std::size_t, void* data) {
    auto& found = *static_cast<search*>(data);
    for (const auto& segment : std::span{module->dlpi_phdr, module->dlpi_phnum}) {
      const std::uintptr_t offset = found.address - module->dlpi_addr;
      if (segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz) {
        found = {offset, module->dlpi_name};
        return 1;
      }
    }
    return 0;
  };
  if (dl_iterate_phdr(try_module, &wanted) == 0) {
    return {{}, address};
  }
  const bool is_executable = wanted.path == nullptr || *wanted.path == '\0';
  return {is_executable ? executable_path() : wanted.path, wanted.address};
}

/// What a command prints, or nothing if it cannot run. It gets no environment, so that a library
/// which is preloaded here is not preloaded there.
[[nodiscard]] inline std::string output_of(std::vector<std::string> command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& each : command) {
    arguments.push_back(each.data());
  }
  arguments.push_back(nullptr);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    return {};
  }
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_adddup2(&streams, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&streams, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  char* no_variables = nullptr;
  const bool started =
      posix_spawnp(&child, arguments[0], &streams, nullptr, arguments.data(), &no_variables) == 0;
  posix_spawn_file_actions_destroy(&streams);
  close(ends[1]);

  std::string output;
  std::array<char, 1024> buffer{};
  for (ssize_t size = 0; (size = read(ends[0], buffer.data(), buffer.size())) != 0;) {
    if (size > 0) {
      output.append(buffer.data(), static_cast<std::size_t>(size));
    } else if (errno != EINTR) {
      break;
    }
  }
  close(ends[0]);
  while (started && waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  return output;
}

[[nodiscard]] inline std::string demangle(const std::string& name) {
  // A plain name, such as "f", would be taken for a type.
  char* readable = name.starts_with("_Z")
                       ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr)
                       : nullptr;
  std::string result = readable != nullptr ? readable : name;
  std::free(readable);
  return result;
}

/// From addr2line's two lines, such as "_Z4loadv" and "/src/a.cpp:12 (discriminator 1)". What it
/// does not know is empty. The function stays mangled.
[[nodiscard]] inline source_frame parse_frame(std::string_view function, std::string_view place) {
  source_frame frame{std::string{function != "??" ? function : ""}, {}, 0};
  const std::size_t colon = place.rfind(':');
  if (colon != std::string_view::npos && colon != 0 && !place.starts_with("??")) {
    frame.file = place.substr(0, colon);
    const std::string line{place.substr(colon + 1)};
    frame.line = static_cast<std::uint32_t>(std::strtoul(line.c_str(), nullptr, 10));
  }
  return frame;
}

/// For each offset, its frames from the innermost out. None if addr2line cannot say.
[[nodiscard]] inline std::vector<std::vector<source_frame>> addr2line(
    const std::string& path, std::span<const std::uintptr_t> offsets) {
  std::vector<std::string> command{"llvm-addr2line", "--addresses", "--functions", "--inlines",
                                   "--exe=" + path};
  for (const std::uintptr_t offset : offsets) {
    command.push_back(address_text(reinterpret_cast<const void*>(offset)));
  }
  // LLVM's comes first, since that of binutils 2.40 misses what clang has inlined.
  std::string output = output_of(command);
  if (output.empty()) {
    command.front() = "addr2line";
    output = output_of(command);
  }
  std::string_view rest = output;
  const auto next_line = [&rest] {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    return line;
  };
  std::vector<std::vector<source_frame>> answers;
  while (!rest.empty()) {
    if (const std::string_view line = next_line(); line.starts_with("0x")) {
      answers.emplace_back();
    } else if (!answers.empty()) {
      answers.back().push_back(parse_frame(line, next_line()));
    }
  }
  answers.resize(offsets.size());
  return answers;
}

}  // namespace objmon::detail
