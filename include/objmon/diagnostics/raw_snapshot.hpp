// Copies out who holds and who awaits what, with every bucket locked.
//
// A blocked thread cannot detach its node without the bucket's lock. Until then it runs none of the
// user's code, so it releases nothing, and the monitor that it is blocked on stays alive. What this
// says of blocked threads and their holds was therefore all true at one instant. Others run on.
//
// The exception is a reader's wait, which attaches its node just before it gives its hold up.
//
// A thread in a foreign lock counts as blocked only if it was in the same call from before the
// first monitor was read until after the last.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include <objmon/core/process/process.hpp>
#include <objmon/core/queue/record.hpp>
#include <objmon/core/queue/wait_node.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/thread/stale_holds.hpp>
#include <objmon/diagnostics/listed_reads.hpp>
#include <objmon/engine/tiered/holds.hpp>
#include <objmon/symbols/system_thread.hpp>
#include <objmon/tables/name_table.hpp>
#include <objmon/this_context.hpp>
#include <objmon/util/scoped_hold.hpp>

namespace objmon::detail {

/// Fills up without allocating, and remembers how much room it lacked.
template <class T>
class preallocated {
 public:
  void add(const T& item) noexcept {
    if (wanted_++ < items.capacity()) {
      items.push_back(item);
    }
  }

  [[nodiscard]] bool is_complete() const noexcept { return wanted_ == items.size(); }

  /// Empties it, with room for more than was last added.
  void prepare() {
    items.clear();
    items.reserve(2 * wanted_ + 256);
    wanted_ = 0;
  }

  std::vector<T> items;

 private:
  std::size_t wanted_ = 0;
};

class raw_snapshot {
 public:
  struct blocked_thread {
    context_id thread;
    const lock_word* word;
    bool in_wait_set;
    bool may_give_up;
    bool is_parked;  ///< It cannot even take the monitor meanwhile.
    bool wants_to_read;
    bool waits_as_reader;
    bool is_draining;  ///< It holds the monitor, and waits for the readers to leave.
    bool may_stop;
  };

  /// The second word of a monitor that is alive, and is known to have one.
  struct shared_sighting {
    const lock_word* word;
    reader_value readers;
  };

  /// A monitor may be seen more than once. The first sighting is the best.
  struct sighting {
    const lock_word* word;
    context_id owner = 0;
    std::uint32_t depth = 0;
    bool depth_is_minimum = false;
    bool thin = false;
  };

  struct naming {
    const lock_word* word;
    std::size_t first_letter;
  };

  struct member {
    context_id id;
    context_name name;
    context_status status;
    const lock_word* pending;
    bool knows_thin_holds;
    std::uint32_t thin_holds;
    std::uint32_t system_id;
  };

  /// A thread's hold on a foreign lock, or its attempt at one.
  struct foreign_sighting {
    context_id thread;
    foreign_use use;
    std::uintptr_t attempt = 0;  ///< Zero for a hold, and for an attempt that has ended.
  };

  raw_snapshot() {
    do {
      blocked.prepare();
      sightings.prepare();
      shared_sightings.prepare();
      reads.prepare();
      names.prepare();
      letters.prepare();
      members.prepare();
      foreign_attempts.prepare();
      foreign_holds.prepare();
      take();
    } while (!blocked.is_complete() || !sightings.is_complete() ||
             !shared_sightings.is_complete() || !reads.is_complete() || !names.is_complete() ||
             !letters.is_complete() || !members.is_complete() || !foreign_attempts.is_complete() ||
             !foreign_holds.is_complete());
  }

  /// Null unless that thread is blocked.
  [[nodiscard]] const blocked_thread* blocked_of(context_id thread) const noexcept {
    const auto found = std::ranges::lower_bound(blocked.items, thread, {}, &blocked_thread::thread);
    return found != blocked.items.end() && found->thread == thread ? &*found : nullptr;
  }

  preallocated<blocked_thread> blocked;  ///< In order of thread.
  preallocated<sighting> sightings;
  preallocated<shared_sighting> shared_sightings;
  preallocated<listed_read> reads;  ///< Those of running threads are hints, and are unchecked.
  preallocated<naming> names;
  preallocated<char> letters;
  preallocated<member> members;  ///< In order of id.
  preallocated<foreign_sighting> foreign_attempts;
  preallocated<foreign_sighting> foreign_holds;  ///< Those of running threads are hints.

 private:
  void take() noexcept {
    // No other code holds two buckets, or takes one under the registry's lock.
    process().for_each_bucket([](bucket& each) { each.lock.lock(); });
    {
      const scoped_hold hold{contexts().lock};
      for_each_record([this](const record& inflated) { add_blocked(inflated); });
      std::ranges::sort(blocked.items, {}, &blocked_thread::thread);
      contexts().for_each([this](context& each) { add_foreign_locks(each); });
      contexts().for_each([this](context& each) { add_inheriting_holds(each); });
      for_each_record([this](const record& inflated) {
        if (!inflated.nodes.front()->discipline.inherits) {
          add_sighting(*inflated.word);
        }
      });
      add_names();
      contexts().for_each([this](context& each) { add_member(each); });
      contexts().for_each([this](context& each) { add_reads(each); });
      confirm_foreign_attempts();
    }
    process().for_each_bucket([](bucket& each) { each.lock.unlock(); });
  }

  static context_registry& contexts() noexcept { return process().contexts; }

  template <class Use>
  static void for_each_record(Use use) noexcept {
    process().for_each_bucket([&use](bucket& each) {
      each.for_each_chain([&use](const record_chain& chain) {
        for (const record* next = chain.get(); next != nullptr; next = next->next_in_bucket) {
          use(*next);
        }
      });
    });
  }

  void add_blocked(const record& inflated) noexcept {
    for (wait_node* each = inflated.nodes.front(); each != nullptr;
         each = inflated.nodes.after(*each)) {
      if (each->where == wait_node::place::observing) {
        continue;  // Its thread is running, and may be changing its holds.
      }
      const bool is_queued =
          each->where != wait_node::place::unqueued && each != inflated.successor;
      const bool wants_to_read = is_blocked_to_read(*each);
      const bool is_draining = each == inflated.draining;
      blocked.add({.thread = each->self.id,
                   .word = inflated.word,
                   .in_wait_set = each->where == wait_node::place::wait_set,
                   .may_give_up = each->may_give_up,
                   .is_parked = is_queued || is_draining || each->discipline.inherits,
                   .wants_to_read = wants_to_read,
                   .waits_as_reader = each->is_reader,
                   .is_draining = is_draining,
                   .may_stop = each->may_stop});
      if (wants_to_read || is_draining) {
        add_shared_sighting(*inflated.word);
      }
    }
  }

  void add_foreign_locks(context& thread) noexcept {
    const foreign_lock_part& locks = thread.foreign_locks;
    // A foreign lock may be built on a monitor, which then says more.
    if (const std::uintptr_t attempt = locks.attempt();
        attempt != 0 && blocked_of(thread.id) == nullptr && !contexts().has_ended(thread)) {
      foreign_attempts.add({thread.id, locks.wanted(), attempt});
    }
    locks.for_each_hold([&](foreign_use held) { foreign_holds.add({thread.id, held}); });
  }

  void confirm_foreign_attempts() noexcept {
    for (foreign_sighting& each : foreign_attempts.items) {
      if (contexts().find(each.thread)->foreign_locks.attempt() != each.attempt) {
        each.attempt = 0;
      }
    }
  }

  /// The word of a priority-inheriting monitor is the kernel's, so a running holder stays unknown.
  void add_inheriting_holds(context& thread) noexcept {
    if (!has_steady_depths(thread)) {
      return;
    }
    for (const depth_entry& each : thread.spilled_levels) {
      if (each.inherits != 0) {
        sightings.add({each.word, thread.id, each.levels, false, true});
      }
    }
  }

  void add_names() noexcept {
    for (std::uint32_t index = 0; index < platform::limits.buckets; ++index) {
      for (const name_link* link = name_table::at(index).first; link != nullptr;
           link = link->next()) {
        names.add({link->word(), letters.items.size()});
        std::for_each_n(link->text(), std::strlen(link->text()) + 1,
                        [this](char letter) { letters.add(letter); });
        if (link->is_opaque()) {
          sightings.add({link->word()});
        } else {
          add_sighting(*link->word());
        }
        if (link->shares()) {
          add_shared_sighting(*link->word());
        }
      }
    }
  }

  /// Recursion is counted in plain fields, which only a thread that is changing none may show.
  [[nodiscard]] bool has_steady_depths(context& thread) const noexcept {
    return &thread == &current_context() || blocked_of(thread.id) != nullptr ||
           contexts().has_ended(thread);
  }

  /// For a monitor that a blocked thread, a name or a steady reader keeps alive.
  void add_sighting(const lock_word& word) noexcept {
    const word_value seen = peek(&word);
    const bool thin = seen.is(tag::thin);
    context* owner = seen.is(tag::free) ? nullptr : contexts().find(seen.owner());
    const bool in_slot = owner != nullptr && owner->slot_for(&word).shows(&word);
    if (owner == nullptr || (!thin && !in_slot)) {
      sightings.add({&word});
    } else if (has_steady_depths(*owner)) {
      sightings.add({&word, owner->id, 1 + extra_levels(*owner, word), false, thin});
    } else {
      const bool nested = in_slot ? owner->slot_for(&word).shows_nesting() : seen.has_spilled();
      sightings.add({&word, owner->id, nested ? 2U : 1U, nested, thin});
    }
  }

  void add_shared_sighting(const lock_word& word) noexcept {
    shared_sightings.add({&word, peek_readers(&word)});
  }

  void add_reads(context& thread) noexcept {
    if (!has_steady_depths(thread)) {
      for_each_listed_read(thread, read_listing::slots,
                           [this](const listed_read& hint) { reads.add(hint); });
      return;
    }
    const blocked_thread* own = blocked_of(thread.id);
    const lock_word* given_up = own != nullptr && own->waits_as_reader ? own->word : nullptr;
    // Until it sleeps, it may still be striking that hold off.
    const bool is_settled = given_up == nullptr || thread.parker.is_asleep();
    const auto extent = is_settled ? read_listing::slots_and_spill_table : read_listing::slots;
    for_each_listed_read(thread, extent, [&](const listed_read& read) {
      if (read.word != given_up && read.is_live()) {
        reads.add(read);
        add_sighting(*read.word);
        add_shared_sighting(*read.word);
      }
    });
  }

  /// A running thread may free the monitors in its slots, so only their addresses are used.
  void add_slots(context& thread) noexcept {
    const bool steady = has_steady_depths(thread);
    for (const slot& each : thread.slots) {
      const lock_word* word = each.shown();
      if (thread.runtime.is_dummy(word) ||
          (word != nullptr && steady && is_stale_hold(thread, word))) {
        continue;
      }
      if (word != nullptr && steady) {
        sightings.add({word, thread.id, 1 + each.levels(), false, each.counts_for_thin_hold()});
      } else if (word != nullptr) {
        const bool nested = each.shows_nesting();
        sightings.add({word, thread.id, nested ? 2U : 1U, nested});
      }
    }
  }

  void add_member(context& thread) noexcept {
    const bool ended = contexts().has_ended(thread);
    if (thread.lifecycle.state == lifecycle_state::vacant) {
      return;
    }
    const blocked_thread* own = blocked_of(thread.id);
    const bool knows_holds =
        ended || &thread == &current_context() || (own != nullptr && own->is_parked);
    members.add({thread.id, thread.runtime.name,
                 ended ? context_status::exited : announced_status(thread),
                 ended ? nullptr : thread.pending_monitor.get(), knows_holds,
                 knows_holds ? thread.thin_holds.held() : 0,
                 ended || thread.fiber.is_fiber() ? 0 : system_id_of(thread.lifecycle.life)});
    add_slots(thread);
  }
};

}  // namespace objmon::detail
