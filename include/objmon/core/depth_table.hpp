// The depths of one context's monitors that fit neither a slot nor the word, or that inherit
// priority.
#pragma once

#include <cstdint>
#include <type_traits>

#include <objmon/core/address_table.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/word.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/util/fixed_array.hpp>

namespace objmon::detail {

struct depth_entry {
  const lock_word* word = nullptr;
  std::uint32_t levels : 31 = 0;
  std::uint32_t inherits : 1 = 0;  ///< The word is in the format of the kernel.
};

constexpr depth_entry make_depth_entry(const lock_word* word, std::uint32_t levels,
                                       bool inherits = false) noexcept {
  return {word, levels & 0x7FFF'FFFF, inherits ? 1U : 0U};
}

class depth_table : address_table<depth_entry> {
 public:
  using address_table::begin;
  using address_table::end;
  using address_table::erase;

  /// Zero levels for a monitor that is not in the table.
  [[nodiscard]] depth_entry entry_of(const lock_word* word) const noexcept {
    const depth_entry* found = find(word);
    return found != nullptr ? *found : depth_entry{};
  }

  /// Zero removes a monitor that is in the table. False when memory has run out.
  [[nodiscard]] bool set(const lock_word* word, std::uint32_t levels,
                         bool inherits = false) noexcept {
    if (levels == 0) {
      erase(word);
      return true;
    }
    return put(make_depth_entry(word, levels, inherits));
  }

  /// For a monitor that is in the table.
  void update(const lock_word* word, std::uint32_t levels) noexcept {
    *find(word) = make_depth_entry(word, levels);
  }
};

/// The same, in a few entries of fixed storage.
template <std::uint32_t Capacity>
class bounded_depth_table {
 public:
  [[nodiscard]] depth_entry entry_of(const lock_word* word) noexcept {
    const depth_entry* found = find(word);
    return found != nullptr ? *found : depth_entry{};
  }

  [[nodiscard]] bool set(const lock_word* word, std::uint32_t levels,
                         bool inherits = false) noexcept {
    depth_entry* found = find(word);
    found = found != nullptr ? found : find(nullptr);
    if (found != nullptr) {
      *found = make_depth_entry(levels != 0 ? word : nullptr, levels, inherits);
    }
    return found != nullptr;
  }

  [[nodiscard]] const depth_entry* begin() const noexcept { return &entries_[0]; }
  [[nodiscard]] const depth_entry* end() const noexcept { return begin() + Capacity; }

 private:
  depth_entry* find(const lock_word* word) noexcept {
    for (depth_entry& each : entries_) {
      if (each.word == word) {
        return &each;
      }
    }
    return nullptr;
  }

  fixed_array<depth_entry, Capacity> entries_;
};

using spill_table = std::conditional_t<platform::limits.spilled_holds == 0, depth_table,
                                       bounded_depth_table<platform::limits.spilled_holds>>;

/// What it means when a `spill_table` takes no more.
inline constexpr failure_cause full_spill_table =
    platform::limits.spilled_holds == 0 ? failure_cause::out_of_memory : failure_cause::hold_limit;

}  // namespace objmon::detail
