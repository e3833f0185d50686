// Learns which atomics are shared. Preempting a thread before any other access shows nothing new.
#pragma once

#include <bitset>
#include <cstddef>

namespace model {

/// Knows an atomic by its place in the model's memory, which repeats in each execution.
class sharing {
 public:
  static constexpr std::size_t places = 1 << 14;
  /// For an atomic that lives elsewhere, such as on a stack. It always counts as shared.
  static constexpr std::size_t elsewhere = places;

  void forget() { known_ = seen_.reset().set(elsewhere); }

  [[nodiscard]] bool is_shared(std::size_t place) const { return known_[place]; }

  void note_shared(std::size_t place) {
    has_news_ = has_news_ || !seen_[place];
    seen_[place] = true;
  }

  /// Only between executions, so that one can be replayed. True if anything was learned.
  bool learn() {
    if (!has_news_) {
      return false;
    }
    known_ = seen_;
    has_news_ = false;
    return true;
  }

 private:
  std::bitset<places + 1> known_;
  std::bitset<places + 1> seen_;
  bool has_news_ = false;
};

}  // namespace model
