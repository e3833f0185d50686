// Recursion counts of one context's monitors that could not have a slot.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>

#include <objmon/core/context_memory.hpp>
#include <objmon/core/word.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

/// Open addressing on the port's pages, since the library may be running inside malloc.
class depth_table {
 public:
  /// The count of a monitor that is in the table.
  [[nodiscard]] std::uint32_t& at(const lock_word& word) noexcept {
    return entries_[position(&word)].levels;
  }

  /// Adds a monitor with a count of zero. False when memory has run out.
  [[nodiscard]] bool insert(const lock_word& word) noexcept {
    if (2 * (size_ + 1) > capacity_ && !grow()) {
      return false;
    }
    entries_[position(&word)] = {&word, 0};
    ++size_;
    return true;
  }

  void erase(const lock_word& word) noexcept {
    std::uint32_t index = position(&word);
    entries_[index] = {};
    --size_;
    // The gap would hide the entries that had probed past it.
    for (index = after(index); entries_[index].word != nullptr; index = after(index)) {
      const entry moved = entries_[index];
      entries_[index] = {};
      entries_[position(moved.word)] = moved;
    }
  }

 private:
  struct entry {
    const lock_word* word = nullptr;
    std::uint32_t levels = 0;
  };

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

  bool grow() noexcept {
    constexpr auto first_capacity =
        static_cast<std::uint32_t>(platform::limits.page / sizeof(entry));
    const std::uint32_t capacity = capacity_ == 0 ? first_capacity : 2 * capacity_;
    void* memory = allocate_for_contexts(capacity * sizeof(entry));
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

}  // namespace objmon::detail
