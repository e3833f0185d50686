// A mutex that belongs to a coroutine, and not to a thread.
#pragma once

#include <concepts>
#include <coroutine>
#include <type_traits>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/family.hpp>
#include <objmon/coroutine/async_word.hpp>
#include <objmon/coroutine/awaiter.hpp>
#include <objmon/coroutine/hold.hpp>
#include <objmon/lockers/proof.hpp>
#include <objmon/policy/rank.hpp>

namespace objmon {

/// A callable that takes a `std::coroutine_handle<>` and has it resumed, usually by posting it to a
/// queue. It is called on the thread that unlocks, and must not throw. It must order the call
/// before the resumption, as any queue that is safe between threads does. If it destroys the
/// coroutine instead, the mutex passes to the next waiter.
template <class S>
concept coroutine_scheduler =
    std::move_constructible<S> && std::invocable<S&, std::coroutine_handle<>>;

namespace detail {

/// Lockers are the only other proofs that cannot be copied.
template <class Proof>
inline constexpr bool may_cross_suspension = std::is_copy_constructible_v<Proof>;
template <class Rank, class Proof>
inline constexpr bool may_cross_suspension<async_hold<Rank, Proof>> = true;

}  // namespace detail

/// A mutex that suspends a coroutine instead of blocking its thread, and may be held across
/// `co_await`: `auto hold = co_await mutex.lock_async()`. Waiters get it in the order in which they
/// arrived. It is not recursive, so a coroutine that locks it twice waits forever.
///
/// It is the size of a pointer, never allocates, and works with any coroutine type. An owner may
/// free it straight after unlocking, if nobody else wants it. `Rank` is a `rank<N>`, which proofs
/// check at compile time. The run-time check of lock order follows threads, and does not see it.
template <policy_of<family::rank> Rank = detail::unranked>
class basic_async_mutex {
  template <class Given>
  using hold_under = async_hold<Rank, detail::async_proof<Rank, Given>>;

 public:
  /// The type of a hold that was taken with no proof. If the mutex has a rank, `lock_async` gives
  /// the same type with a proof.
  using hold = hold_under<assume_no_locks_t>;

  /// Unlocked. It can be `constinit`.
  basic_async_mutex() = default;
  basic_async_mutex(const basic_async_mutex&) = delete;
  basic_async_mutex& operator=(const basic_async_mutex&) = delete;
  ~basic_async_mutex() = default;

  /// Awaiting the result gives an `async_hold`. If the mutex is free, the coroutine does not
  /// suspend. Otherwise it is resumed on the thread that unlocks: inside that unlock, or, if the
  /// unlocker was itself resumed in that way, once the unlocker has suspended or ended.
  ///
  /// The compiler checks the rank against the proof, which is an `async_hold`, a `may_lock<N>` or
  /// `assume_no_locks`. Destroying the coroutine while it waits is reported as
  /// `failure_cause::runtime_misuse`, and the process aborts.
  template <lock_proof Proof = assume_no_locks_t>
  [[nodiscard]] auto lock_async(const Proof& /*proof*/ = assume_no_locks) noexcept {
    return awaiter_under<Proof>(detail::no_scheduler{});
  }

  /// The same, but a coroutine that had to wait is passed to `scheduler` once it owns the mutex.
  template <coroutine_scheduler Scheduler, lock_proof Proof = assume_no_locks_t>
  [[nodiscard]] auto lock_async(Scheduler scheduler,
                                const Proof& /*proof*/ = assume_no_locks) noexcept {
    return awaiter_under<Proof>(static_cast<Scheduler&&>(scheduler));
  }

  /// Returns a hold, which owns the mutex if that was free. It never overtakes a waiter. Any code
  /// may call it, in any order of ranks: the proof only narrows what the hold allows.
  template <lock_proof Proof = assume_no_locks_t>
  [[nodiscard]] OBJMON_INLINE hold_under<Proof> try_lock(
      const Proof& /*proof*/ = assume_no_locks) noexcept {
    return {word_.try_lock() ? this : nullptr, nullptr};
  }

 private:
  template <policy_of<family::rank> AnyRank, lock_proof Proof>
  friend class async_hold;
  template <class Hold, class Scheduler>
  friend class detail::lock_awaiter;

  /// With a deduced result, clang instantiates it at once, and so names the user's line in errors.
  template <class Proof, class Scheduler>
  auto awaiter_under(Scheduler scheduler) noexcept {
    static_assert(detail::may_cross_suspension<Proof>,
                  "objmon: this proof is a locker, whose lock belongs to the thread and must not "
                  "be held across co_await. Take the async mutex first");
    if constexpr (Rank::is_ranked) {
      (void)detail::rank_rule<typename Proof::proof_type, Rank::value>{};
    }
    return detail::lock_awaiter<hold_under<Proof>, Scheduler>{*this,
                                                              static_cast<Scheduler&&>(scheduler)};
  }

  detail::async_word word_;
};

/// The async mutex that has no rank.
using async_mutex = basic_async_mutex<>;

}  // namespace objmon
