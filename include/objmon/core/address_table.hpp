// A hash table that one context keeps by the addresses of monitors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>

#include <objmon/core/context_memory.hpp>
#include <objmon/core/word.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

/// Whether a table on the port's pages should move to a quarter of its capacity. A small one stays
/// as it is, so that only a thread with thousands of holds ever maps memory twice.
template <class Entry>
constexpr bool should_shrink(std::uint32_t size, std::uint32_t capacity) noexcept {
  constexpr std::size_t small = std::size_t{64} * 1024;
  return capacity * sizeof(Entry) > small && size < capacity / 16;
}

/// Open addressing on the port's pages, since the library may be running inside malloc. The key of
/// an `Entry` is its `word`, which is null by default.
template <class Entry>
class address_table {
 public:
  [[nodiscard]] std::uint32_t size() const noexcept { return size_; }

  /// Null for a monitor that is not in the table.
  [[nodiscard]] Entry* find(const lock_word* word) const noexcept {
    Entry* place = size_ != 0 ? &entries_[position(word)] : nullptr;
    return place != nullptr && place->word != nullptr ? place : nullptr;
  }

  /// Makes room for one more entry. False when memory has run out.
  [[nodiscard]] bool reserve_one() noexcept {
    return 2 * (size_ + 1) <= capacity_ || resize(capacity_ == 0 ? first_capacity : 2 * capacity_);
  }

  /// Adds the entry, or replaces that of its monitor. False when memory has run out.
  [[nodiscard]] bool put(const Entry& entry) noexcept {
    if (Entry* earlier = find(entry.word)) {
      *earlier = entry;
      return true;
    }
    if (!reserve_one()) {
      return false;
    }
    entries_[position(entry.word)] = entry;
    ++size_;
    return true;
  }

  /// For a monitor that is in the table.
  void erase(const lock_word* word) noexcept {
    std::uint32_t index = position(word);
    entries_[index] = {};
    --size_;
    // The gap would hide the entries that had probed past it.
    for (index = after(index); entries_[index].word != nullptr; index = after(index)) {
      const Entry moved = entries_[index];
      entries_[index] = {};
      entries_[position(moved.word)] = moved;
    }
    if (should_shrink<Entry>(size_, capacity_)) {
      (void)resize(capacity_ / 4);
    }
  }

  /// Keeps no more than its first page.
  void clear() noexcept {
    if (capacity_ > first_capacity) {
      platform::deallocate(entries_, capacity_ * sizeof(Entry));
      *this = {};
    }
    for (std::uint32_t index = 0; size_ != 0 && index < capacity_; ++index) {
      entries_[index] = {};
    }
    size_ = 0;
  }

  /// Unused entries name no monitor.
  [[nodiscard]] const Entry* begin() const noexcept { return entries_; }
  [[nodiscard]] const Entry* end() const noexcept { return entries_ + capacity_; }

 private:
  static constexpr auto first_capacity =
      static_cast<std::uint32_t>(platform::limits.page / sizeof(Entry));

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
    void* memory = context_memory::allocate(capacity * sizeof(Entry));
    if (memory == nullptr) {
      return false;
    }
    const address_table old = *this;
    entries_ = ::new (memory) Entry[capacity];
    capacity_ = capacity;
    for (const Entry& moved : old) {
      if (moved.word != nullptr) {
        entries_[position(moved.word)] = moved;
      }
    }
    if (old.entries_ != nullptr) {
      platform::deallocate(old.entries_, old.capacity_ * sizeof(Entry));
    }
    return true;
  }

  Entry* entries_ = nullptr;
  std::uint32_t capacity_ = 0;
  std::uint32_t size_ = 0;
};

}  // namespace objmon::detail
