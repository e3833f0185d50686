// The workload of conditional sections: a turn goes round a ring of workers. Only one predicate
// holds at a time, so a lost wake-up stalls the ring once the others' timeouts have run out.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <set>

#include "robustness/any_shared.hpp"
#include "robustness/round.hpp"
#include "robustness/shared_candidates.hpp"

namespace robustness {

class awaiting {
 public:
  static void run(round& r, const awaitable_candidate& kind) {
    awaiting ring{r, kind};
    const std::uint64_t turns = r.run([&ring](worker& self) { ring.work(self); });
    expect(turns == ring.turn_ && !ring.monitor_->in_use());
  }

 private:
  using predicate = any_awaitable::predicate;

  awaiting(const round& r, const awaitable_candidate& kind) : round_{r}, monitor_{kind.make()} {}

  void work(worker& self) {
    const auto seats = static_cast<std::uint64_t>(round_.threads);
    auto my_turn = static_cast<std::uint64_t>(self.id);
    const predicate is_ready = [&] {
      expect(monitor_->held_by_caller() && !inside_.is_occupied());
      return turn_ == my_turn || is_closed_;
    };
    // A worker that keeps the monitor passes the turn on by its next wait, and not by an unlock.
    for (bool holds = false;; my_turn += seats) {
      holds ? await_somehow(self, is_ready) : lock_somehow(self, is_ready);
      expect(is_ready());
      if (is_closed_) {
        break;
      }
      take_turn(self);
      holds = self.one_in(3);
      if (!holds) {
        release_somehow(self);
      }
    }
    release_somehow(self);
  }

  void lock_somehow(worker& self, const predicate& is_ready) {
    self.done.count(true);
    switch (below(4, self.random)) {
      case 0:
        monitor_->lock_when(is_ready);
        return;
      case 1: {
        const bool was_ready = monitor_->lock_when_for(self.moment(), is_ready);
        expect(was_ready == is_ready());
        break;
      }
      case 2:
        // A hold that changes nothing must leave the awaiters as they were.
        if (monitor_->try_lock_for(self.moment())) {
          release_somehow(self);
        }
        monitor_->lock_when(is_ready);
        return;
      default:
        monitor_->lock();
    }
    await_somehow(self, is_ready);
  }

  void await_somehow(worker& self, const predicate& is_ready) {
    while (!is_ready()) {
      self.done.count(true);
      ++self.done.waits;
      switch (below(4, self.random)) {
        case 0:
          monitor_->await(is_ready);
          expect(is_ready());
          break;
        case 1: {
          const bool was_ready = monitor_->await_for(self.moment(), is_ready);
          expect(was_ready == is_ready());
          break;
        }
        case 2:
          monitor_->wait_for(self.moment());
          break;
        default:
          needs_notifying_.insert(self.id);
          monitor_->wait_for(std::chrono::nanoseconds::max());
          needs_notifying_.erase(self.id);
      }
    }
  }

  void take_turn(worker& self) {
    inside_.come_in();
    if (self.one_in(16)) {
      self.stall();
    }
    ++turn_;
    ++self.visits;
    is_closed_ = round_.is_over();
    inside_.go_out();
    // Needless notifications would have more threads test the predicates, and hide a missed test.
    if (is_closed_ || needs_notifying_.contains((self.id + 1) % round_.threads)) {
      monitor_->notify_all();
    }
  }

  /// A downgrade has to test the predicates as an unlock does.
  void release_somehow(worker& self) {
    auto* const shared = dynamic_cast<any_shared*>(monitor_.get());
    if (shared == nullptr || self.one_in(2)) {
      monitor_->unlock();
    } else if (self.one_in(2)) {
      shared->unlock_and_lock_shared();
      shared->unlock_shared();
    } else {
      shared->unlock_and_lock_upgrade();
      shared->unlock_upgrade();
    }
  }

  const round& round_;
  std::unique_ptr<any_awaitable> monitor_;
  occupancy inside_;
  std::set<int> needs_notifying_;
  std::uint64_t turn_ = 0;
  bool is_closed_ = false;
};

}  // namespace robustness
