// The part of a context that lists its shared holds. It is one pointer until the context reads.
#pragma once

#include <cstdint>
#include <type_traits>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/depth_table.hpp>
#include <objmon/core/parts/reader_slot.hpp>
#include <objmon/core/word.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/util/fixed_array.hpp>
#include <objmon/util/published.hpp>

namespace objmon::detail {

struct context;

/// Like its context, it is never freed. Other contexts may read the slots at any time, and the rest
/// while the owner is blocked or has exited.
class reader_table {
 public:
  explicit reader_table(context& reader) noexcept : owner{reader} {}

  [[nodiscard]] OBJMON_INLINE reader_slot& slot_for(const lock_word* word) noexcept {
    return slots_[lock_word::quick_index_of<platform::limits.slots>(word)];
  }

  /// It may be of an earlier monitor at that address, which was never unlocked.
  [[nodiscard]] OBJMON_INLINE share find(const lock_word* word) noexcept {
    if (const reader_slot& own = slot_for(word); own.is_for(word) && !own.is_idle()) {
      return own.held();
    }
    return spilled_count_ != 0 ? unpack(spilled_.entry_of(word).levels) : share{};
  }

  /// Adds a hold that is not `in_slot`, or changes the levels of any. False when memory has run
  /// out.
  [[nodiscard]] OBJMON_INLINE bool list(const lock_word* word, share hold) noexcept {
    reader_slot& own = slot_for(word);
    if (own.is_for(word) && !own.is_idle()) {
      own.set_code(hold.code());
      return true;
    }
    if (!own.is_idle() || (spilled_count_ != 0 && find(word).levels != 0)) [[unlikely]] {
      return spill(word, hold);
    }
    own.aim(word, reader_value{0}.with_epoch(hold.epoch));
    own.set_code(hold.code());
    return true;
  }

  /// Calls `visit(word, share)` for each hold.
  template <class Visit>
  void for_each_hold(Visit visit) const noexcept {
    for_each_slot_hold(visit);
    for (const depth_entry& each : spilled_) {
      if (each.word != nullptr) {
        visit(each.word, unpack(each.levels));
      }
    }
  }

  template <class Visit>
  void for_each_slot_hold(Visit visit) const noexcept {
    for (const reader_slot& each : slots_) {
      if (const share hold = each.held(); hold.levels != 0) {
        visit(each.monitor(), hold);
      }
    }
  }

  void inherit() const noexcept {
    for (const reader_slot& each : slots_) {
      each.inherit();
    }
  }

 private:
  static constexpr share unpack(std::uint32_t packed) noexcept {
    return share::from(packed % (1U << share::code_bits), packed >> share::code_bits);
  }

  OBJMON_OUT_OF_LINE bool spill(const lock_word* word, share hold) noexcept {
    const bool was_listed = spilled_.entry_of(word).levels != 0;
    const std::uint32_t packed =
        hold.levels != 0 ? hold.code() | hold.epoch << share::code_bits : 0;
    if (!spilled_.set(word, packed)) {
      return false;
    }
    spilled_count_ += (hold.levels != 0 ? 1U : 0U) - (was_listed ? 1U : 0U);
    return true;
  }

  fixed_array<reader_slot, platform::limits.slots> slots_;
  /// The holds whose slot another monitor had.
  spill_table spilled_;
  std::uint32_t spilled_count_ = 0;

 public:
  context& owner;
  bool is_seated = false;               ///< Writers scan its slots.
  std::uint32_t counted_reads = 0;      ///< It wraps.
  published<const lock_word*> pending;  ///< The monitor that it is blocked on, to read it.
};

class reader_link {
 public:
  /// For the context itself. Null until its first read.
  [[nodiscard]] OBJMON_INLINE reader_table* table() const noexcept { return table_; }

  /// Needs the registry's lock, and so does a look by another context.
  void adopt(reader_table& made) noexcept { table_ = &made; }

  /// The table stays with the context.
  void reset() const noexcept {
    if (table_ != nullptr) {
      table_->inherit();
    }
  }

  /// For a context that has ended.
  [[nodiscard]] bool holds_any() const noexcept {
    bool found = false;
    if (table_ != nullptr) {
      table_->for_each_hold([&found](const lock_word*, share) { found = true; });
    }
    return found;
  }

 private:
  reader_table* table_ = nullptr;
};

/// Takes its place, and no room, on a port whose limits leave out shared mode.
struct no_reader_link {
  [[nodiscard]] static constexpr reader_table* table() noexcept { return nullptr; }
  static void adopt(reader_table& /*made*/) noexcept {}
  [[nodiscard]] static constexpr bool holds_any() noexcept { return false; }
};

using reader_part =
    std::conditional_t<platform::limits.reader_seats != 0, reader_link, no_reader_link>;

}  // namespace objmon::detail
