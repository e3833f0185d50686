// A mostly-copying heap: objects move, unless a thread holds or is blocked on their monitor.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <new>
#include <vector>

#include <objmon/safepoint.hpp>
#include <objmon/surrogate_locker.hpp>

#include "object.hpp"
#include "references.hpp"
#include "space.hpp"

namespace vm {

struct statistics {
  std::uint32_t collections = 0;
  int copied = 0;
  int pinned = 0;
  std::uint32_t oldest = 0;
};

class heap {
 public:
  /// Collections update these. Any other pointer goes stale at a safepoint, unless it is pinned.
  std::vector<object*> roots;
  pending_references pending;
  objmon::surrogate_locker<objmon::java_monitor> surrogate{pending.lock};

  /// For mutators. May stop for a collection.
  object* allocate(std::int64_t value) {
    objmon::monitor_locker hold{lock_};
    void* cell = nullptr;
    while ((cell = take_cell(copy_reserve)) == nullptr) {
      await_collection();
    }
    auto* made = new (cell) object;
    made->value = value;
    made->first_hash = made->header.identity_hash();
    made->born_after = counts_.collections;
    return made;
  }

  /// The reference handler gets `tag` once the object is dead. The caller must have pinned it.
  void watch(object* referent, std::int64_t tag) {
    const objmon::mutex_locker hold{lock_};
    weak_references_.push_back({referent, tag});
  }

  void await_collection() {
    objmon::monitor_locker hold{lock_};
    const std::uint32_t before = counts_.collections;
    collection_wanted_ = true;
    hold.notify_all();
    hold.wait([&] { return counts_.collections != before; });
  }

  /// The collector's loop. Its thread is no mutator, and owns no object's monitor.
  void collect_until_closed() {
    while (await_request()) {
      surrogate.acquire();
      {
        const objmon::stop_the_world stop{lock_};
        collect();
        verify();
        collection_wanted_ = false;
        lock_.notify_all();
      }
      pending.tags.empty() ? surrogate.release() : surrogate.release_and_notify();
    }
  }

  void close() {
    objmon::monitor_locker hold{lock_};
    closed_ = true;
    hold.notify_all();
  }

  [[nodiscard]] const statistics& counts() const { return counts_; }

 private:
  struct weak_reference {
    object* referent;
    std::int64_t tag;
  };

  static constexpr std::size_t copy_reserve = space::block_count / 2;

  /// Shared by mutators, which lock, and the collector, which has no need to.
  void* take_cell(std::size_t reserve) {
    const objmon::gc_mutex_locker hold{lock_};
    return space_.take_cell(reserve);
  }

  bool await_request() {
    objmon::monitor_locker hold{lock_};
    hold.wait([this] { return collection_wanted_ || closed_; });
    return collection_wanted_;
  }

  void collect() {
    space_.condemn();
    for (object*& root : roots) {
      evacuate(root);
    }
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile
    for (std::size_t scanned = 0; scanned < survivors_.size(); ++scanned) {
      evacuate(survivors_[scanned]->next);
    }
    std::erase_if(weak_references_, [this](weak_reference& each) { return clear_if_dead(each); });
    for (object* each : survivors_) {
      each->header.unmark();
      each->header.increment_age();
    }
    survivors_.clear();
    space_.sweep();
    ++counts_.collections;
  }

  void evacuate(object*& reference) {
    if (reference == nullptr) {
      return;
    }
    objmon::java_monitor& header = reference->header;
    if (void* copy = header.forwardee()) {
      reference = static_cast<object*>(copy);
    } else if (!header.in_use()) {
      void* cell = take_cell(0);
      require(cell != nullptr, "the survivors fit in the reserve");
      std::memcpy(cell, static_cast<void*>(reference), sizeof(object));
      header.forward_to(cell);
      reference = static_cast<object*>(cell);
      survivors_.push_back(reference);
      ++counts_.copied;
    } else if (header.mark()) {
      space_.keep(reference);
      survivors_.push_back(reference);
      ++counts_.pinned;
    }
  }

  bool clear_if_dead(weak_reference& reference) {
    if (reference.referent->header.is_marked()) {
      evacuate(reference.referent);
      return false;
    }
    pending.tags.push_back(reference.tag);
    return true;
  }

  void verify() {
    for (const object* root : roots) {
      for (const object* each = root; each != nullptr; each = each->next) {
        require(space_.is_live(each), "references lead into live blocks");
        require(!each->header.is_marked(), "no mark or forwarding address is left");
        require(each->header.identity_hash() == each->first_hash, "identity hashes never change");
        require(each->header.age() == std::min(counts_.collections - each->born_after, 15U),
                "an age counts the collections survived");
        counts_.oldest = std::max(counts_.oldest, each->header.age());
      }
    }
  }

  objmon::object_monitor lock_;
  space space_;
  std::vector<weak_reference> weak_references_;
  std::vector<object*> survivors_;
  statistics counts_;
  bool collection_wanted_ = false;
  bool closed_ = false;
};

}  // namespace vm
