// Who holds a monitor that has a shared mode, and how.
#pragma once

#include <cstdint>
#include <new>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/context_memory.hpp>
#include <objmon/core/parts/reader.hpp>
#include <objmon/core/process/attach.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/reader_word.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/thread/stale_holds.hpp>
#include <objmon/engine/tiered/holds.hpp>
#include <objmon/util/scoped_hold.hpp>

namespace objmon::detail {

OBJMON_COLD inline reader_table& make_reader_table() noexcept {
  context& self = attached_context();
  if (reader_table* inherited = self.reader.table()) {
    return *inherited;  // From an earlier thread that had this context.
  }
  void* memory = context_memory::allocate_for<reader_table>(self.id - 1, 1);
  if (memory == nullptr) {
    report_fatal(failure_cause::out_of_memory, nullptr);
  }
  reader_table& made = *::new (memory) reader_table{self};
  made.counted_reads = self.id * 37;  // So that threads give new monitors different epochs.
  const scoped_hold hold{process().contexts.lock};
  self.reader.adopt(made);
  return made;
}

OBJMON_INLINE reader_table& own_reader_table() noexcept {
  reader_table* table = current_context().reader.table();
  return table != nullptr ? *table : make_reader_table();
}

OBJMON_INLINE void list_share(reader_table& own, const lock_word& word, share hold) noexcept {
  if (!own.list(&word, hold)) [[unlikely]] {
    report_fatal(failure_cause::out_of_memory, &word);
  }
}

/// The caller's hold, if it has one. One that the word belies is of an earlier monitor at this
/// address, and is struck off.
[[nodiscard]] OBJMON_INLINE share own_share(reader_table& own, const lock_word& word) noexcept {
  const share listed = own.find(&word);
  if (listed.levels != 0 && !may_be_live(own.owner, listed, &word, readers_of(word).peek()))
      [[unlikely]] {
    list_share(own, word, {});
    return {};
  }
  return listed;
}

[[nodiscard]] inline share own_share(context& self, const lock_word& word) noexcept {
  reader_table* own = self.reader.table();
  return own != nullptr ? own_share(*own, word) : share{};
}

/// Whether the caller has a hold that keeps writers out.
[[nodiscard]] inline bool is_reader(context& self, const lock_word& word) noexcept {
  const share hold = own_share(self, word);
  return hold.levels != 0 && hold.kind != share_kind::nested;
}

/// For a writer. While it reads, its unlock has to take the slow path.
inline void set_nested_reads(reader_table& own, lock_word& word, std::uint32_t levels) noexcept {
  list_share(own, word, {levels, share_kind::nested, 0});
  const reader_state state = levels != 0 ? reader_state::awaited : reader_state::closed;
  readers_of(word).store(readers_of(word).load().with_state(state));
}

/// For a writer that is about to stop being one. Its own reads go on as any reader's.
inline void count_nested_reads(context& self, lock_word& word) noexcept {
  reader_value next = readers_of(word).load().with_state(reader_state::closed);
  if (const share hold = own_share(self, word); hold.levels != 0) {
    reader_table& own = *self.reader.table();
    next = next.with_an_epoch(++own.counted_reads);
    next = next.with_count(hold.levels);
    list_share(own, word, {});
    list_share(own, word, {hold.levels, share_kind::counted, next.epoch()});
  }
  readers_of(word).store(next);
}

[[nodiscard]] inline bool is_upgrader(context& self, const lock_word& word) noexcept {
  return holds(self, word) && readers_of(word).peek().is(reader_state::open);
}

/// Whether a seated reader's slot shows a hold in that epoch.
[[nodiscard]] inline bool is_read_in_a_slot(const lock_word& word, std::uint32_t epoch) noexcept {
  const reader_seats& seats = process().seats;
  for (std::uint32_t index = seats.size(); index-- != 0;) {
    if (seats[index].slot_for(&word).view(&word, epoch).is_reading) {
      return true;
    }
  }
  return false;
}

/// A hold_tracker for writers.
struct write_holds : word_holds {
  [[nodiscard]] static bool holds(context& self, const lock_word& word) noexcept {
    return detail::holds(self, word) && !readers_of(word).peek().is(reader_state::open);
  }
};

/// What the checks of lock order need of a hold_tracker, for holds in any mode.
struct any_mode_holds {
  [[nodiscard]] static bool holds(context& self, const lock_word& word) noexcept {
    return levels(self, word) != 0;
  }

  [[nodiscard]] static std::uint32_t extra_levels(context& self, const lock_word& word) noexcept {
    const std::uint32_t all = levels(self, word);
    return all != 0 ? all - 1 : 0;
  }

  [[nodiscard]] static bool is_plainly_last_level(context& self, const lock_word& word) noexcept {
    return levels(self, word) == 1;
  }

 private:
  [[nodiscard]] static std::uint32_t levels(context& self, const lock_word& word) noexcept {
    const std::uint32_t own = detail::holds(self, word) ? 1 + detail::extra_levels(self, word) : 0;
    return own + own_share(self, word).levels;
  }
};

}  // namespace objmon::detail
