// The heap's memory. It comes in blocks, so that a pinned object keeps only its own block alive.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <vector>

#include "object.hpp"

namespace vm {

class space {
 public:
  /// Null unless more than `reserve` blocks would stay free.
  void* take_cell(std::size_t reserve) {
    if (next_cell_ % cells_per_block == 0) {
      if (free_blocks() <= reserve) {
        return nullptr;
      }
      const auto found = std::ranges::find(blocks_, block::free);
      *found = block::live;
      next_cell_ = static_cast<std::size_t>(found - blocks_.begin()) * cells_per_block;
    }
    return &cells_[next_cell_++];
  }

  /// Every object so far has to be moved or kept before the next `sweep`.
  void condemn() {
    std::ranges::replace(blocks_, block::live, block::condemned);
    next_cell_ = 0;
  }

  void keep(const object* pinned) { blocks_[block_of(pinned)] = block::live; }

  /// Frees what is still condemned, and spoils it so that a stale pointer cannot go unnoticed.
  void sweep() {
    for (std::size_t index = 0; index < block_count; ++index) {
      if (blocks_[index] == block::condemned) {
        blocks_[index] = block::free;
        std::memset(&cells_[index * cells_per_block], 0xDD, cells_per_block * sizeof(cell));
      }
    }
  }

  [[nodiscard]] bool is_live(const object* some) const {
    return block_of(some) < block_count && blocks_[block_of(some)] == block::live;
  }

  static constexpr std::size_t block_count = 64;

 private:
  enum class block { free, live, condemned };

  struct cell {
    alignas(object) std::byte bytes[sizeof(object)];
  };

  static constexpr std::size_t cells_per_block = 32;

  [[nodiscard]] std::size_t free_blocks() const {
    return static_cast<std::size_t>(std::ranges::count(blocks_, block::free));
  }

  [[nodiscard]] std::size_t block_of(const object* some) const {
    return static_cast<std::size_t>(reinterpret_cast<const cell*>(some) - cells_.data()) /
           cells_per_block;
  }

  std::vector<cell> cells_{block_count * cells_per_block};
  std::vector<block> blocks_{block_count, block::free};
  std::size_t next_cell_ = 0;
};

}  // namespace vm
