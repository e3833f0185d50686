// Learns which atomics are shared. Preempting a thread before any other access shows nothing new.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace model {

/// Knows an atomic by its address, which repeats from one execution to the next.
class sharing {
 public:
  struct entry {
    const void* address = nullptr;
    bool known_shared = false;
    bool seen_shared = false;
  };

  void forget() { entries_ = {}; }

  entry& find(const void* address) {
    std::size_t index = reinterpret_cast<std::uintptr_t>(address) / 8 % capacity;
    while (entries_[index].address != nullptr && entries_[index].address != address) {
      index = (index + 1) % capacity;
    }
    entries_[index].address = address;
    return entries_[index];
  }

  void note_shared(entry& atomic) {
    has_news_ = has_news_ || !atomic.seen_shared;
    atomic.seen_shared = true;
  }

  /// Only between executions, so that one can be replayed. True if anything was learned.
  bool learn() {
    if (!has_news_) {
      return false;
    }
    for (entry& each : entries_) {
      each.known_shared = each.seen_shared;
    }
    has_news_ = false;
    return true;
  }

 private:
  static constexpr std::size_t capacity = 4093;

  std::array<entry, capacity> entries_{};
  bool has_news_ = false;
};

}  // namespace model
