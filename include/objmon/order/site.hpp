// Where a lock was taken.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <source_location>
#include <span>
#include <string_view>

#include <objmon/arch/compiler.hpp>
#include <objmon/order/chains.hpp>
#include <objmon/symbols/call_stack.hpp>
#include <objmon/util/fixed_array.hpp>

namespace objmon::detail {

/// What an acquisition knows at no cost. Any part may be missing.
struct order_site {
  const void* code = nullptr;    ///< An address in the function that locks.
  const void* caller = nullptr;  ///< That function's return address.
  std::source_location where{};
};

/// The callers beyond a site's own, for unoptimized code. There a standard guard locks from several
/// calls down, and the unwinder would be too slow for every acquisition.
struct outer_callers {
  std::uint8_t count = 0;
  fixed_array<const void*, 6>
      frames;  ///< Left unset past the count, to spare every lock the stores.

  /// Follows frame pointers from that of the function that locks, for as long as they look right.
  OBJMON_UNSANITIZED void follow([[maybe_unused]] const void* frame_pointer) noexcept {
#if defined(__x86_64__) || defined(__aarch64__)
    struct frame {
      const frame* outer;
      const void* return_address;
    };
    constexpr std::uintptr_t largest_frame = 1024;
    const auto* current = static_cast<const frame*>(frame_pointer);
    while (count < std::size(frames)) {
      const std::uintptr_t size = reinterpret_cast<std::uintptr_t>(current->outer) -
                                  reinterpret_cast<std::uintptr_t>(current);
      if (size == 0 || size > largest_frame || size % sizeof(frame) != 0) {
        return;
      }
      current = current->outer;
      frames[count++] = current->return_address;
    }
#endif
  }
};

/// A site with more of its callers.
class site_stack {
 public:
  /// Enough to get out of an unoptimized std::scoped_lock or condition.
  static constexpr std::size_t most_frames = 12;

  using frame_array = fixed_array<const void*, most_frames>;

  explicit site_stack(const order_site& site) noexcept
      : frames_{site.code, site.caller}, where_{site.where} {}

  site_stack(const order_site& site, const outer_callers& outer) noexcept : site_stack{site} {
    std::copy_n(&outer.frames[0], outer.count, &frames_[2]);
  }

  /// For the site that is running. It takes a microsecond or two.
  void unwind() noexcept {
    const call_stack stack = call_stack::capture();
    const std::size_t size = frames_[1] != nullptr ? 2 : 1;
    const std::span all = stack.addresses();
    const auto known = std::ranges::find(all, frames_[size - 1]);
    if (known != all.end()) {
      const std::span outer{known + 1, all.end()};
      std::copy_n(outer.begin(), std::min(outer.size(), most_frames - size), &frames_[size]);
    }
  }

  [[nodiscard]] std::uint64_t hash() const noexcept {
    std::uint64_t hash = extend_hash(0, where_.line());
    hash = extend_hash(hash, reinterpret_cast<std::uintptr_t>(where_.file_name()));
    for (std::size_t index = 0; index < most_frames && frames_[index] != nullptr; ++index) {
      hash = extend_hash(hash, reinterpret_cast<std::uintptr_t>(frames_[index]));
    }
    return hash;
  }

  [[nodiscard]] const frame_array& frames() const noexcept { return frames_; }
  [[nodiscard]] std::source_location where() const noexcept { return where_; }

 private:
  frame_array frames_;
  std::source_location where_;
};

/// A site as the graph keeps it. It has a copy of the file's name, whose module may be unloaded.
struct stored_site {
  std::uint64_t hash = 0;
  std::uint32_t next = 0;
  std::uint32_t uses = 0;  ///< By nodes and edges. One with none stays until room is needed.
  bool is_live = true;
  std::uint32_t line = 0;
  fixed_array<char, 64> file{};  ///< Without its folders.
  site_stack::frame_array frames{};

  explicit stored_site(const site_stack& site) noexcept
      : hash{site.hash()}, line{static_cast<std::uint32_t>(site.where().line())} {
    const std::string_view path = line != 0 ? site.where().file_name() : "";
    path.substr(path.find_last_of("/\\") + 1).copy(&file[0], sizeof file - 1);
    std::ranges::copy(site.frames(), &frames[0]);
  }
};

}  // namespace objmon::detail
