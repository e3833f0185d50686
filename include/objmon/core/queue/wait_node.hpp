// One thread's entry in a record. It lives on that thread's stack, for one lock or one wait.
//
// Its place changes only under the bucket lock:
//
//   from         to           by whom     when
//   detached     unqueued     itself      it is about to queue, wait, nap or block in the kernel
//   unqueued     entry_queue  itself      it arrives, or returns after standing aside
//   unqueued     wait_set     itself      it waits
//   wait_set     entry_queue  a notifier  the queue policy queues it
//   wait_set     unqueued     a notifier  the queue policy has it woken at once
//   wait_set     unqueued     itself      it times out, or is interrupted
//   entry_queue  unqueued     itself      it has the lock, gives up, or stops for a safepoint
//   entry_queue  unqueued     anyone      it is the successor, and its lease has lapsed
//   unqueued     observing    itself      it runs the observers of lock_event::blocked, and back
//   unqueued     observing    itself      its wait as a reader is over, and it is reading again
//   either       detached     itself      it is done, and was unqueued or observing
//
// Its signal tells it why it has been woken. Others raise it, under the bucket lock:
//
//   signal       set by      the thread then
//   spinning     itself      polls the signal
//   parked       itself      sleeps, so whoever raises the signal also unparks it
//   in_group     itself      sleeps in its bucket's group, which whoever raises the signal wakes
//   deputy       a waker     checks on the successor, and parks again
//   woken_early  a waker     tries for the lock as any spinner might, and keeps its place
//   successor    a waker     must try for the lock, and see to the next wake-up if it fails
//   notified     a notifier  starts to lock afresh or, as a writer, looks for readers again
#pragma once

#include <cstdint>
#include <type_traits>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/arch/cpu.hpp>
#include <objmon/core/queue/record.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/waiter.hpp>
#include <objmon/core/word.hpp>
#include <objmon/platform/time.hpp>
#include <objmon/util/ring.hpp>

namespace objmon::detail {

class condition_queue;
class locked_record;
struct awaiter;

/// What the queues need of a monitor's engine and queue policy, with their types erased. A
/// condition's notifier does not know the monitor's type, and by the time an unlock wakes a
/// successor, another monitor may be living at the address.
struct queue_discipline {
  notify_outcome (*notified)(record&, waiter&, notify_kind);
  waiter& (*pick)(record&);
  /// Sees to it that the waiters which were queued will be woken.
  void (*after_notify)(locked_record&) noexcept;
  bool inherits = false;     ///< The word is the kernel's, and the most urgent waiter goes first.
  bool strict = false;       ///< Nobody overtakes an entrant.
  bool has_lease = false;    ///< A successor that does not run is passed over.
  bool wakes_ahead = false;  ///< Sleepers that are notified together are woken together.
};

/// Tells a monitor's observers how many waiters a condition's notifier has chosen.
using notify_reporter = void (*)(const lock_word*, notify_kind, std::uint32_t) noexcept;

struct wake_signal {
  static constexpr std::uint32_t spinning = 0;
  static constexpr std::uint32_t parked = 1;
  static constexpr std::uint32_t in_group = 2;
  static constexpr std::uint32_t deputy = 3;
  static constexpr std::uint32_t woken_early = 4;
  static constexpr std::uint32_t successor = 5;
  static constexpr std::uint32_t notified = 6;
};

/// What ties a waiter to its monitor's bucket, and so has to be undone if the monitor moves.
struct bucket_ties {
  condition_queue* condition = nullptr;  ///< Means nothing once it has left the wait set.
  bool is_in_group = false;              ///< It may be asleep in the bucket's group.

  void tie_condition(condition_queue* waited_on) noexcept { condition = waited_on; }
  void tie_group() noexcept { is_in_group = true; }
};

/// Takes its place, and no room, on a port whose limits leave out runtimes.
struct no_bucket_ties {
  static void tie_condition(condition_queue* /*waited_on*/) noexcept {}
  static void tie_group() noexcept {}
};

struct wait_node : waiter, untimed_sleeper, ring_link<wait_node> {
  enum class place : std::uint8_t { detached, unqueued, entry_queue, wait_set, observing };

  wait_node(context& thread, lock_word& monitor, const queue_discipline& queue,
            record* embedded = nullptr) noexcept
      : self{thread},
        word{&monitor},
        discipline{queue},
        storage{embedded != nullptr ? embedded : &lent} {}

  /// Whether a collector may move its monitor.
  [[nodiscard]] bool may_move() const noexcept { return platform::limits.runtimes && may_stop; }

  /// For the node's own thread, at any time. It is only an identity, and may be out of date.
  [[nodiscard]] const lock_word* address() const noexcept {
    return may_move() ? self.pending_monitor.get() : word;
  }

  [[nodiscard]] std::uint32_t signal_now() const noexcept { return signal.load(arch::relaxed); }
  /// For a waiter that may go on to use its node with no bucket lock.
  [[nodiscard]] std::uint32_t acquire_signal() const noexcept {
    // Acquire: partner of the release in locked_record::wake.
    return signal.load(arch::acquire);
  }
  [[nodiscard]] bool is_woken() const noexcept { return signal_now() >= wake_signal::deputy; }
  [[nodiscard]] bool is_successor() const noexcept {
    return signal_now() >= wake_signal::successor;
  }

  /// Threads that share a bit only wake each other in vain.
  [[nodiscard]] std::uint32_t group_bit() const noexcept { return 1U << self.id % 32; }

  /// For the node's own thread. False if a waker has raised the signal meanwhile.
  bool try_change_signal(std::uint32_t from, std::uint32_t to) noexcept {
    return signal.compare_exchange_strong(from, to, arch::relaxed, arch::relaxed);
  }

  /// Under the bucket lock, so that no other signal is lost.
  void lower_signal() noexcept { signal.store(wake_signal::spinning, arch::relaxed); }

  [[nodiscard]] bool arrived_before(const wait_node& other) const noexcept {
    return static_cast<std::int32_t>(arrival - other.arrival) < 0;
  }

  void mark_active(nanoseconds now) noexcept {
    last_active.store(static_cast<std::uint32_t>(now), arch::relaxed);
  }

  place where = place::detached;
  bool may_give_up = false;    ///< It will not wait for the lock for ever.
  bool may_stop = false;       ///< It takes part in safepoints.
  bool wakes_soon = false;     ///< It sleeps in a wait set, but only for a few milliseconds.
  bool is_reader = false;      ///< It waits in shared mode, so a notification never queues it.
  bool was_broadcast = false;  ///< A `notify_all` has chosen it.
  std::uint8_t times_passed_over = 0;
  std::uint8_t overtakings_left = 0;  ///< See engine/visitors.hpp.
  std::uint32_t arrival = 0;          ///< From `record::arrivals`, when it first queued.
  context& self;
  /// A collector may change it while the thread counts as stopped. The thread may then use it only
  /// under the bucket lock that `locked_record` takes for this node.
  lock_word* word;
  const queue_discipline& discipline;
  record* storage;  ///< Where the record goes if this node has to provide it.
  notify_reporter on_notify = nullptr;
  awaiter* awaits = nullptr;  ///< Null unless it waits for a predicate that others test.
  OBJMON_NO_UNIQUE_ADDRESS
  std::conditional_t<platform::limits.runtimes, bucket_ties, no_bucket_ties> ties;
  record lent;

  /// It has its own cache line, so that polling it does not slow the thread that is rearranging the
  /// queues.
  alignas(arch::cpu::cache_line) arch::atomic<std::uint32_t> signal{wake_signal::spinning};
  /// The clock, modulo 2^32, when it became the successor or last tried for the lock. A hint.
  arch::atomic<std::uint32_t> last_active{0};
};

/// For a thread that the queue policy has just put in the entry queue.
inline void number_arrival(record& inflated, wait_node& entrant) noexcept {
  entrant.where = wait_node::place::entry_queue;
  entrant.arrival = inflated.arrivals++;
}

/// Those that sleep in a group go in front, where a waker finds them together.
inline void add_untimed(record& inflated, wait_node& thread) noexcept {
  thread.is_untimed = true;
  thread.was_in_group = has_sleep_groups && thread.signal_now() == wake_signal::in_group;
  if (thread.was_in_group) {
    inflated.untimed.push_front(thread);
  } else {
    inflated.untimed.push_back(thread);
  }
}

inline void remove_untimed(record& inflated, untimed_sleeper& thread) noexcept {
  if (thread.is_untimed) {
    inflated.untimed.remove(thread);
    thread.is_untimed = false;
  }
}

}  // namespace objmon::detail
