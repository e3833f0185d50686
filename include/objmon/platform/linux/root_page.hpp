// Keeps a pointer while no module that includes objmon is loaded, as in the midst of a hot reload.
// It is stored in a page that has a name in /proc/self/maps.
#pragma once

#include <fcntl.h>
#include <linux/memfd.h>

#include <cstddef>
#include <cstdlib>

#include <objmon/platform/linux/system.hpp>

namespace objmon::ports {

class root_page {
 public:
  /// Does nothing where the system refuses.
  static void drop(void* pointer) noexcept {
    const long file = linux_system::call(SYS_memfd_create, "objmon-root", MFD_CLOEXEC);
    if (file < 0) {
      return;
    }
    if (linux_system::call(SYS_write, file, &pointer, sizeof pointer) == sizeof pointer) {
      (void)linux_calls::map(sizeof pointer, static_cast<int>(file));
    }
    linux_system::call(SYS_close, file);
  }

  /// Null if there is none.
  static void* find() noexcept {
    const long file =
        linux_system::call(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (file < 0) {
      return nullptr;
    }
    root_page reader;
    char text[1024];
    for (long size = 0; (size = linux_system::call(SYS_read, file, text, sizeof text)) > 0;) {
      for (long index = 0; index < size; ++index) {
        reader.read(text[index]);
      }
    }
    linux_system::call(SYS_close, file);
    return reader.found_;
  }

 private:
  /// A line starts with a mapping's address, and its first slash starts the mapping's path.
  void read(char letter) noexcept {
    if (length_ < sizeof line_ - 1 && letter != '\n') {
      line_[length_++] = letter;
    } else if (letter == '\n') {
      line_[length_] = '\0';
      length_ = 0;
      const char* path = __builtin_strchr(line_, '/');
      if (path != nullptr && __builtin_strcmp(path, "/memfd:objmon-root (deleted)") == 0) {
        found_ = *reinterpret_cast<void**>(std::strtoul(line_, nullptr, 16));
      }
    }
  }

  char line_[160]{};
  std::size_t length_ = 0;
  void* found_ = nullptr;
};

}  // namespace objmon::ports
