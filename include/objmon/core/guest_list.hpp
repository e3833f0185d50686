// Where threads that are blocked on a priority-inheriting monitor sign in.
//
// The kernel queues entrants itself. The list serves wait sets, and questions about the monitor.
#pragma once

#include <cstdint>

#include <objmon/arch/cpu.hpp>
#include <objmon/core/context.hpp>
#include <objmon/core/record.hpp>
#include <objmon/core/waiter.hpp>
#include <objmon/core/word.hpp>

namespace objmon::detail {

/// One thread's stay, on that thread's stack.
struct guest : waiter, ring_link<guest> {
  guest(context& thread, lock_word& monitor) noexcept : self{thread}, word{monitor} {}

  context& self;
  lock_word& word;
  inflation_cause cause = inflation_cause::none;
  bool may_give_up = false;
  notify_reporter on_notify = nullptr;
  /// Written under the list's guard. Without it, a hint that carries no data.
  published<std::uint32_t> in_wait_set;
};

/// For the monitors whose addresses hash alike.
struct alignas(arch::cpu::cache_line) guest_list {
  OBJMON_NO_UNIQUE_ADDRESS inheritor::guard guard;
  ring<guest> guests;
  waiter_list wait_sets;  ///< Those of all the monitors, most urgent first.
  /// Written under `guard`. Read without it only to see that it is zero.
  published<std::uint32_t> size;
};

/// Names a priority-inheriting monitor in depth tables and conditions, which both engines use.
[[nodiscard]] inline lock_word* inheriting_key(const lock_word& word) noexcept {
  return reinterpret_cast<lock_word*>(reinterpret_cast<std::uintptr_t>(&word) + 1);
}

[[nodiscard]] inline bool is_inheriting_key(const lock_word* key) noexcept {
  return inheriting_port<platform> && reinterpret_cast<std::uintptr_t>(key) % 2 != 0;
}

[[nodiscard]] inline lock_word* word_of_key(const lock_word* key) noexcept {
  return reinterpret_cast<lock_word*>(reinterpret_cast<std::uintptr_t>(key) & ~std::uintptr_t{1});
}

}  // namespace objmon::detail
