// A context's lists of ranked holds: one for each world in which it holds any.
//
// The lists form a ring, and the context points to that of the world which it is in.
#pragma once

#include <new>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/context_memory.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/process/attach.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/ranks/held_ranks.hpp>

namespace objmon::detail {

/// The first list of the ring, from `start` on, that passes the test. Null if there is none.
template <class Test>
[[nodiscard]] held_ranks* find_list(held_ranks& start, Test test) noexcept {
  held_ranks* each = &start;
  while (!test(*each)) {
    each = each->next;
    if (each == &start) {
      return nullptr;
    }
  }
  return each;
}

/// The list that has the lock, or null.
[[nodiscard]] inline held_ranks* list_with(context& self, const lock_word& word) noexcept {
  const auto has_lock = [&word](held_ranks& list) { return list.find(word) != nullptr; };
  return self.ranks.held != nullptr ? find_list(*self.ranks.held, has_lock) : nullptr;
}

[[nodiscard]] inline held_ranks& make_list(void* memory) noexcept {
  if (memory == nullptr) {
    report_fatal(failure_cause::out_of_memory, nullptr);
  }
  return *::new (memory) held_ranks;
}

/// The caller's list for the world that it is in, made if need be, and rid of what an earlier
/// thread left in it.
inline held_ranks& own_ranks() noexcept {
  context& self = attached_context();
  if (self.ranks.held == nullptr) {
    self.ranks.held = &make_list(context_memory::allocate_for<held_ranks>(self.id - 1, 1));
  }
  for (held_ranks* each = self.ranks.held; each->generation != self.lifecycle.generation;
       each = each->next) {
    each->clear();
    each->generation = self.lifecycle.generation;
  }
  return *self.ranks.held;
}

/// Null outside every `order_scope`.
[[nodiscard]] OBJMON_INLINE const void* world_of(const context& self) noexcept {
  return self.ranks.held != nullptr ? self.ranks.held->world : nullptr;
}

/// Returns the world that the caller was in.
OBJMON_OUT_OF_LINE inline const void* enter_world(const void* world) noexcept {
  held_ranks& left = own_ranks();
  const void* previous = left.world;
  held_ranks* entered =
      find_list(left, [world](held_ranks& list) { return !list.empty() && list.world == world; });
  if (entered == nullptr) {
    entered = find_list(left, [](held_ranks& list) { return list.empty(); });
  }
  if (entered == nullptr) {
    entered = &make_list(context_memory::allocate(sizeof(held_ranks)));
    entered->generation = left.generation;
    entered->next = left.next;
    left.next = entered;
  }
  const auto holds_too = [entered](held_ranks& list) { return &list != entered && !list.empty(); };
  entered->has_neighbours = find_list(left, holds_too) != nullptr;
  entered->world = world;
  entered->reporting = left.reporting;
  current_context().ranks.held = entered;
  return previous;
}

}  // namespace objmon::detail
