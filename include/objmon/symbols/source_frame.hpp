// A place in the source, and whether it is the user's.
#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include <objmon/symbols/text.hpp>

namespace objmon {

/// One call in a stack. A function that was inlined has a frame of its own.
struct source_frame {
  /// The function's name. With no symbol, it is the module and an offset, as in `game+0x1a2b`.
  std::string function;
  /// The path of the source file, or an empty string where there is no debug information.
  std::string file;
  /// The line in that file, or zero.
  std::uint32_t line = 0;

  /// Compares the members in order.
  friend std::strong_ordering operator<=>(const source_frame&, const source_frame&) = default;
};

namespace detail {

/// Whether a mangled name is in the namespace of objmon or of the standard library.
[[nodiscard]] inline bool is_library_symbol(std::string_view name) noexcept {
  if (!name.starts_with("_Z")) {
    return name == "_start";
  }
  if (name.starts_with("_ZL") && name.find("__gthread_") != std::string_view::npos) {
    return true;  // libstdc++'s own wrappers of pthreads.
  }
  // These letters come before the outermost name: local, nested, and a member's qualifiers.
  name.remove_prefix(std::min(name.find_first_not_of("ZNVKRO", 2), name.size()));
  return name.starts_with("6objmon") || name.starts_with("St") || name.starts_with("9__gnu_cxx");
}

/// Debug information gives some inlined functions no mangled name, so their file has to tell.
[[nodiscard]] inline bool is_library_file(std::string_view path) noexcept {
  return path.find("include/objmon/") != std::string_view::npos ||
         path.find("/include/c++/") != std::string_view::npos ||
         path.ends_with("/bits/gthr-default.h");
}

/// Whether a shared object is the C or C++ library, or the one that objmon-run preloads.
[[nodiscard]] inline bool is_library_module(std::string_view path) noexcept {
  const std::string_view name = path.substr(path.find_last_of('/') + 1);
  return name.starts_with("libc.so") || name.starts_with("ld-musl-") ||
         name.starts_with("libstdc++.so") || name.starts_with("libc++.so") ||
         name.starts_with("objmon-run-");
}

/// "load(int) at assets.cpp:12", on one line, and without the file's folders.
[[nodiscard]] inline std::string frame_text(const source_frame& frame) {
  std::string text = frame.function;
  if (!frame.file.empty()) {
    text += " at " + frame.file.substr(frame.file.find_last_of('/') + 1);
    text += frame.line != 0 ? ':' + std::to_string(frame.line) : "";
  }
  return escape(text);
}

}  // namespace detail
}  // namespace objmon
