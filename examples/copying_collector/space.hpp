// The heap's memory: two halves, of which one is in use.
#pragma once

#include <cstddef>
#include <cstring>
#include <functional>
#include <utility>
#include <vector>

#include "object.hpp"

namespace vm {

class space {
 public:
  /// Null when the half is full.
  void* take_cell() { return used_ < cells_per_half ? &current_[used_++] : nullptr; }

  /// Every object so far has to be moved before the next `poison_from_space`.
  void flip() {
    std::swap(current_, from_space_);
    used_ = 0;
  }

  /// A stale pointer, the library's included, then finds a monitor that names no thread.
  void poison_from_space() { std::memset(from_space_.data(), 0xDD, cells_per_half * sizeof(cell)); }

  [[nodiscard]] std::size_t size() const { return used_; }
  [[nodiscard]] object& at(std::size_t index) {
    return *reinterpret_cast<object*>(&current_[index]);
  }

  [[nodiscard]] bool is_live(const object* some) const {
    const std::less<> precedes;
    const auto* place = reinterpret_cast<const cell*>(some);
    return !precedes(place, current_.data()) && precedes(place, current_.data() + used_);
  }

 private:
  struct cell {
    alignas(object) std::byte bytes[sizeof(object)];
  };

  static constexpr std::size_t cells_per_half = 1024;

  std::vector<cell> current_{cells_per_half};
  std::vector<cell> from_space_{cells_per_half};
  std::size_t used_ = 0;
};

}  // namespace vm
