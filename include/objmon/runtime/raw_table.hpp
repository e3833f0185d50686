// Where raw monitors live, and how an id finds its own.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/fixed_array.hpp>
#include <objmon/diagnostics/name_table.hpp>
#include <objmon/monitor.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon {

/// Names one raw monitor of one table. A value-initialized id names none.
enum class raw_monitor_id : std::uint64_t {};

namespace detail {

/// Entries are reused but never freed before their table, so a stale id is safe to look up.
struct raw_entry {
  object_monitor monitor;
  /// The high half of the id, or zero while the entry is free. Only the monitor's holder clears it.
  arch::atomic<std::uint32_t> serial{0};

  // Guarded by the table's lock.
  std::uint32_t index = 0;
  std::uint32_t pending_enters = 0;
  raw_entry* next_free = nullptr;
  std::unique_ptr<char[]> name;
  name_link listing;  ///< Shows the monitor and its name in thread dumps.

  [[nodiscard]] OBJMON_INLINE bool is_named_by(raw_monitor_id id) const noexcept {
    const std::uint32_t own = serial.load(arch::relaxed);
    return own != 0 && own == static_cast<std::uint64_t>(id) >> 32;
  }
};

/// Every member but `find` needs `lock`.
class raw_table {
 public:
  mutable platform::lock lock;

  raw_table() = default;
  raw_table(const raw_table&) = delete;
  raw_table& operator=(const raw_table&) = delete;

  ~raw_table() {
    for (arch::atomic<raw_entry*>& chunk : chunks_) {
      delete[] chunk.load(arch::relaxed);
    }
  }

  /// Null for an id that is stale or was never issued.
  [[nodiscard]] OBJMON_INLINE raw_entry* find(raw_monitor_id id) const noexcept {
    raw_entry* entry = at(static_cast<std::uint32_t>(id));
    return entry != nullptr && entry->is_named_by(id) ? entry : nullptr;
  }

  /// Null when memory has run out.
  [[nodiscard]] raw_entry* allocate() noexcept {
    // One whose former users are still on their way out would make the new monitor wait for them.
    for (raw_entry** link = &free_; *link != nullptr; link = &(*link)->next_free) {
      if (raw_entry* entry = *link; !entry->monitor.in_use()) {
        *link = entry->next_free;
        return entry;
      }
    }
    return append();
  }

  [[nodiscard]] raw_monitor_id issue_id(raw_entry& entry) noexcept {
    last_serial_ = last_serial_ == UINT32_MAX ? 1 : last_serial_ + 1;
    entry.serial.store(last_serial_, arch::relaxed);
    return raw_monitor_id{std::uint64_t{last_serial_} << 32 | entry.index};
  }

  void free(raw_entry& entry) noexcept {
    entry.serial.store(0, arch::relaxed);
    entry.pending_enters = 0;
    entry.listing.detach();
    entry.name.reset();
    entry.next_free = free_;
    free_ = &entry;
  }

  template <class Visit>
  void for_each(Visit visit) noexcept {
    for (std::uint32_t index = first_index; index != next_index_; ++index) {
      visit(*at(index));
    }
  }

 private:
  /// Chunk N holds the indices of N bits, so none is ever moved. The smallest ones are skipped.
  static constexpr std::uint32_t first_index = 16;
  static constexpr std::size_t index_bits = 32;

  [[nodiscard]] OBJMON_INLINE raw_entry* at(std::uint32_t index) const noexcept {
    const auto top_bit = static_cast<std::size_t>(std::bit_width(index | 1)) - 1;
    // Acquire: partner of the release in `append`.
    raw_entry* chunk = chunks_[top_bit].load(arch::acquire);
    return chunk != nullptr ? chunk + (index - (1U << top_bit)) : nullptr;
  }

  raw_entry* append() noexcept {
    if (next_index_ == UINT32_MAX) {
      return nullptr;
    }
    if (std::has_single_bit(next_index_)) {
      auto* chunk = new (std::nothrow) raw_entry[next_index_];
      if (chunk == nullptr) {
        return nullptr;
      }
      // Release: partner of the acquire in `at`.
      chunks_[std::countr_zero(next_index_)].store(chunk, arch::release);
    }
    raw_entry* entry = at(next_index_);
    entry->index = next_index_++;
    return entry;
  }

  /// Tables start far apart, so that one's ids are all but sure to mean nothing to another.
  [[nodiscard]] std::uint32_t scattered_serial() const noexcept {
    const std::uint64_t seed =
        reinterpret_cast<std::uintptr_t>(this) + static_cast<std::uint64_t>(platform::now());
    return static_cast<std::uint32_t>(seed * 0x9E37'79B9'7F4A'7C15 >> 32);
  }

  fixed_array<arch::atomic<raw_entry*>, index_bits> chunks_{};
  std::uint32_t next_index_ = first_index;
  std::uint32_t last_serial_ = scattered_serial();
  raw_entry* free_ = nullptr;
};

}  // namespace detail
}  // namespace objmon
