// Reports a wait for a lock that can never end, as far as the waiting thread can tell.
#pragma once

#include <objmon/core/failure.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/queue/locked_record.hpp>
#include <objmon/core/queue/park.hpp>
#include <objmon/core/queue/wait_node.hpp>
#include <objmon/engine/tiered/holds.hpp>
#include <objmon/util/scoped_hold.hpp>

namespace objmon::detail {

/// Whether the monitor is held by a thread that has exited.
[[nodiscard]] inline bool is_abandoned(const lock_word& word) noexcept {
  context* holder = holder_of(word);
  if (holder == nullptr) {
    return false;
  }
  const auto is_retired = [holder] {
    context_registry& contexts = process().contexts;
    const scoped_hold hold{contexts.lock};
    return contexts.has_ended(*holder) && holder->lifecycle.state == lifecycle_state::retired;
  };
  // It may have unlocked this one just before it exited.
  return is_retired() && holder_of(word) == holder;
}

/// Whether the caller is a scheduler that waits for a fiber which it has suspended. Without a lease
/// that may also be the successor, since nobody passes it over.
[[nodiscard]] inline bool awaits_own_fiber(const wait_node& me) noexcept {
  if (!me.self.fiber.is_scheduler) {
    return false;
  }
  const locked_record inflated{me.word};
  const context* ahead = holder_of(*me.word);
  if (!me.discipline.has_lease && ahead == nullptr && inflated->successor != nullptr) {
    ahead = &inflated->successor->self;
  }
  return ahead != nullptr && me.self.blocks(*ahead);
}

/// Times are counted from when the thread first found the lock taken.
class deadlock_check {
 public:
  [[nodiscard]] nanoseconds due() const noexcept { return notices_exits ? due_ : forever; }

  void put_off(nanoseconds waited) noexcept { due_ = waited + earlier(waited, longest_sleep); }

  /// True if it has reported, which it does only once. It never tries the lock, so that it cannot
  /// hide a lost wake-up.
  OBJMON_COLD bool run(const wait_node& me, nanoseconds waited) noexcept {
    put_off(waited);
    if (me.may_give_up) {
      return false;
    }
    if (is_abandoned(*me.word)) {
      due_ = forever;
      report(failure_cause::abandoned, me.word);
    } else if (awaits_own_fiber(me)) {
      due_ = forever;
      report({failure_cause::runtime_misuse, me.word,
              "a fiber scheduler needs a monitor, perhaps its allocator's, that is held by or kept "
              "for a fiber which it has suspended"});
    }
    return due_ == forever;
  }

 private:
  nanoseconds due_ = platform::limits.abandonment_check;
};

}  // namespace objmon::detail
