// The monitors with the policy holds::listed that one context holds.
#pragma once

#include <cstdint>
#include <new>

#include <objmon/core/address_table.hpp>
#include <objmon/core/word.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

struct listed_hold {
  const lock_word* word = nullptr;
  std::uint64_t number = 0;  ///< Later holds have higher ones.
  /// Gives up every level, and returns false if there was none. It knows the monitor's type.
  bool (*release)(const lock_word*) noexcept = nullptr;
};

/// Others read it under the registry's lock and `lock`. They stop a running mutator first, so that
/// needs no lock to change its own.
struct hold_list {
  platform::lock lock;
  address_table<listed_hold> entries;
  std::uint64_t holds_taken = 0;
  bool is_claimed = false;  ///< Another thread is releasing them. Guarded by the registry's lock.

  void remove(const lock_word* word) noexcept {
    if (entries.find(word) != nullptr) [[likely]] {
      entries.erase(word);
    }
  }

  /// For the context itself, under the registry's lock.
  void rename(const lock_word* from, const lock_word* to) noexcept {
    if (const listed_hold* listed = entries.find(from)) {
      listed_hold renamed = *listed;
      renamed.word = to;
      entries.erase(from);
      (void)entries.put(renamed);  // It has just made room.
    }
  }

  void after_fork() noexcept { ::new (&lock) platform::lock; }
};

}  // namespace objmon::detail
