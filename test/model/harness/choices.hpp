// Decides every open question of an execution: who runs, what a load sees, whether a timer fires.
//
// Answer 0 is the ordinary one: the running thread goes on, and a load sees the latest store.
// Another answer is a deviation, unless the question is free, such as who runs once a thread has
// blocked. Most bugs need few deviations, so both searches spend their time there.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <random>

#include "model/harness/engine.hpp"

namespace model {

/// A longer execution counts as a livelock.
inline constexpr unsigned most_steps = 20'000;

enum class question : std::uint8_t { free, schedule, staleness };

class choices {
 public:
  void start_random(std::uint64_t seed, std::uint64_t executions) {
    start(mode::random, executions);
    random_.seed(seed);
    draw_odds();
  }

  /// Goes depth first through the executions that have at most `bound` deviations.
  void start_exhaustive(int bound, std::uint64_t most_executions) {
    start(mode::exhaustive, most_executions);
    bound_ = bound;
  }

  /// Repeats the last execution.
  void start_replay() {
    remaining_ = 1;
    replaying_ = true;
    rewind();
  }

  unsigned answer(unsigned count, question kind) {
    const bool costs = kind != question::free;
    if (count == 1) {
      return 0;
    }
    if (costs && mode_ == mode::exhaustive && deviations_ == bound_) {
      met_bound_ = true;
      return 0;
    }
    if (position_ == size_) {
      expect(size_ < path_.size(), "livelock");
      path_[size_++] = {count, mode_ == mode::random ? draw(count, kind) : 0};
    }
    const step& taken = path_[position_++];
    expect(taken.count == count, "the model is not deterministic");
    deviations_ += costs && taken.answer != 0 ? 1 : 0;
    return taken.answer;
  }

  /// Prepares the next execution. False if there is none.
  bool advance() {
    rewind();
    if (replaying_) {
      return false;
    }
    if (mode_ == mode::random) {
      size_ = 0;
      draw_odds();
    } else if (!backtrack()) {
      exhausted_ = true;
      return false;
    }
    return --remaining_ != 0;
  }

  [[nodiscard]] bool exhausted() const { return exhausted_; }
  [[nodiscard]] bool met_bound() const { return met_bound_; }

 private:
  enum class mode : std::uint8_t { random, exhaustive };

  struct step {
    unsigned count;
    unsigned answer;
  };

  void start(mode how, std::uint64_t executions) {
    mode_ = how;
    remaining_ = executions;
    size_ = 0;
    replaying_ = exhausted_ = met_bound_ = false;
    rewind();
  }

  void rewind() {
    position_ = 0;
    deviations_ = 0;
  }

  bool backtrack() {
    while (size_ != 0 && ++path_[size_ - 1].answer == path_[size_ - 1].count) {
      --size_;
    }
    return size_ != 0;
  }

  /// Some executions are calm and some are wild.
  void draw_odds() {
    schedule_odds_ = 4U << (random_() % 4);
    staleness_odds_ = 2U << (random_() % 3);
  }

  unsigned draw(unsigned count, question kind) {
    if (kind == question::free) {
      return static_cast<unsigned>(random_() % count);
    }
    const unsigned odds = kind == question::schedule ? schedule_odds_ : staleness_odds_;
    return random_() % odds == 0 ? 1 + static_cast<unsigned>(random_() % (count - 1)) : 0;
  }

  std::array<step, most_steps> path_{};
  std::size_t size_ = 0;
  std::size_t position_ = 0;
  mode mode_ = mode::random;
  std::uint64_t remaining_ = 0;
  int bound_ = 0;
  int deviations_ = 0;
  bool replaying_ = false;
  bool exhausted_ = false;
  bool met_bound_ = false;
  std::mt19937_64 random_;
  unsigned schedule_odds_ = 1;
  unsigned staleness_odds_ = 1;
};

}  // namespace model
