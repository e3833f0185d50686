// The four policy families that reach the algorithm. docs/custom-policies.md has their contracts.
#pragma once

#include <concepts>
#include <cstdint>

#include <objmon/core/record.hpp>
#include <objmon/core/spin_state.hpp>
#include <objmon/core/waiter.hpp>
#include <objmon/platform/time.hpp>

namespace objmon {

/// A policy names its family with `using family = objmon::family::...`.
namespace family {
struct spin;
struct queue;
struct bias;
struct inflate;
}  // namespace family

/// What a bias policy makes of an uncontended acquisition.
struct bias_move {
  enum class action : std::uint8_t { ignore, count, grant };

  action what;
  std::uint32_t stamp = 0;

  /// Forgets the streak.
  static constexpr bias_move ignore() noexcept { return {action::ignore}; }
  /// Lengthens the streak by one, up to `max_streak`.
  static constexpr bias_move count() noexcept { return {action::count}; }
  /// Biases the monitor to the caller, for as long as the policy's `stamp()` has this value.
  static constexpr bias_move grant(std::uint32_t value = 0) noexcept {
    return {action::grant, value};
  }
};

inline constexpr std::uint32_t max_streak = detail::word_value::max_payload;
inline constexpr std::uint32_t max_stamp = detail::word_value::max_payload;

/// When a bias policy is asked about a monitor that has no streak.
enum class bias_trigger : std::uint8_t {
  never,       ///< No bias at all.
  first_lock,  ///< Once in the monitor's life, and when its bias has expired.
  every_lock,
  sampled,  ///< Now and then, so that most acquisitions stay on the fast path.
};

enum class revocation : std::uint8_t {
  live,     ///< The owner may still be entering by this bias: the revoker must fence.
  expired,  ///< `stamp()` moved on before a fence on all threads; the bias may be granted anew.
};

/// What an inflate policy knows of a thread that has not got the lock.
struct contention {
  std::uint32_t spins;  ///< Spins that have ended in failure.
  nanoseconds elapsed;
};

/// The record of an inflated monitor lives on the stack of a thread that is blocked on it.
struct lent_storage {};

/// The record lives in the monitor.
struct embedded_storage {
  detail::record record;
};

/// One concept for each hook, so that a missing one can be named.
namespace hook {

template <class P>
concept next = requires(spin_state& state) {
  { P::next(state) } -> std::same_as<spin_step>;
};
template <class P>
concept learn = requires(spin_state& state) { P::learn(state, spin_outcome::succeeded); };

template <class P>
concept arrive = requires(entry_queue& queue, waiter& thread) { P::arrive(queue, thread); };
template <class P>
concept notified = requires(entry_queue& queue, waiter& thread) {
  { P::notified(queue, thread, notify_kind::one) } -> std::same_as<notify_outcome>;
};
template <class P>
concept pick = requires(entry_queue& queue) {
  { P::pick(queue) } -> std::same_as<waiter&>;
};
template <class P>
concept patience = requires { P::patience; } && nanoseconds{P::patience} >= 0;
template <class P>
concept ticket = requires {
  { P::ticket() } -> std::convertible_to<std::int64_t>;
};

template <class P>
concept trigger = requires { P::trigger; } && bias_trigger{P::trigger} <= bias_trigger::sampled;
template <class P>
concept stamp = requires {
  { P::stamp() } -> std::same_as<std::uint32_t>;
};
template <class P>
concept on_acquire = requires(std::uint32_t streak) {
  { P::on_acquire(streak) } -> std::same_as<bias_move>;
};
template <class P>
concept on_revoke = requires(std::uint32_t value) {
  { P::on_revoke(value) } -> std::same_as<revocation>;
};

template <class P>
concept should_inflate = requires(contention so_far) {
  { P::should_inflate(so_far) } -> std::same_as<bool>;
};
template <class P>
concept storage =
    std::same_as<typename P::storage, lent_storage> ||
    std::same_as<typename P::storage, embedded_storage> || std::same_as<typename P::storage, void>;

}  // namespace hook

template <class P, class Family>
concept policy_of = std::same_as<typename P::family, Family>;

template <class P>
concept spin_policy = policy_of<P, family::spin> && hook::next<P> && hook::learn<P>;

template <class P>
concept queue_policy = policy_of<P, family::queue> && hook::arrive<P> && hook::notified<P> &&
                       hook::pick<P> && hook::patience<P>;

template <class P>
concept bias_policy = policy_of<P, family::bias> && hook::trigger<P> && hook::stamp<P> &&
                      hook::on_acquire<P> && hook::on_revoke<P>;

template <class P>
concept inflate_policy =
    policy_of<P, family::inflate> && hook::should_inflate<P> && hook::storage<P>;

namespace detail {

/// A policy that always stops at once may say so, which saves its loop on a small target.
template <class Spin>
concept never_spins = std::same_as<typename Spin::never_spins, Spin>;

template <class Queue>
concept lets_wake_ahead = std::same_as<typename Queue::wakes_ahead, Queue>;

/// All that the algorithm is instantiated for. Monitors that differ otherwise share its code.
template <spin_policy Spin, queue_policy Queue, bias_policy Bias, inflate_policy Inflate>
struct algorithm {
  using spin = Spin;
  using queue = Queue;
  using bias = Bias;
  using inflate = Inflate;

  static constexpr bool strict = Queue::patience == 0;
  static constexpr bool has_lease = !strict && Queue::patience < forever;
  /// Entrants that are woken ahead of their turn count on a spin to get them the lock.
  static constexpr bool wakes_ahead = lets_wake_ahead<Queue> && !never_spins<Spin>;
  static constexpr bool biases = Bias::trigger != bias_trigger::never;
  static constexpr bool inflates = !std::same_as<typename Inflate::storage, void>;

  /// What an unlock leaves. Its payload tells a used monitor from a new one, where that matters.
  static constexpr word_value at_rest{tag::free, 0,
                                      Bias::trigger == bias_trigger::first_lock ? 1U : 0U};

  static constexpr queue_discipline discipline{
      [](entry_queue& entrants, waiter& thread, notify_kind kind) {
        return Queue::notified(entrants, thread, kind);
      },
      [](entry_queue& entrants) -> waiter& { return Queue::pick(entrants); }, strict, has_lease,
      wakes_ahead};
};

}  // namespace detail
}  // namespace objmon
