// Keeps a thread that cannot run from holding up those that can.
//
// A successor may be preempted, paused by a signal or of low priority. So its turn, and with it any
// reservation, is a lease that it renews by trying for the lock. Once the lease lapses, whoever
// notices passes the successor over, and it takes its old place again when it runs. These notice:
//
//   a thread that finds the lock free and reserved  as soon as the lease has lapsed
//   a thread that joins the queue                   the same
//   the deputy, which is one of the sleepers        after a millisecond
//   any other sleeper                               much later, in case the deputy is stalled too
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/queue/locked_record.hpp>
#include <objmon/core/queue/park.hpp>
#include <objmon/core/queue/record.hpp>
#include <objmon/core/queue/wait_node.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/engine/tiered/holds.hpp>
#include <objmon/engine/tiered/succession.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

/// Longer than most wake-ups. With the slack of a sleeper's timer, it comes to about 100 us.
inline constexpr nanoseconds lease = 64 * microsecond;

/// How long a sleeper leaves the successor to it.
inline constexpr nanoseconds sleepers_lease = millisecond;

/// A starving waiter whose wake-ups take longer than the lease would be passed over for ever. So
/// each time it spins for twice as long before it parks, up to 8 ms. For holds that are longer than
/// that, its lease doubles in turn, up to 1 ms.
struct late_waker {
  static constexpr int spin_doublings = 7;
  static constexpr int lease_doublings = 4;

  static void count_miss(wait_node& late) noexcept {
    if (late.times_passed_over < spin_doublings + lease_doublings) {
      ++late.times_passed_over;
    }
  }

  [[nodiscard]] static nanoseconds spin_of(const wait_node& late) noexcept {
    return lease << earlier(late.times_passed_over, spin_doublings);
  }

  [[nodiscard]] static nanoseconds lease_of(const wait_node& late) noexcept {
    const int beyond = late.times_passed_over - spin_doublings;
    return beyond > 0 ? lease << beyond : lease;
  }
};

/// True if the successor had done nothing for its lease, and for `at_least`. The caller must then
/// see to the succession.
inline bool pass_over_if_idle(record& inflated, nanoseconds at_least = 0) noexcept {
  wait_node* late = inflated.successor;
  if (late == nullptr) {
    return false;
  }
  const std::uint32_t last_active = late->last_active.load(arch::relaxed);
  const std::uint32_t idle = static_cast<std::uint32_t>(platform::now()) - last_active;
  if (idle < late_waker::lease_of(*late) || idle < at_least) {
    return false;
  }
  late_waker::count_miss(*late);
  stand_aside(inflated, *late);
  drop_reservation(inflated, *late);
  publish_reservation(inflated);
  return true;
}

/// For a thread that is about to block behind a successor that has been late before. It may be what
/// keeps that successor from running, as one fiber does another, so the lease starts again.
inline void renew_late_lease(record& inflated) noexcept {
  wait_node* late = inflated.successor;
  if (late != nullptr && late->times_passed_over != 0 && !inflated.has_renewed_lease) {
    inflated.has_renewed_lease = true;
    late->mark_active(platform::now());
  }
}

/// For a thread that is not the successor, and has found the word reserved: whether it must keep
/// off the lock. `may_block` says that it would queue, and so could stop for a safepoint.
[[nodiscard]] OBJMON_OUT_OF_LINE inline bool honours_reservation(const context& self,
                                                                 const lock_word& word,
                                                                 bool may_block) noexcept {
  locked_record inflated{&word};
  // The bit may be there for awaiters or, after a fork, for a thread that does not exist.
  if (!inflated.exists() || !is_reserved(*inflated)) {
    return false;
  }
  if (!discipline_of(*inflated).has_lease) {
    return true;
  }
  if (inflated->starving != nullptr && !may_run(*inflated->starving)) {
    // The reservation outlasts a stop of the world, or whoever woke first would always win.
    const bool must_stop = self.runtime.is_asked_to_stop();
    if (must_stop || self.runtime.acts_for_stopped_world) {
      return must_stop && may_block;
    }
    late_waker::count_miss(*inflated->starving);
    inflated->starving = nullptr;
    publish_reservation(*inflated);
  } else if (holder_of(word) == nullptr) {
    if (may_block) {
      renew_late_lease(*inflated);
    }
    (void)pass_over_if_idle(*inflated);
    wake_successor(inflated);
  }
  return is_reserved(*inflated);
}

/// How long an entrant may sleep before it checks on the successor. It may become the deputy, or
/// give that role up. Only one that `wants_lock_now`, because it has come to the lock running and
/// not from a timer, checks as soon as the lease would lapse.
[[nodiscard]] inline nanoseconds plan_successor_check(record& inflated, wait_node& me,
                                                      nanoseconds since,
                                                      bool wants_lock_now) noexcept {
  const nanoseconds now = platform::now();
  const succession_pace& pace = inflated.pace;
  me.wakes_soon = false;
  if (choose_deputy(inflated) != nullptr && inflated.successor != &me) {
    inflated.deputy = &me;
  }
  // While successors follow each other quickly, a timer costs less than being woken for each.
  const bool is_busy = pace.turn < sleepers_lease && pace.since_last(now) < sleepers_lease;
  if (inflated.deputy == &me && inflated.successor == nullptr && !is_busy) {
    inflated.deputy = nullptr;
  }
  if (wants_lock_now && inflated.starving != nullptr && inflated.successor != nullptr &&
      holder_of(*me.word) == nullptr) {
    return late_waker::lease_of(*inflated.successor);
  }
  if (inflated.deputy == &me) {
    return sleepers_lease;
  }
  // Well after its turn is likely to come, so that this timer seldom fires.
  constexpr nanoseconds backstop = 16 * millisecond;
  const auto* first = static_cast<const wait_node*>(inflated.entrants.entries.front());
  const std::uint32_t ahead = first != nullptr ? me.arrival - first->arrival : 0;
  const nanoseconds expected = earlier(ahead, inflated.node_count) * pace.turn;
  return earlier(backstop + 2 * expected + 3 * (now - since), longest_sleep);
}

/// For an entrant that has slept for as long as it planned.
inline void replace_idle_successor(locked_record& inflated, wait_node& me,
                                   nanoseconds slept) noexcept {
  if (!pass_over_if_idle(*inflated, earlier(slept, sleepers_lease))) {
    return;
  }
  inflated->deputy = &me;  // The last one may not be running either.
  // It was running when it found the lock free, so it does not wait for another thread to wake.
  if (inflated->starving == nullptr && slept < sleepers_lease) {
    make_successor(inflated, me);
  }
  wake_successor(inflated);
}

}  // namespace objmon::detail
