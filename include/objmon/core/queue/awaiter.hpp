// Waiters whom nobody notifies: whoever is about to release the monitor tests their predicates.
//
// While a record has any, the tiered engine keeps the word's reserved bit set. That sends every
// unlock to its slow path, so the fast paths need no test of their own.
#pragma once

#include <objmon/arch/compiler.hpp>
#include <objmon/core/process/bucket.hpp>
#include <objmon/core/queue/locked_record.hpp>
#include <objmon/core/queue/wait_node.hpp>
#include <objmon/core/word.hpp>

namespace objmon::detail {

/// It lives on its thread's stack. That thread needs the monitor to return, so the monitor's holder
/// may use it with no other lock.
struct awaiter {
  /// Tests the predicate, and notifies the thread if it holds. True if that chose the thread.
  bool (*try_wake)(awaiter&) noexcept;
  const wait_node* node = nullptr;
  awaiter* next_to_test = nullptr;
};

/// Links those that have yet to be chosen: the highest ticket first, and then the longest wait.
[[nodiscard]] OBJMON_INLINE awaiter* list_awaiters(bucket& home, const lock_word& word) noexcept {
  const locked_record inflated{home, &word};
  awaiter* first = nullptr;
  wait_node* each = inflated.exists() ? inflated->nodes.back() : nullptr;
  for (; each != nullptr; each = inflated->nodes.before(*each)) {
    if (each->awaits == nullptr || each->where != wait_node::place::wait_set) {
      continue;
    }
    awaiter** place = &first;
    while (*place != nullptr && (*place)->node->ticket > each->ticket) {
      place = &(*place)->next_to_test;
    }
    each->awaits->node = each;
    each->awaits->next_to_test = *place;
    *place = each->awaits;
  }
  return first;
}

/// For the monitor's holder. One is enough, since that one's release tests the rest. But a mutator
/// may be suspended before it gets that far.
OBJMON_OUT_OF_LINE inline void wake_an_awaiter(bucket& home, const lock_word& word) noexcept {
  awaiter* each = list_awaiters(home, word);
  while (each != nullptr && (!each->try_wake(*each) || each->node->may_stop)) {
    each = each->next_to_test;
  }
}

}  // namespace objmon::detail
