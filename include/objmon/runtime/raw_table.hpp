// Where raw monitors live, and how an id finds its own.
#pragma once

#include <cstdint>
#include <memory>
#include <new>
#include <utility>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/monitor.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/runtime/fork_check.hpp>
#include <objmon/tables/name_table.hpp>
#include <objmon/util/fixed_array.hpp>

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

/// Every member but `find` needs `lock`. None allocates, since malloc may use a raw monitor.
class raw_table {
 public:
  using entries = std::unique_ptr<raw_entry[]>;

  raw_table() = default;
  raw_table(const raw_table&) = delete;
  raw_table& operator=(const raw_table&) = delete;

  ~raw_table() {
    for (const chunk& each : chunks_) {
      delete[] each.entries;
    }
  }

  /// A fork may have caught another thread under it.
  [[nodiscard]] platform::lock& lock() const noexcept {
    fork_check_.run([this] {
      ::new (&lock_) platform::lock;
      free_ = nullptr;  // Its entries stay unused, since it may be half linked.
    });
    return lock_;
  }

  /// Null for an id that is stale or was never issued.
  [[nodiscard]] OBJMON_INLINE raw_entry* find(raw_monitor_id id) const noexcept {
    const auto index = static_cast<std::uint32_t>(id);
    const chunk& home = chunks_[index % chunk_count];
    // Acquire: partner of the release in `append`.
    if (index / chunk_count >= home.used.load(arch::acquire)) [[unlikely]] {
      return nullptr;
    }
    raw_entry& entry = home.entries[index / chunk_count];
    if (!entry.is_named_by(id)) [[unlikely]] {
      return nullptr;
    }
    return &entry;
  }

  /// How many entries `extend` needs after `allocate` has failed. Zero when ids have run out.
  [[nodiscard]] std::uint32_t next_capacity() const noexcept {
    return filling_ != chunk_count ? capacity_of(filling_) : 0;
  }

  /// Leaves them with the caller if another thread has extended the table meanwhile.
  void extend(entries& more, std::uint32_t count) noexcept {
    if (count == next_capacity() && chunks_[filling_].entries == nullptr) {
      chunks_[filling_].entries = more.release();
    }
  }

  /// Null when the table is full.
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

  /// Returns the name, to be freed once the lock is.
  [[nodiscard]] std::unique_ptr<char[]> free(raw_entry& entry) noexcept {
    entry.serial.store(0, arch::relaxed);
    entry.pending_enters = 0;
    entry.listing.detach();
    entry.next_free = free_;
    free_ = &entry;
    return std::move(entry.name);
  }

  template <class Visit>
  void for_each(Visit visit) noexcept {
    for (const chunk& each : chunks_) {
      for (std::uint32_t place = 0; place != each.used.load(arch::relaxed); ++place) {
        visit(each.entries[place]);
      }
    }
  }

 private:
  /// Each is twice the size of the last, and none is ever moved.
  struct chunk {
    raw_entry* entries = nullptr;
    arch::atomic<std::uint32_t> used{0};
  };

  /// An index is a place in a chunk, times this, plus the chunk's number.
  static constexpr std::uint32_t chunk_count = 32;

  static constexpr std::uint32_t capacity_of(std::uint32_t number) noexcept {
    constexpr std::uint64_t most = (std::uint64_t{1} << 32) / chunk_count;
    const std::uint64_t doubled = std::uint64_t{16} << number;
    return static_cast<std::uint32_t>(doubled < most ? doubled : most);
  }

  raw_entry* append() noexcept {
    if (filling_ != chunk_count &&
        chunks_[filling_].used.load(arch::relaxed) == capacity_of(filling_)) {
      ++filling_;
    }
    if (filling_ == chunk_count || chunks_[filling_].entries == nullptr) {
      return nullptr;
    }
    chunk& last = chunks_[filling_];
    const std::uint32_t place = last.used.load(arch::relaxed);
    last.entries[place].index = (place * chunk_count) + filling_;
    // Release: partner of the acquire in `find`.
    last.used.store(place + 1, arch::release);
    return &last.entries[place];
  }

  /// Tables start far apart, so that one's ids are all but sure to mean nothing to another.
  [[nodiscard]] std::uint32_t scattered_serial() const noexcept {
    const std::uint64_t seed =
        reinterpret_cast<std::uintptr_t>(this) + static_cast<std::uint64_t>(platform::now());
    return static_cast<std::uint32_t>(seed * 0x9E37'79B9'7F4A'7C15 >> 32);
  }

  fixed_array<chunk, chunk_count> chunks_{};
  std::uint32_t filling_ = 0;
  std::uint32_t last_serial_ = scattered_serial();
  mutable raw_entry* free_ = nullptr;
  mutable platform::lock lock_;
  mutable fork_check fork_check_;
};

}  // namespace detail
}  // namespace objmon
