// A monitor with a shared mode, and data that shows whether it has kept writers apart from all.
#pragma once

#include <cstdint>
#include <memory>

#include <objmon/objmon.hpp>

#include "robustness/any_shared.hpp"
#include "robustness/round.hpp"
#include "robustness/shared_candidates.hpp"

namespace robustness {

class shared_object {
 public:
  shared_object(const shared_candidate& kind, unsigned holds_per_stall)
      : monitor_{kind.make()}, holds_per_stall_{holds_per_stall} {}
  shared_object(const shared_object&) = delete;
  shared_object& operator=(const shared_object&) = delete;
  ~shared_object() { expect(!monitor_->in_use()); }

  any_shared* operator->() const { return monitor_.get(); }

  /// How many writes there have been.
  [[nodiscard]] std::uint64_t version() const {
    const std::uint64_t ended = writes_ended_;
    expect(writes_begun_ == ended);
    return ended;
  }

  /// For a holder in any mode. Returns the version, which stays the same throughout.
  std::uint64_t look(worker& self) const {
    const std::uint64_t seen = version();
    dwell(self);
    if (self.one_in(16)) {
      self.done.count(false);
      monitor_->lock_shared();
      monitor_->unlock_shared();
    }
    expect(version() == seen);
    return seen;
  }

  /// For the writer. Returns the new version.
  std::uint64_t change(worker& self) {
    const std::uint64_t next = look(self) + 1;
    writes_begun_ = next;
    dwell(self);
    writes_ended_ = next;
    ++self.visits;
    return next;
  }

  /// By any kind of call, which may give up.
  void read(worker& self) {
    self.done.count(owner_.is_occupied());
    if (lock_somehow(self, &any_shared::lock_shared, &any_shared::try_lock_shared,
                     &any_shared::try_lock_shared_for)) {
      look(self);
      self.done.armed_reads += monitor_->is_armed_for_caller() ? 1 : 0;
      monitor_->unlock_shared();
    }
  }

  /// Directly or as an upgrader, by any kind of call, which may give up.
  void write(worker& self) {
    self.done.count(owner_.is_occupied());
    if (self.one_in(3) ? write_lock_by_upgrade(self) : write_lock(self)) {
      step_down(self, change(self));
    }
  }

 private:
  bool lock_somehow(worker& self, void (any_shared::*lock)(), bool (any_shared::*try_lock)(),
                    bool (any_shared::*try_lock_for)(any_shared::length)) {
    switch (below(8, self.random)) {
      case 0:
        return (*monitor_.*try_lock)();
      case 1:
        return (*monitor_.*try_lock_for)(self.moment());
      default:
        (*monitor_.*lock)();
        return true;
    }
  }

  bool write_lock(worker& self) {
    const bool taken =
        lock_somehow(self, &any_shared::lock, &any_shared::try_lock, &any_shared::try_lock_for);
    if (taken) {
      owner_.come_in();
    }
    return taken;
  }

  bool write_lock_by_upgrade(worker& self) {
    if (!self.one_in(4)) {
      monitor_->lock_upgrade();
    } else if (!monitor_->try_lock_upgrade()) {
      return false;
    }
    owner_.come_in();
    const std::uint64_t seen = look(self);
    if (self.one_in(4)) {
      owner_.go_out();
      monitor_->unlock_upgrade();
      return false;
    }
    monitor_->unlock_upgrade_and_lock();
    expect(version() == seen);
    return true;
  }

  /// No other writer may come between a write and the reads of a downgrade.
  void step_down(worker& self, std::uint64_t written) {
    switch (below(4, self.random)) {
      case 0:
        owner_.go_out();
        monitor_->unlock_and_lock_shared();
        expect(look(self) == written);
        monitor_->unlock_shared();
        break;
      case 1:
        monitor_->unlock_and_lock_upgrade();
        expect(look(self) == written);
        owner_.go_out();
        monitor_->unlock_upgrade();
        break;
      default:
        owner_.go_out();
        monitor_->unlock();
    }
  }

  void dwell(worker& self) const {
    if (self.one_in(holds_per_stall_)) {
      self.stall();
    }
  }

  std::unique_ptr<any_shared> monitor_;
  unsigned holds_per_stall_;
  occupancy owner_;  ///< A writer or an upgrader.
  volatile std::uint64_t writes_begun_ = 0;
  volatile std::uint64_t writes_ended_ = 0;
};

}  // namespace robustness
