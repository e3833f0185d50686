// How far a snapshot may believe the shared holds that another context has listed.
#pragma once

#include <cstdint>

#include <objmon/core/parts/reader.hpp>
#include <objmon/core/queue/wait_node.hpp>
#include <objmon/core/reader_word.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/thread/stale_holds.hpp>

namespace objmon::detail {

/// A shared hold, other than a writer's, which keeps nobody out by itself.
struct listed_read {
  context* reader;
  const lock_word* word;
  share hold;

  /// False if it is left over from an earlier monitor at that address.
  [[nodiscard]] bool agrees_with(reader_value readers) const noexcept {
    return may_be_live(*reader, hold, word, readers);
  }

  /// For a reader that is freeing no monitors, because it is blocked or gone.
  [[nodiscard]] bool is_live() const noexcept {
    return may_be_mapped<platform>(word) && may_be_mapped<platform>(&readers_of(*word)) &&
           agrees_with(peek_readers(word));
  }
};

/// The spill table is for a reader that is surely not changing it.
enum class read_listing : std::uint8_t { slots, slots_and_spill_table };

/// Needs the registry's lock.
template <class Visit>
void for_each_listed_read(context& reader, read_listing extent, Visit visit) noexcept {
  const auto offer = [&](const lock_word* word, share hold) {
    if (word != nullptr && hold.kind != share_kind::nested) {
      visit(listed_read{&reader, word, hold});
    }
  };
  const reader_table* table = reader.reader.table();
  if (table != nullptr && extent == read_listing::slots) {
    table->for_each_slot_hold(offer);
  } else if (table != nullptr) {
    table->for_each_hold(offer);
  }
}

/// For a thread that has this node in a record.
[[nodiscard]] inline bool is_blocked_to_read(const wait_node& node) noexcept {
  const reader_table* table = node.self.reader.table();
  return node.is_reader || (table != nullptr && table->pending.get() == node.word);
}

}  // namespace objmon::detail
