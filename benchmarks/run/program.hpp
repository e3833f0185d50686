// Finds the program, and checks that the loader will preload a library into it.
#pragma once

#include <elf.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "refusal.hpp"

namespace launcher {

namespace fs = std::filesystem;

/// Searches the PATH as a shell does.
inline fs::path find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    return name;
  }
  const char* search = std::getenv("PATH");  // NOLINT(concurrency-mt-unsafe): one thread
  std::istringstream directories{search != nullptr ? search + std::string{":"} : "/bin:/usr/bin"};
  for (std::string directory; std::getline(directories, directory, ':');) {
    fs::path candidate = fs::path{directory.empty() ? "." : directory} / name;
    if (access(candidate.c_str(), X_OK) == 0 && fs::is_regular_file(candidate)) {
      return candidate;
    }
  }
  throw refusal{refusal::not_found, "no program is called '" + name + "'"};
}

/// What decides which libraries an ELF file can load.
struct elf_file {
  explicit elf_file(const fs::path& path) {
    std::ifstream file{path, std::ios::binary};
    is_elf = read(file, 0, header) && std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0;
    Elf64_Phdr segment{};
    for (Elf64_Off index = 0; is_elf && index < header.e_phnum; ++index) {
      if (read(file, header.e_phoff + index * sizeof segment, segment) &&
          segment.p_type == PT_INTERP) {
        std::getline(file.seekg(static_cast<std::streamoff>(segment.p_offset)), loader, '\0');
      }
    }
  }

  [[nodiscard]] bool has_processor_of(const elf_file& other) const {
    return header.e_ident[EI_CLASS] == other.header.e_ident[EI_CLASS] &&
           header.e_machine == other.header.e_machine;
  }

  bool is_elf = false;
  Elf64_Ehdr header{};
  std::string loader;  ///< Empty if it is linked statically.

 private:
  template <class Record>
  static bool read(std::ifstream& file, Elf64_Off offset, Record& record) {
    file.seekg(static_cast<std::streamoff>(offset));
    return file.read(reinterpret_cast<char*>(&record), sizeof record).good();
  }
};

/// Empty unless the file is a script.
inline fs::path interpreter_of(const fs::path& path) {
  std::ifstream file{path};
  std::string name;
  if (file.get() == '#' && file.get() == '!') {
    std::string line;
    std::getline(file, line);
    std::istringstream{line} >> name;
  }
  return name;
}

/// Null if nothing stands in the way.
inline const char* obstacle_in(const fs::path& path, const struct stat& status) {
  constexpr mode_t set_group = S_ISGID | S_IXGRP;
  if ((status.st_mode & S_ISUID) != 0 || (status.st_mode & set_group) == set_group) {
    return "is setuid or setgid, so the loader may ignore a preloaded library";
  }
  if (getxattr(path.c_str(), "security.capability", nullptr, 0) > 0) {
    return "has file capabilities, so the loader may ignore a preloaded library";
  }
  if (access(path.c_str(), R_OK) != 0) {
    return "cannot be read, so there is no telling whether it would load a library";
  }
  const elf_file program{path};
  const elf_file own{"/proc/self/exe"};
  if (!program.is_elf) {
    return "is neither an ELF program nor a script that starts with #!";
  }
  if (!program.has_processor_of(own)) {
    return "is built for another processor";
  }
  if (program.loader.empty()) {
    return "is linked statically, so its locks cannot be replaced";
  }
  if (fs::path{program.loader}.filename() != fs::path{own.loader}.filename()) {
    return "does not use glibc";
  }
  return nullptr;
}

/// A script is judged by its interpreter.
inline void require_preloadable(fs::path path) {
  constexpr int most_interpreters = 5;  // Linux's limit.
  for (int depth = 0; depth <= most_interpreters; ++depth) {
    const std::string name = "'" + path.string() + "' ";
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) {
      throw refusal{refusal::not_found, name + "cannot be found"};
    }
    if (!S_ISREG(status.st_mode) || access(path.c_str(), X_OK) != 0) {
      throw refusal{refusal::cannot_run, name + "is not an executable file"};
    }
    if (fs::path interpreter = interpreter_of(path); !interpreter.empty()) {
      path = std::move(interpreter);
    } else if (const char* obstacle = obstacle_in(path, status)) {
      throw refusal{refusal::cannot_run, name + obstacle};
    } else {
      return;
    }
  }
}

}  // namespace launcher
