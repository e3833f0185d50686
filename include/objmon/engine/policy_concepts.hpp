// What queue, bias and inflate policies have to provide, and the set that an engine is made from.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include <objmon/core/family.hpp>
#include <objmon/core/queue/record.hpp>
#include <objmon/core/queue/wait_node.hpp>
#include <objmon/core/spin/policy.hpp>
#include <objmon/core/spin/state.hpp>
#include <objmon/core/thread/spin_history.hpp>
#include <objmon/core/waiter.hpp>
#include <objmon/platform/time.hpp>

namespace objmon {

/// What a bias policy makes of an uncontended acquisition. Make one with the static functions.
struct bias_move {
  /// The kinds of move: `ignore`, `count` and `grant`.
  enum class action : std::uint8_t { ignore, count, grant };

  /// Which kind of move this is.
  action what;
  /// The stamp of a grant.
  std::uint32_t stamp = 0;

  /// Forgets the streak.
  static constexpr bias_move ignore() noexcept { return {action::ignore}; }
  /// Lengthens the streak by one, up to `max_streak`.
  static constexpr bias_move count() noexcept { return {action::count}; }
  /// Asks that the monitor be biased to the caller, for as long as the policy's `hook::stamp` has
  /// this value. The library declines while threads are blocked on the monitor, while another of
  /// the caller's holds has the slot that it needs, and where there is no heavy fence.
  static constexpr bias_move grant(std::uint32_t value = 0) noexcept {
    return {action::grant, value};
  }
};

/// The longest streak that a monitor can count, which is 4,095.
inline constexpr std::uint32_t max_streak = detail::word_value::max_payload;
/// The highest stamp that a bias can carry, which is 4,095.
inline constexpr std::uint32_t max_stamp = detail::word_value::max_payload;

/// When `hook::on_acquire` is asked about a monitor that has no streak. Each such acquisition, and
/// each during a streak, takes the slow path.
enum class bias_trigger : std::uint8_t {
  /// Never. The code for bias is left out.
  never,
  /// At the monitor's first lock, and when its bias has expired.
  first_lock,
  /// At every uncontended lock.
  every_lock,
  /// Now and then, so that most acquisitions stay on the fast path, and not if the thread has
  /// lately contended for that monitor.
  sampled,
};

/// What `hook::on_revoke` says of a bias that is being taken away.
enum class revocation : std::uint8_t {
  /// The owner may still be using the bias, so the revoker runs a heavy fence. This is always safe.
  live,
  /// The revoker skips its fence, and asks `on_acquire(0)` whether it gets the bias in turn. **A
  /// wrong `expired` lets two threads in.** Return it for a stamp only if all of these hold:
  ///
  /// - `stamp()` has moved on from that value and will never return to it. Saturate; do not wrap.
  /// - After that change, `run_heavy_fence()` has returned true.
  /// - Every module that locks the monitor sees the same `stamp()`. A plug-in may have its own copy
  ///   of a static variable.
  expired,
};

/// What an inflate policy knows of a thread that has not got the lock.
struct contention {
  /// How many of its spins have failed.
  std::uint32_t spins;
  /// How long it has been trying.
  nanoseconds elapsed;
};

/// For `hook::storage`: the queues of an inflated monitor live on the stack of a thread that is
/// blocked on it, so the monitor stays 4 bytes.
struct lent_storage {};

/// For `hook::storage`: the queues live in the monitor, which is larger, always inflated and never
/// biased.
struct embedded_storage {
  /// The queues. Only the library uses them.
  detail::record record;
};

/// What a thread has done between one contention and the next, on any monitor: `length` is the time
/// in nanoseconds, and `locks` how often it has locked without bias.
using lock_run = detail::lock_run;

class monitor_history;

namespace detail {

/// stateful/queue_view.hpp specializes it.
template <class View>
struct view_traits {
  static constexpr bool is_view = false;
  using node = wait_node;
};

}  // namespace detail

/// One concept for each hook, so that a missing one can be named.
namespace hook {

/// `using view = queue_view<QueueState, WaiterState>` is optional. With it, the policy keeps state
/// of its own for each monitor and each waiter, and sees the monitor and its last owner. Any of its
/// hooks may then take a `view&` in place of the `entry_queue&`.
template <class P>
concept view = detail::view_traits<typename P::view>::is_view;

}  // namespace hook

namespace detail {

template <class P>
struct queue_seen : std::type_identity<entry_queue> {};

template <hook::view P>
struct queue_seen<P> : std::type_identity<typename P::view> {};

template <class P>
using queue_seen_by = typename queue_seen<P>::type;

template <class P>
concept inflates_by_history = requires(contention so_far, const monitor_history& history) {
  { P::should_inflate(so_far, history) } -> std::same_as<bool>;
};

template <class P>
concept biases_by_history = requires(std::uint32_t streak, const monitor_history& history) {
  { P::on_acquire(streak, history) } -> std::same_as<bias_move>;
};

}  // namespace detail

namespace hook {

/// `static void arrive(entry_queue&, waiter&)` must put the thread in one of the two lists. It runs
/// on the thread that queues, under the bucket lock.
template <class P>
concept arrive =
    requires(detail::queue_seen_by<P>& queue, waiter& thread) { P::arrive(queue, thread); };
/// `static notify_outcome notified(entry_queue&, waiter&, notify_kind)` says where a notified
/// waiter goes. It either puts the thread in one list and returns `queued`, or puts it in none and
/// returns `wake_now`. It runs on the notifier, under the bucket lock, for each chosen waiter from
/// the oldest. The wait set itself is always first in, first out.
template <class P>
concept notified = requires(detail::queue_seen_by<P>& queue, waiter& thread) {
  { P::notified(queue, thread, notify_kind::one) } -> std::same_as<notify_outcome>;
};
/// `static waiter& pick(entry_queue&)` chooses which thread to wake, and leaves it in the queue,
/// which is never empty here. If that thread loses the lock to a newcomer, it keeps its place and
/// `pick` is asked again. It runs on any thread, under the bucket lock.
template <class P>
concept pick = requires(detail::queue_seen_by<P>& queue) {
  { P::pick(queue) } -> std::same_as<waiter&>;
};
/// `static void left(entry_queue&, waiter&, bool has_lock)` is optional. It is told once of each
/// thread that was queued, when that has got the lock or given up, and is no longer in either list.
/// It runs on that thread, under the bucket lock.
template <class P>
concept left =
    requires(detail::queue_seen_by<P>& queue, waiter& thread) { P::left(queue, thread, true); };
/// `static constexpr nanoseconds patience` says whether a running thread may take the lock ahead of
/// queued ones.
///
/// - With zero, it never may: the queue is strict. Unlock becomes a compare-and-swap, bias is off,
///   and the default inflate policy becomes `inflate::on_contention`.
/// - With a length, it may until a woken entrant has waited that long. The lock is then reserved
///   for that entrant, without asking `pick`. The reservation is a lease: if the entrant leaves the
///   free lock untaken for about 100 microseconds, it is passed over until it runs again.
/// - With `forever`, it always may.
template <class P>
concept patience = requires { P::patience; } && nanoseconds{P::patience} >= 0;
/// `static std::int64_t ticket()` is optional, and gives the value of `waiter::ticket`, such as a
/// priority. It runs on the thread itself, with no internal lock held, once as it starts to contend
/// or wait. `notified` and `pick` run on behalf of other threads, so the calling thread's own data
/// mean nothing there, unless `queue_view::runs_on_last_owner` says who that is.
template <class P>
concept ticket = requires {
  { P::ticket() } -> std::convertible_to<std::int64_t>;
};

/// `static constexpr bias_trigger trigger` says when `on_acquire` is asked.
template <class P>
concept trigger = requires { P::trigger; } && bias_trigger{P::trigger} <= bias_trigger::sampled;
/// `static std::uint32_t stamp()` gives the value that a bias must carry in order to be used, at
/// most `max_stamp`. Every locker calls it on the fast path, and revokers call it under the bucket
/// lock.
///
/// Changing it ends all of the policy's biases at once: each owner's next lock takes the slow path,
/// and calls `on_revoke` with the old stamp. Holds are unaffected. That is safe as long as the
/// stamp is read and written atomically and `on_revoke` returns `revocation::live`.
template <class P>
concept stamp = requires {
  { P::stamp() } -> std::same_as<std::uint32_t>;
};
/// `static bias_move on_acquire(std::uint32_t streak)` decides whether an uncontended acquisition
/// biases the monitor. It runs on the locking thread, with no internal lock held, and that thread
/// may yet lose the lock. It may take a `const monitor_history&` as a second parameter.
template <class P>
concept on_acquire = detail::biases_by_history<P> || requires(std::uint32_t streak) {
  { P::on_acquire(streak) } -> std::same_as<bias_move>;
};
/// `static revocation on_revoke(std::uint32_t stamp)` is told once of each bias that is taken away.
/// It runs on the revoker, under the bucket lock.
template <class P>
concept on_revoke = requires(std::uint32_t value) {
  { P::on_revoke(value) } -> std::same_as<revocation>;
};

/// `static bool should_inflate(contention)` is asked before a contender's first spin, and after
/// each that fails. On true the thread queues. On false it spins, after a nap of 50 microseconds if
/// it has spun before. It runs on the contender, with no internal lock held. A thread that finds
/// the lock reserved for another queues without asking. It may take a `const monitor_history&`
/// as a second parameter.
template <class P>
concept should_inflate = detail::inflates_by_history<P> || requires(contention so_far) {
  { P::should_inflate(so_far) } -> std::same_as<bool>;
};
/// `using storage` says where the queues live: `lent_storage`, `embedded_storage` or `void`. With
/// `void` there are none, so `should_inflate` is not asked and waiting does not compile.
template <class P>
concept storage =
    std::same_as<typename P::storage, lent_storage> ||
    std::same_as<typename P::storage, embedded_storage> || std::same_as<typename P::storage, void>;

}  // namespace hook

/// A policy that says who is woken next, and who may overtake. It has `hook::arrive`,
/// `hook::notified`, `hook::pick` and `hook::patience`, and may have `hook::ticket`, `hook::view`
/// and `hook::left`.
template <class P>
concept queue_policy = policy_of<P, family::queue> && hook::arrive<P> && hook::notified<P> &&
                       hook::pick<P> && hook::patience<P>;

/// A policy that says when a monitor is biased to a thread. It has `hook::trigger`, `hook::stamp`,
/// `hook::on_acquire` and `hook::on_revoke`. With a constant stamp and `revocation::live`, no bias
/// policy can break exclusion.
template <class P>
concept bias_policy = policy_of<P, family::bias> && hook::trigger<P> && hook::stamp<P> &&
                      hook::on_acquire<P> && hook::on_revoke<P>;

/// A policy that says when a contender queues, and where the queues live. It has
/// `hook::should_inflate` and `hook::storage`.
template <class P>
concept inflate_policy =
    policy_of<P, family::inflate> && hook::should_inflate<P> && hook::storage<P>;

namespace detail {

template <class Queue>
concept lets_wake_ahead = std::same_as<typename Queue::wakes_ahead, Queue>;

/// Its biases carry their owner's epoch in place of a stamp, and it has `is_in_burst()`. A monitor
/// that is taken from its owner gets a `bias_ban`.
template <class Bias>
concept expires_by_owner = std::same_as<typename Bias::expires_by_owner, Bias>;

/// All that the algorithm is instantiated for. Monitors that differ otherwise share its code.
template <spin_policy Spin, queue_policy Queue, bias_policy Bias, inflate_policy Inflate>
struct algorithm {
  using spin = Spin;
  using queue = Queue;
  using bias = Bias;
  using inflate = Inflate;

  static constexpr bool strict = Queue::patience == 0;
  static constexpr bool has_lease = !strict && Queue::patience < forever;
  static_assert(has_lease || !lets_wake_ahead<Queue>,
                "objmon: a queue with wakes_ahead needs a patience between zero and forever");
  /// Entrants that are woken ahead of their turn count on a spin to get them the lock.
  static constexpr bool wakes_ahead = lets_wake_ahead<Queue> && !never_spins<Spin>;
  static constexpr bool biases = Bias::trigger != bias_trigger::never;
  static constexpr bool inflates = !std::same_as<typename Inflate::storage, void>;

  /// What an unlock leaves. Its payload tells a used monitor from a new one, where that matters.
  static constexpr word_value at_rest{tag::free, 0,
                                      Bias::trigger == bias_trigger::first_lock ? 1U : 0U};
};

}  // namespace detail
}  // namespace objmon
