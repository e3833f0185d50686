// A semispace heap: each collection moves every live object, even if it is locked or waited on.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>
#include <optional>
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
  int copied_in_use = 0;
  std::uint32_t oldest = 0;
};

class heap {
 public:
  /// Collections update these. Any other pointer goes stale at a safepoint.
  std::vector<object*> roots;
  pending_references pending;
  objmon::surrogate_locker<objmon::java_monitor> surrogate{pending.lock};

  /// For an `objmon::handle_locker`.
  [[nodiscard]] auto monitor_of_root(std::size_t index) const {
    return [this, index]() -> objmon::java_monitor& { return roots[index]->header; };
  }

  /// For mutators. May stop for a collection. The reference handler gets `tag`, if there is one,
  /// once the object is dead.
  object* allocate(std::int64_t value, std::optional<std::int64_t> tag = {}) {
    objmon::monitor_locker hold{lock_};
    void* cell = nullptr;
    while ((cell = take_cell()) == nullptr) {
      await_collection();
    }
    auto* made = new (cell) object;
    made->value = value;
    made->first_hash = made->header.identity_hash();
    made->born_after = counts_.collections;
    if (tag) {
      weak_references_.push_back({made, *tag});
    }
    return made;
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

  /// Shared by mutators, which lock, and the collector, which has no need to.
  void* take_cell() {
    const objmon::gc_mutex_locker hold{lock_};
    return space_.take_cell();
  }

  bool await_request() {
    objmon::monitor_locker hold{lock_};
    hold.wait([this] { return collection_wanted_ || closed_; });
    return collection_wanted_;
  }

  void collect() {
    space_.flip();
    for (object*& root : roots) {
      evacuate(root);
    }
    for (std::size_t scanned = 0; scanned < space_.size(); ++scanned) {
      evacuate(space_.at(scanned).next);
    }
    std::erase_if(weak_references_, [this](weak_reference& each) { return clear_if_dead(each); });
    space_.poison_from_space();
    ++counts_.collections;
  }

  void evacuate(object*& reference) {
    if (reference == nullptr) {
      return;
    }
    if (reference->header.forwardee() == nullptr) {
      auto* copy = new (take_cell()) object{static_cast<const fields&>(*reference), {}};
      require(reference->header.move_to(copy->header), "only mutators lock objects");
      reference->header.forward_to(copy);
      copy->header.increment_age();
      ++counts_.copied;
      counts_.copied_in_use += copy->header.in_use() ? 1 : 0;
    }
    reference = static_cast<object*>(reference->header.forwardee());
  }

  bool clear_if_dead(weak_reference& reference) {
    reference.referent = static_cast<object*>(reference.referent->header.forwardee());
    if (reference.referent == nullptr) {
      pending.tags.push_back(reference.tag);
    }
    return reference.referent == nullptr;
  }

  void verify() {
    for (const object* root : roots) {
      for (const object* each = root; each != nullptr; each = each->next) {
        require(space_.is_live(each), "references lead into to-space");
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
  statistics counts_;
  bool collection_wanted_ = false;
  bool closed_ = false;
};

}  // namespace vm
