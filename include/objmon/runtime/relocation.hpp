// Moves a lock word, and all that the library keeps by its address.
//
//   what                                  who changes it         under
//   the word, the record, names           the collector          the locks of both buckets
//   wait nodes, conditions, wake request  the collector          the same
//   the holder's slot                     the collector, to a    the world's lock too
//                                         dummy; the holder
//   a thread's other records, its frames  itself (catch_up.hpp)  the world's lock
//
// No thread has to run for a move to finish. A blocked mutator that is awake reaches its monitor
// only under its bucket's lock, and looks the address up anew each time.
#pragma once

#include <cstdint>
#include <cstring>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/core/queue/locked_record.hpp>
#include <objmon/core/queue/wait_set.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/word.hpp>
#include <objmon/engine/tiered/succession.hpp>
#include <objmon/runtime/world.hpp>
#include <objmon/tables/name_table.hpp>

namespace objmon::detail {

enum class move_result : std::uint8_t { moved, user_not_stopped, target_in_use, out_of_memory };

/// Where a monitor is, or is to be.
struct monitor_place {
  lock_word* word;
  record* embedded;  ///< Null unless the inflate policy embeds the record.
};

/// What a word that nobody holds becomes at a new place. It loses its bias if the owner's slot
/// still shows an earlier monitor there, which was never unlocked.
[[nodiscard]] inline word_value unheld_at(const lock_word& place, word_value value) noexcept {
  const bool would_look_held = find_holder(place, value) != nullptr;
  return would_look_held ? word_value{0}.with_reserved(value.reserved()) : value;
}

/// One move, by a thread that acts for the stopped world.
class relocation {
 public:
  /// The bytes of a target that overlaps the source, or has been forwarded, are no lock word.
  relocation(monitor_place from, monitor_place to, bool target_has_no_word) noexcept
      : from_{from}, to_{to}, target_has_no_word_{target_has_no_word} {}

  [[nodiscard]] move_result run() noexcept {
    const move_result result = lock_buckets_and_move();
    // Such a sleeper would not hear a wake-up for the new bucket's group. It sleeps on alone.
    if (group_bits_ != 0) {
      bucket_for(from_.word).sleepers.wake(group_bits_);
    }
    if (owes_wake_up_) {
      wake_successor(to_.word);
    }
    return result;
  }

 private:
  /// In the order in which a snapshot takes them.
  move_result lock_buckets_and_move() noexcept {
    bucket& source = bucket_for(from_.word);
    bucket& target = bucket_for(to_.word);
    locked_record first{&source < &target ? source : target};
    if (&source == &target) {
      return move(first, first);
    }
    locked_record second{&source < &target ? target : source};
    return &source < &target ? move(first, second) : move(second, first);
  }

  move_result move(locked_record& source, locked_record& target) noexcept {
    const locked_world world;
    target.find(to_.word);
    if (target.exists() ||
        (!target_has_no_word_ && find_holder(*to_.word, to_.word->load()) != nullptr)) {
      return move_result::target_in_use;
    }
    source.find(from_.word);
    inflated_ = source.exists() ? &*source : nullptr;
    word_value value = from_.word->load_to_move();
    holder_ = find_holder(*from_.word, value);
    // A running owner may have turned its biased hold into a thin one since the word was read.
    const bool has_changed = holder_ == nullptr && from_.word->load() != value;
    if (has_changed || !is_holder_stopped(*world, value)) {
      return move_result::user_not_stopped;
    }
    if (const move_result result = check_users(); result != move_result::moved) {
      return result;
    }
    number_ = ++world->moves;
    value = holder_ != nullptr ? take_over_hold(value) : unheld_at(*to_.word, value);
    if (inflated_ != nullptr) {
      source.evict();
      relocate_record();
      target.find(to_.word);
      target.adopt(*inflated_);
    } else {
      from_.word->release(word_value{0});
    }
    to_.word->release(value);
    if (has_part(part::names)) {
      name_link::move_names(from_.word, to_.word);
    }
    return move_result::moved;
  }

  template <class Visit>
  void for_each_node(Visit visit) const noexcept {
    wait_node* each = inflated_ != nullptr ? inflated_->nodes.front() : nullptr;
    for (; each != nullptr; each = inflated_->nodes.after(*each)) {
      visit(*each);
    }
  }

  [[nodiscard]] bool is_holder_stopped(const safepoint_state& world,
                                       word_value seen) const noexcept {
    if (holder_ == nullptr || holder_->runtime.has_mutator_scope || holder_ == &current_context() ||
        holder_ == world.coordinator) {
      return true;
    }
    // It may have unlocked just before it exited.
    return process().contexts.has_ended(*holder_) && from_.word->load() == seen &&
           find_holder(*from_.word, seen) == holder_;
  }

  /// Nothing can fail once this has passed.
  [[nodiscard]] move_result check_users() const noexcept {
    bool are_stopped = true;
    for_each_node([&](const wait_node& each) { are_stopped &= each.may_stop; });
    if (!are_stopped) {
      return move_result::user_not_stopped;
    }
    bool has_room = holder_ == nullptr || holder_->runtime.moved_holds.reserve_one();
    for_each_node(
        [&](wait_node& each) { has_room &= each.self.runtime.moved_holds.reserve_one(); });
    return has_room ? move_result::moved : move_result::out_of_memory;
  }

  moved_hold& leave_note(context& user) const noexcept {
    address_table<moved_hold>& notes = user.runtime.moved_holds;
    // An observer may hold, or be blocked on, the monitor that its thread is blocked on.
    if (moved_hold* left = notes.find(to_.word); left != nullptr && left->move == number_) {
      return *left;
    }
    moved_hold note{.origin = from_.word};
    if (const moved_hold* earlier = notes.find(from_.word)) {
      note = *earlier;
      notes.erase(from_.word);
    }
    note.word = to_.word;
    note.move = number_;
    (void)notes.put(note);
    user.runtime.detours.set(user.runtime.detours.get() | mutator_state::must_catch_up);
    return *notes.find(to_.word);
  }

  /// Returns a thin word that needs no slot, since the holder's for the new address may be taken.
  ///
  /// A holder in a safe region may be reading its slots. It never writes to one that is taken, so
  /// the dummy keeps this one so.
  word_value take_over_hold(word_value value) const noexcept {
    moved_hold& note = leave_note(*holder_);
    if (slot& stale = holder_->slot_for(to_.word); stale.shows(to_.word)) {
      stale.enter(&holder_->runtime.moved_away);
    }
    slot& own = holder_->slot_for(from_.word);
    if (!own.shows(from_.word)) {
      return value;
    }
    const std::uint32_t levels = own.levels();
    own.enter(&holder_->runtime.moved_away);
    const bool fits = levels < word_value::max_payload;
    note.was_biased = value.has_bias();
    note.deep_levels = fits ? 0 : levels;
    const word_value thin{tag::thin, holder_->id, fits ? levels : word_value::max_payload};
    return thin.with_flag(levels != 0).with_reserved(value.reserved());
  }

  /// For a record that is in no bucket. It is read before either place is written.
  void relocate_record() noexcept {
    const context* waker = inflated_->waker;
    cancel_wake(*inflated_);
    from_.word->release(word_value{0});
    if (inflated_ == from_.embedded) {
      std::memmove(to_.embedded, inflated_, sizeof(record));
      inflated_ = to_.embedded;
    }
    inflated_->word = to_.word;
    for_each_node([this](wait_node& each) { redirect(each); });
    if (waker != nullptr && waker == holder_) {
      request_wake(*inflated_, *holder_);  // A stopped holder cannot miss it.
    } else {
      // A thread that is between an unlock and its wake-ups will look at the old address.
      owes_wake_up_ = waker != nullptr || !inflated_->untimed.empty();
    }
  }

  void redirect(wait_node& blocked) noexcept {
    blocked.word = to_.word;
    if (blocked.self.pending_monitor.get() == from_.word) {
      blocked.self.pending_monitor.set(to_.word);
    }
    if (blocked.storage == from_.embedded) {
      blocked.storage = to_.embedded;
    }
    if (blocked.where == wait_node::place::wait_set && blocked.ties.condition != nullptr) {
      blocked.ties.condition->rebind(bucket_for(to_.word));
    }
    if (blocked.ties.is_in_group) {
      blocked.ties.is_in_group = false;
      group_bits_ |= blocked.group_bit();
    }
    leave_note(blocked.self);
  }

  monitor_place from_;
  monitor_place to_;
  bool target_has_no_word_;
  record* inflated_ = nullptr;
  context* holder_ = nullptr;
  std::uint64_t number_ = 0;
  std::uint32_t group_bits_ = 0;
  bool owes_wake_up_ = false;
};

}  // namespace objmon::detail
