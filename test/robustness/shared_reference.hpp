// What a monitor with a shared mode should do. Writers and upgraders own a reference_monitor, and
// readers stand in its queues.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

#include "robustness/reference.hpp"

namespace robustness {

enum class access : std::uint8_t { read, upgrade, write };

class reference_shared_monitor {
 public:
  static constexpr int nobody = reference_monitor::nobody;

  reference_monitor turn;
  /// The owner has its turn to write, and is blocked until the readers have left.
  bool is_draining = false;

  [[nodiscard]] bool is_writer(int thread) const {
    return turn.owner == thread && !has_upgrader() && !is_draining;
  }
  [[nodiscard]] bool is_upgrader(int thread) const {
    return turn.owner == thread && has_upgrader();
  }
  [[nodiscard]] bool is_reader(int thread) const { return reads_.contains(thread); }
  [[nodiscard]] bool reads_or_upgrades(int thread) const {
    return is_reader(thread) || is_upgrader(thread);
  }
  [[nodiscard]] bool is_held_by(int thread) const {
    return turn.owner == thread || is_reader(thread);
  }
  /// A writer's shared levels become plain ones when it stops writing.
  [[nodiscard]] bool reads_as_writer(int thread) const { return nested_.contains(thread); }

  [[nodiscard]] bool has_readers() const { return !reads_.empty(); }
  [[nodiscard]] bool is_held() const { return turn.owner != nobody || has_readers(); }
  [[nodiscard]] bool in_use() const { return is_held() || turn.in_use(); }
  [[nodiscard]] bool admits_new_readers() const { return turn.owner == nobody || has_upgrader(); }
  [[nodiscard]] bool wants_to_read(int thread) const { return wanted_.at(thread) == access::read; }

  [[nodiscard]] bool admits(int thread, access mode) const {
    switch (mode) {
      case access::read:
        return admits_new_readers() || is_held_by(thread);
      case access::upgrade:
        return turn.owner == nobody && !is_reader(thread);
      case access::write:
        break;
    }
    return !is_held() || is_writer(thread);
  }

  /// False if the thread has to block.
  bool lock(int thread, access mode) {
    if (mode == access::read && is_writer(thread)) {
      ++nested_[thread];
      return true;
    }
    if (mode == access::read && admits(thread, mode)) {
      ++reads_[thread];
      return true;
    }
    wanted_[thread] = mode;
    return turn.lock(thread) && begin_turn();
  }

  void unlock() {
    if (turn.depth == 1) {
      stop_writing();
    }
    turn.unlock();
  }

  void unlock_shared(int thread) {
    auto& levels = is_reader(thread) ? reads_ : nested_;
    if (--levels[thread] == 0) {
      levels.erase(thread);
    }
  }

  /// False if the upgrader has to block.
  bool upgrade() {
    wanted_[turn.owner] = access::write;
    return begin_turn();
  }

  void downgrade_to_upgrader() {
    stop_writing();
    wanted_[turn.owner] = access::upgrade;
  }

  void downgrade_to_reader() {
    ++nested_[turn.owner];
    unlock();
  }

  void wait(int thread) {
    if (is_writer(thread)) {
      turn.wait();
      return;
    }
    wanted_[thread] = access::read;
    turn.waiters.push_back({thread, reads_.extract(thread).mapped()});
  }

  void admit(std::size_t place) {
    const auto entrant = turn.entrants.begin() + static_cast<std::ptrdiff_t>(place);
    if (wants_to_read(entrant->thread)) {
      reads_[entrant->thread] = entrant->depth;
      turn.entrants.erase(entrant);
    } else {
      turn.admit(place);
      is_draining = !has_upgrader();
    }
  }

 private:
  [[nodiscard]] bool has_upgrader() const {
    return turn.owner != nobody && wanted_.at(turn.owner) == access::upgrade;
  }

  void stop_writing() { reads_.insert(nested_.extract(turn.owner)); }

  bool begin_turn() {
    is_draining = !has_upgrader() && has_readers();
    return !is_draining;
  }

  // By thread. A count that falls to zero is erased.
  std::map<int, int> reads_;
  std::map<int, int> nested_;
  std::map<int, access> wanted_;  ///< What it owns the turn for, or is blocked for.
};

}  // namespace robustness
