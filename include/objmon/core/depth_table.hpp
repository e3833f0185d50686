// The depths of one context's monitors that fit neither a slot nor the word, or that inherit
// priority.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <type_traits>

#include <objmon/core/context_memory.hpp>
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

/// Whether a table on the port's pages should move to a quarter of its capacity. A small one stays
/// as it is, so that only a thread with thousands of holds ever maps memory twice.
template <class Entry>
constexpr bool should_shrink(std::uint32_t size, std::uint32_t capacity) noexcept {
  constexpr std::size_t small = std::size_t{64} * 1024;
  return capacity * sizeof(Entry) > small && size < capacity / 16;
}

/// Open addressing on the port's pages, since the library may be running inside malloc.
class depth_table {
 public:
  /// Zero levels for a monitor that is not in the table.
  [[nodiscard]] depth_entry entry_of(const lock_word* word) const noexcept {
    return size_ != 0 ? entries_[position(word)] : depth_entry{};
  }

  /// Zero removes a monitor that is in the table. False when memory has run out.
  [[nodiscard]] bool set(const lock_word* word, std::uint32_t levels,
                         bool inherits = false) noexcept {
    if (levels == 0) {
      erase(word);
      return true;
    }
    if (entry_of(word).levels == 0) {
      if (2 * (size_ + 1) > capacity_ && !resize(capacity_ == 0 ? first_capacity : 2 * capacity_)) {
        return false;
      }
      ++size_;
    }
    entries_[position(word)] = make_depth_entry(word, levels, inherits);
    return true;
  }

  /// Unused entries name no monitor.
  [[nodiscard]] const depth_entry* begin() const noexcept { return entries_; }
  [[nodiscard]] const depth_entry* end() const noexcept { return entries_ + capacity_; }

  /// These two are for a monitor that is in the table.
  void update(const lock_word* word, std::uint32_t levels) noexcept {
    entries_[position(word)] = make_depth_entry(word, levels);
  }

  void erase(const lock_word* word) noexcept {
    std::uint32_t index = position(word);
    entries_[index] = {};
    --size_;
    // The gap would hide the entries that had probed past it.
    for (index = after(index); entries_[index].word != nullptr; index = after(index)) {
      const entry moved = entries_[index];
      entries_[index] = {};
      entries_[position(moved.word)] = moved;
    }
    if (should_shrink<entry>(size_, capacity_)) {
      (void)resize(capacity_ / 4);
    }
  }

 private:
  using entry = depth_entry;

  static constexpr auto first_capacity =
      static_cast<std::uint32_t>(platform::limits.page / sizeof(entry));

  [[nodiscard]] std::uint32_t after(std::uint32_t index) const noexcept {
    return index + 1 == capacity_ ? 0 : index + 1;
  }

  /// Where the word is, or where it would go.
  [[nodiscard]] std::uint32_t position(const lock_word* word) const noexcept {
    std::uint32_t index = lock_word::index_of(word, capacity_);
    while (entries_[index].word != nullptr && entries_[index].word != word) {
      index = after(index);
    }
    return index;
  }

  bool resize(std::uint32_t capacity) noexcept {
    void* memory = context_memory::allocate(capacity * sizeof(entry));
    if (memory == nullptr) {
      return false;
    }
    const depth_table old = *this;
    entries_ = ::new (memory) entry[capacity];
    capacity_ = capacity;
    for (std::uint32_t index = 0; index < old.capacity_; ++index) {
      if (const entry& moved = old.entries_[index]; moved.word != nullptr) {
        entries_[position(moved.word)] = moved;
      }
    }
    if (old.entries_ != nullptr) {
      platform::deallocate(old.entries_, old.capacity_ * sizeof(entry));
    }
    return true;
  }

  entry* entries_ = nullptr;
  std::uint32_t capacity_ = 0;
  std::uint32_t size_ = 0;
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

}  // namespace objmon::detail
