// The workloads that lock exclusively, wait and notify.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <memory>
#include <utility>
#include <vector>

#include <objmon/objmon.hpp>

#include "robustness/candidates.hpp"
#include "robustness/round.hpp"
#include "support/any_monitor.hpp"
#include "support/threads.hpp"

namespace robustness {

/// A monitor, and data that shows whether it has excluded.
class guarded_object {
 public:
  explicit guarded_object(const subject& kind) : can_{kind.can()}, monitor_{kind.make()} {}
  guarded_object(const guarded_object&) = delete;
  guarded_object& operator=(const guarded_object&) = delete;
  ~guarded_object() { expect(!monitor_->in_use()); }

  support::any_monitor* operator->() const { return monitor_.get(); }
  [[nodiscard]] std::uint64_t visits() const { return visits_; }

  void lock(worker& self) {
    self.done.count(inside_.is_occupied());
    monitor_->lock();
    inside_.come_in();
  }

  /// By any kind of call. False if that gave up.
  [[nodiscard]] bool try_any_lock(worker& self) {
    const unsigned form = below(8, self.random);
    if (form > 1) {
      lock(self);
      return true;
    }
    self.done.count(inside_.is_occupied());
    const bool taken = form == 0 ? monitor_->try_lock() : monitor_->try_lock_for(self.moment());
    if (taken) {
      inside_.come_in();
    }
    return taken;
  }

  void unlock() {
    inside_.go_out();
    monitor_->unlock();
  }

  void visit(worker& self, unsigned holds_per_stall) {
    const std::uint64_t before = visits_;
    const int levels = nest(self);
    if (self.one_in(holds_per_stall)) {
      self.stall();
      const std::uint32_t hash = monitor_->identity_hash();
      expect(hash_ == 0 || hash_ == hash);
      hash_ = hash;
    }
    unnest(levels);
    visits_ = before + 1;
    ++self.visits;
  }

  objmon::wait_status wait(worker& self, std::chrono::nanoseconds limit, bool interruptible) {
    self.done.count(true);
    ++self.done.waits;
    const int levels = nest(self);
    inside_.go_out();
    const objmon::wait_status status =
        interruptible ? monitor_->wait_interruptibly_for(limit) : monitor_->wait_for(limit);
    inside_.come_in();
    unnest(levels);
    return status;
  }

 private:
  int nest(worker& self) {
    const int levels = can_.recursive && self.one_in(8) ? 2 : 0;
    for (int level = 0; level < levels; ++level) {
      self.done.count(false);
      monitor_->lock();
    }
    return levels;
  }

  void unnest(int levels) {
    for (int level = 0; level < levels; ++level) {
      monitor_->unlock();
    }
    expect(levels == 0 || monitor_->held_by_caller());
  }

  support::abilities can_;
  std::unique_ptr<support::any_monitor> monitor_;
  occupancy inside_;
  volatile std::uint64_t visits_ = 0;
  std::uint32_t hash_ = 0;
};

/// Workers pick an object, and hold it several times in a row.
struct locking_load {
  unsigned objects;
  unsigned longest_streak;
  unsigned holds_per_stall;
  bool thread_per_streak = false;

  void operator()(round& r, const subject& kind) const {
    struct shared : guarded_object {
      using guarded_object::guarded_object;
      std::atomic<int> last_user{-1};
    };
    std::deque<shared> all;
    for (unsigned index = 0; index < objects; ++index) {
      all.emplace_back(kind);
    }
    std::uint64_t visits = r.run([&](worker& self) {
      do {
        shared& object = all[below(objects, self.random)];
        if (object.last_user.exchange(self.id, std::memory_order_relaxed) != self.id &&
            object->state() == objmon::lock_state::biased) {
          ++self.done.biases_taken;
        }
        const auto work = [&] { streak(self, object); };
        thread_per_streak ? support::on_another_thread(work) : work();
        self.done.threads += thread_per_streak ? 1 : 0;
      } while (!r.is_over());
    });
    for (const shared& each : all) {
      visits -= each.visits();
    }
    expect(visits == 0);
  }

  void streak(worker& self, guarded_object& object) const {
    // Half the streaks are short, so that objects change hands often.
    const unsigned longest = self.one_in(2) ? 8 : longest_streak;
    for (unsigned left = 1 + below(longest, self.random); left != 0; --left) {
      if (!object.try_any_lock(self)) {
        return;
      }
      object.visit(self, holds_per_stall);
      object.unlock();
    }
  }
};

/// Timed, untimed and interruptible waits race with notify_one and interrupts. Each of those is
/// sent only when it is sure of a receiver, so each must be received exactly once.
class signalling {
 public:
  static void run(round& r, const subject& kind) {
    signalling all{r, kind};
    const std::uint64_t visits = r.run([&all](worker& self) { all.work(self); });
    expect(visits == all.object_.visits() && all.notifications_owed_ == 0);
  }

 private:
  struct member {
    objmon::context_handle context;
    bool is_owed_an_interrupt = false;
    bool waits_for_interrupt = false;
  };

  signalling(const round& r, const subject& kind)
      : round_{r},
        object_{kind},
        members_(static_cast<std::size_t>(r.threads)),
        present_{r.threads} {}

  void work(worker& self) {
    member& me = members_[static_cast<std::size_t>(self.id)];
    const objmon::context_handle context = objmon::this_context();
    // Even threads never wait without limit, and the first stays to wake the last of the others.
    for (bool stays = true; stays;) {
      object_.lock(self);
      me.context = context;
      object_.visit(self, 64);
      const bool woke_somebody = signal(self);
      if (self.id % 2 == 1 || !woke_somebody) {
        wait(self, me);
      }
      stays = !round_.is_over() || (self.id == 0 && present_ > 1);
      if (!stays) {
        expect(context.is_interrupted() == me.is_owed_an_interrupt);
        me = {};
        --present_;
      }
      object_.unlock();
    }
  }

  bool signal(worker& self) {
    member& target = members_[below(members_.size(), self.random)];
    if (target.context.id() != 0 && !target.is_owed_an_interrupt &&
        (target.waits_for_interrupt || self.one_in(8))) {
      self.done.count(target.waits_for_interrupt);
      ++self.done.interrupts;
      target.is_owed_an_interrupt = true;
      target.context.interrupt();
    }
    if (patient_waiters_ <= notifications_owed_) {
      return false;
    }
    self.done.count(true);
    ++notifications_owed_;
    object_->notify_one();
    return true;
  }

  void wait(worker& self, member& me) {
    const bool timed = self.id % 2 == 0;
    const bool interruptible = self.one_in(3);
    const int patient = !timed && !interruptible ? 1 : 0;
    patient_waiters_ += patient;
    me.waits_for_interrupt = interruptible;
    const objmon::wait_status status =
        object_.wait(self, timed ? self.moment() : std::chrono::nanoseconds::max(), interruptible);
    me.waits_for_interrupt = false;
    patient_waiters_ -= patient;
    switch (status) {
      case objmon::wait_status::notified:
        expect(--notifications_owed_ >= 0);
        break;
      case objmon::wait_status::interrupted:
        expect(interruptible && std::exchange(me.is_owed_an_interrupt, false));
        break;
      case objmon::wait_status::timeout:
        expect(timed && !(interruptible && me.is_owed_an_interrupt));
        break;
    }
  }

  const round& round_;
  guarded_object object_;
  std::vector<member> members_;
  int present_;
  int patient_waiters_ = 0;  ///< Only a notification ends their wait.
  int notifications_owed_ = 0;
};

/// A barrier with no loop around its wait: one notify_all must wake all, and nothing else may.
inline void meeting(round& r, const subject& kind) {
  guarded_object object{kind};
  int arrived = 0;
  int generation = 0;
  int last_generation = -1;
  const std::uint64_t visits = r.run([&](worker& self) {
    bool goes_on = true;
    for (int mine = 0; goes_on; ++mine) {
      object.lock(self);
      object.visit(self, 64);
      const bool is_last = ++arrived == r.threads;
      const bool notifies_outside = is_last && kind.uses_condition() && mine % 2 == 0;
      if (is_last) {
        self.done.count(true);
        arrived = 0;
        last_generation = r.is_over() ? generation : -1;
        ++generation;
      } else {
        object.wait(self, std::chrono::nanoseconds::max(), false);
      }
      expect(generation == mine + 1);
      goes_on = mine != last_generation;
      if (is_last && !notifies_outside) {
        object->notify_all();
      }
      object.unlock();
      // No waiter can be back in the wait set first: notify_all moves them all at once.
      if (notifies_outside) {
        object->notify_all();
      }
    }
  });
  expect(visits == object.visits());
}

/// Every worker visits every object once, and the last frees it straight after its unlock, while
/// earlier unlocks may still be returning. A new monitor, likely at that address, takes its place.
inline void freeing(round& r, const subject& kind) {
  std::vector<std::unique_ptr<guarded_object>> all(200);
  for (auto& each : all) {
    each = std::make_unique<guarded_object>(kind);
  }
  r.run([&](worker& self) {
    for (auto& each : all) {
      guarded_object& object = *each;
      object.lock(self);
      object.visit(self, 4);
      const bool is_last = std::cmp_equal(object.visits(), r.threads);
      object.unlock();
      if (is_last) {
        each.reset();
        each = std::make_unique<guarded_object>(kind);
        ++self.done.frees;
      }
    }
  });
  expect(r.done.frees == all.size());
}

}  // namespace robustness
