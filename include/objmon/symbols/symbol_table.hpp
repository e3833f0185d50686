// Turns return addresses into the user's functions, files and lines.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <objmon/symbols/source_frame.hpp>
#include <objmon/symbols/text.hpp>

#ifdef __linux__
#include <objmon/symbols/addr2line.hpp>
#endif

namespace objmon::detail {

/// For reports: it allocates, and starts a process for each module. So give it all of a report's
/// addresses at once, with no internal lock held. Their modules must still be loaded.
class symbol_table {
 public:
  explicit symbol_table(std::span<const void* const> addresses) {
    for (const void* address : addresses) {
      if (address != nullptr) {
        frames_[address] = {{address_text(address), {}, 0}};
      }
    }
#ifdef __linux__
    look_up_all();
#endif
  }

  /// The frames of a stack, innermost first, without those of objmon and the standard library.
  /// Addresses that the table was not given are left out.
  [[nodiscard]] std::vector<source_frame> frames_of(std::span<const void* const> stack) const {
    std::vector<source_frame> frames;
    for (const void* address : stack) {
      if (const auto found = frames_.find(address); found != frames_.end()) {
        frames.insert(frames.end(), found->second.begin(), found->second.end());
      }
    }
    return frames;
  }

  /// The first of those, as `frame_text` spells it.
  [[nodiscard]] std::string describe(std::span<const void* const> stack) const {
    const std::vector<source_frame> frames = frames_of(stack);
    return frames.empty() ? "an unknown place" : frame_text(frames.front());
  }

 private:
#ifdef __linux__
  struct queries {
    std::vector<const void*> addresses;
    std::vector<std::uintptr_t> offsets;
  };

  void look_up_all() {
    std::map<std::string, queries> by_module;
    for (auto& entry : frames_) {
      // The call itself, since what follows it may belong to another line.
      const module_offset call = find_module(reinterpret_cast<std::uintptr_t>(entry.first) - 1);
      if (is_library_module(call.path)) {
        entry.second.clear();
      } else if (!call.path.empty()) {
        by_module[call.path].addresses.push_back(entry.first);
        by_module[call.path].offsets.push_back(call.offset);
      }
    }
    for (const auto& [path, asked] : by_module) {
      look_up(path, asked);
    }
  }

  void look_up(const std::string& path, const queries& asked) {
    constexpr std::size_t per_command = 4000;  // Within Linux's least limit on arguments.
    const std::string module = path.substr(path.find_last_of('/') + 1);
    for (std::size_t first = 0; first < asked.offsets.size(); first += per_command) {
      const std::size_t count = std::min(per_command, asked.offsets.size() - first);
      std::size_t index = first;
      for (auto& answer : addr2line(path, std::span{asked.offsets}.subspan(first, count))) {
        const auto* offset = reinterpret_cast<const void*>(asked.offsets[index]);
        frames_[asked.addresses[index++]] =
            users_frames(std::move(answer), module + '+' + address_text(offset));
      }
    }
  }

  static std::vector<source_frame> users_frames(std::vector<source_frame> frames,
                                                const std::string& unnamed) {
    frames.resize(std::max<std::size_t>(frames.size(), 1));
    if (frames.size() == 1 && is_library_file(frames.front().file)) {
      // The function may be the user's all the same, if the frames inlined in it were missed.
      frames.front() = {frames.front().function, {}, 0};
    }
    std::erase_if(frames, [](const source_frame& each) {
      return is_library_symbol(each.function) || is_library_file(each.file);
    });
    for (source_frame& each : frames) {
      each.function = each.function.empty() ? unnamed : demangle(each.function);
    }
    return frames;
  }
#endif

  std::map<const void*, std::vector<source_frame>> frames_;
};

}  // namespace objmon::detail
