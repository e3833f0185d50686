// The workloads of readers and writers.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include <objmon/objmon.hpp>

#include "robustness/round.hpp"
#include "robustness/shared_candidates.hpp"
#include "robustness/shared_object.hpp"
#include "support/threads.hpp"

namespace robustness {

/// Workers pick an object, and hold it several times in a row.
struct sharing_load {
  unsigned objects;
  unsigned holds_per_write;
  unsigned longest_streak;
  unsigned holds_per_stall;
  unsigned most_outer_reads = 0;  ///< Of other objects meanwhile, which take up the worker's slots.
  bool thread_per_streak = false;

  void operator()(round& r, const shared_candidate& kind) const {
    std::deque<shared_object> all;
    for (unsigned index = 0; index < objects; ++index) {
      all.emplace_back(kind, holds_per_stall);
    }
    std::uint64_t writes = r.run([&](worker& self) {
      do {
        const auto work = [&] { streak_within_reads(self, all); };
        thread_per_streak ? support::on_another_thread(work) : work();
        self.done.threads += thread_per_streak ? 1 : 0;
      } while (!r.is_over());
    });
    for (const shared_object& each : all) {
      writes -= each.version();
    }
    expect(writes == 0);
  }

  /// Objects are locked in the order of their places, so there is no deadlock.
  void streak_within_reads(worker& self, std::deque<shared_object>& all) const {
    const unsigned place = below(objects, self.random);
    const unsigned first = place - below(1 + std::min(place, most_outer_reads), self.random);
    std::uint64_t outer_versions = 0;
    for (unsigned outer = first; outer < place; ++outer) {
      self.done.count(false);
      all[outer]->lock_shared();
      outer_versions += all[outer].version();
    }
    for (unsigned left = 1 + below(longest_streak, self.random); left != 0; --left) {
      self.one_in(holds_per_write) ? all[place].write(self) : all[place].read(self);
    }
    for (unsigned outer = first; outer < place; ++outer) {
      outer_versions -= all[outer].version();
      all[outer]->unlock_shared();
    }
    expect(outer_versions == 0);
  }
};

/// The first worker writes once all the others have read its last write. They wait as readers, so
/// each notify_all must reach every one that saw the old version.
inline void broadcasting(round& r, const shared_candidate& kind) {
  shared_object object{kind, 16};
  std::atomic<int> yet_to_read{0};
  bool is_last_write = false;
  const auto write = [&](worker& self) {
    for (bool goes_on = true; goes_on;) {
      support::poll_until([&] { return yet_to_read.load(std::memory_order_relaxed) == 0; });
      self.done.count(true);
      object->lock();
      object.change(self);
      yet_to_read.store(r.threads - 1, std::memory_order_relaxed);
      is_last_write = r.is_over();
      goes_on = !is_last_write;
      object->notify_all();
      object->unlock();
    }
  };
  const auto read = [&](worker& self) {
    bool goes_on = true;
    for (std::uint64_t known = 0; goes_on; ++known) {
      // So that the wait starts now from the count, and now from a slot.
      for (unsigned left = self.one_in(4) ? 100 : 0; left != 0; --left) {
        object.read(self);
      }
      object->lock_shared();
      while (object.look(self) == known) {
        self.done.count(true);
        ++self.done.waits;
        const bool is_timed = self.one_in(4);
        const objmon::wait_status status =
            object->wait_for(is_timed ? self.moment() : std::chrono::nanoseconds::max());
        expect(status == objmon::wait_status::notified ? object.version() != known : is_timed);
      }
      expect(object.version() == known + 1);
      goes_on = !is_last_write;
      yet_to_read.fetch_sub(1, std::memory_order_relaxed);
      object->unlock_shared();
    }
  };
  const std::uint64_t writes =
      r.run([&](worker& self) { self.id == 0 ? write(self) : read(self); });
  expect(writes == object.version() && yet_to_read == 0);
}

/// Every worker reads every object. The last to come locks it, and so frees it as soon as the last
/// reader has released it, while that reader's unlock may still be returning.
inline void freeing_after_reads(round& r, const shared_candidate& kind) {
  struct counted_object : shared_object {
    explicit counted_object(const shared_candidate& type) : shared_object{type, 4} {}
    std::atomic<int> arrivals{0};
  };
  std::vector<std::unique_ptr<counted_object>> all(100);
  for (auto& each : all) {
    each = std::make_unique<counted_object>(kind);
  }
  r.run([&](worker& self) {
    for (auto& each : all) {
      counted_object& object = *each;
      // Enough to open the word, and at times to arm the slot.
      for (unsigned left = self.one_in(64) ? 1'100 : below(40, self.random); left != 0; --left) {
        object->lock_shared();
        object->unlock_shared();
      }
      self.done.count(false);
      object->lock_shared();
      const bool is_last = object.arrivals.fetch_add(1, std::memory_order_relaxed) + 1 == r.threads;
      object.look(self);
      object->unlock_shared();
      if (is_last) {
        object->lock();
        object.change(self);
        object->unlock();
        each.reset();
        each = std::make_unique<counted_object>(kind);
        ++self.done.frees;
      }
    }
  });
  expect(r.done.frees == all.size());
}

}  // namespace robustness
