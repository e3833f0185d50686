// An inflated monitor: its queues, and the blocked threads that lend it storage.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/cpu.hpp>
#include <objmon/core/context.hpp>
#include <objmon/core/waiter.hpp>
#include <objmon/core/word.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon {

/// Why a monitor is inflated, as `basic_object_monitor::inflated_by` reports it.
enum class inflation_cause : std::uint8_t {
  none,        ///< The monitor is not inflated.
  contention,  ///< A thread had to queue for it.
  wait,        ///< A thread waited on it, or on a condition with it.
  policy,      ///< Its inflate policy keeps it inflated.
};

namespace detail {

inline void note_inflation(inflation_cause cause) noexcept {
  note(cause == inflation_cause::wait ? tallied::inflation_by_wait
                                      : tallied::inflation_by_contention);
}

struct visitor;

/// An entrant that sleeps with no timer, and so would not notice a successor that cannot run.
struct untimed_sleeper : ring_link<untimed_sleeper> {
  bool is_untimed = false;
};

/// Exists while the monitor has visitors. Guarded by its bucket's lock.
///
/// Whenever `entrants` is not empty, `successor` or `charged` is set: somebody has been woken to
/// try, or some holder's unlock has been asked to wake somebody.
struct record {
  lock_word* word = nullptr;
  record* next_in_bucket = nullptr;
  ring<visitor> visitors;
  entry_queue entrants;
  waiter_list wait_set;
  visitor* successor = nullptr;     ///< The one entrant that must try for the lock.
  visitor* claimant = nullptr;      ///< An entrant out of patience, for whom the lock is reserved.
  visitor* deputy = nullptr;        ///< An entrant that checks soon whether the successor has run.
  context* charged = nullptr;       ///< The holder in whose slot the wake request is counted.
  visitor* confirmer = nullptr;     ///< The entrant that must find out if that request was missed.
  ring<untimed_sleeper> untimed;    ///< The next election nudges them all.
  std::uint32_t arrivals = 0;       ///< Numbers the entrants. It wraps.
  std::uint32_t last_election = 0;  ///< The clock, modulo 2^32.
  std::uint32_t turn = 0;           ///< The time between the last two elections.
  inflation_cause cause = inflation_cause::none;
  std::uint16_t head_count = 0;  ///< Of `visitors`. Contexts have 16-bit ids.
};

/// A queue policy with its type erased. A condition's notifier does not know the monitor's type,
/// and by the time an unlock looks for sleepers another monitor may be living at the address.
struct queue_discipline {
  notify_outcome (*notified)(entry_queue&, waiter&, notify_kind);
  waiter& (*pick)(entry_queue&);
  bool strict;
  bool has_lease;    ///< A successor that does not run is passed over.
  bool wakes_ahead;  ///< Sleepers that are notified together are woken together.
};

/// The wait set of a condition. Guarded by the bucket lock of `monitor`.
struct condition_queue {
  arch::atomic<lock_word*> monitor{};  ///< Its word or its key; null while there are no waiters.
  published<std::uint32_t> forks;      ///< The process's count of forks when `monitor` was set.
  waiter_list waiters;
};

/// Tells a monitor's observers how many waiters a condition's notifier has moved.
using notify_reporter = void (*)(const lock_word*, notify_kind, std::uint32_t) noexcept;

/// One thread's stay in a record, on that thread's stack.
struct visitor : waiter, untimed_sleeper, ring_link<visitor> {
  enum class place : std::uint8_t { outside, aside, entry_queue, wait_set };

  // Values of `signal`.
  static constexpr std::uint32_t watching = 0;
  static constexpr std::uint32_t sleeping = 1;
  static constexpr std::uint32_t alerted = 2;    ///< It is the deputy.
  static constexpr std::uint32_t nudged = 3;     ///< It keeps its place, and may try for the lock.
  static constexpr std::uint32_t elected = 4;    ///< It is the successor.
  static constexpr std::uint32_t dismissed = 5;  ///< It was notified, and stands aside.

  visitor(context& thread, lock_word& monitor, const queue_discipline& queue,
          record* embedded) noexcept
      : self{thread},
        word{monitor},
        discipline{queue},
        storage{embedded != nullptr ? embedded : &lent} {}

  [[nodiscard]] bool arrived_before(const visitor& other) const noexcept {
    return static_cast<std::int32_t>(arrival - other.arrival) < 0;
  }

  void mark_active(nanoseconds now) noexcept {
    last_active.store(static_cast<std::uint32_t>(now), arch::relaxed);
  }

  [[nodiscard]] bool is_called() const noexcept { return signal.load(arch::relaxed) >= elected; }
  [[nodiscard]] bool is_roused() const noexcept { return signal.load(arch::relaxed) >= alerted; }

  context& self;
  lock_word& word;
  const queue_discipline& discipline;
  record* storage;  ///< Where the record goes if this visitor has to provide it.
  place where = place::outside;
  bool may_give_up = false;  ///< It will not wait for the lock for ever.
  bool may_stop = false;     ///< It takes part in safepoints.
  bool wakes_soon = false;   ///< It sleeps in a wait set, but only for a few milliseconds.
  std::uint8_t times_passed_over = 0;
  std::uint32_t arrival = 0;  ///< From `record::arrivals`, when it first queued.
  notify_reporter on_notify = nullptr;
  record lent;

  /// A hint that carries no data: the word and the bucket lock order everything else. It has its
  /// own cache line, so that watching it does not slow the thread that is rearranging the queues.
  alignas(arch::cpu::cache_line) arch::atomic<std::uint32_t> signal{watching};
  /// The clock, modulo 2^32, when it was elected or last tried for the lock. Also only a hint.
  arch::atomic<std::uint32_t> last_active{0};
};

}  // namespace detail
}  // namespace objmon
