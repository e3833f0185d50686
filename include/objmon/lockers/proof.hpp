// Proofs: empty values whose types say which locks may still be taken.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include <objmon/core/queue/safepoint_gate.hpp>
#include <objmon/policy/rank.hpp>

namespace objmon {

/// A value whose type says which ranks may still be locked: a locker, a `may_lock<N>`, a
/// `may_lock_unchecked<N>` or `assume_no_locks`. A locker that is given one does not compile unless
/// the proof allows its lock's rank. It costs nothing at run time.
template <class P>
concept lock_proof = requires { P::proof_type::highest; };

// The refusals are types so that the compiler prints both ranks.

/// Named in the compile error for a lock of rank `Wanted` under a locker of rank `Held`, which is
/// no higher.
template <int Held, int Wanted>
struct rank_violation {
  static_assert(Wanted < Held,
                "objmon: lock order. The rank wanted must be below the rank held: take the "
                "higher lock first, or both in one multi_locker");
};

/// Named in the compile error for a lock of rank `Wanted` under a `may_lock<Allowed>`, which is
/// lower.
template <int Allowed, int Wanted>
struct may_lock_rank_violation {
  static_assert(Wanted <= Allowed,
                "objmon: lock order. The rank wanted is above this may_lock<N>: raise N, or take "
                "the higher lock in the caller");
};

namespace detail {

// Bounds, each with the highest rank that it allows.
struct any_rank : std::integral_constant<std::int64_t, INT64_MAX> {};
template <int Held>
struct below : std::integral_constant<std::int64_t, std::int64_t{Held} - 1> {};
template <int Allowed>
struct up_to : std::integral_constant<std::int64_t, Allowed> {};

/// `Mode` is `unchecked` under a locker that was given no_safepoint_check.
template <class Bound, safepoint_mode Mode = safepoint_mode::checked>
struct proof {
  using proof_type = proof;

  static constexpr safepoint_mode mode = Mode;
  static constexpr std::int64_t highest = Bound::value;

  template <safepoint_mode Other>
  using in_mode = proof<Bound, Other>;

  proof() = default;

  /// A locker cannot be copied, so another locker's parameter receives it as this.
  template <lock_proof Source>
    requires std::same_as<typename Source::proof_type, proof>
  // NOLINTNEXTLINE(google-explicit-constructor): a caller passes its locker as it is
  constexpr proof(const Source& /*source*/) noexcept {}
};

/// Completing this type compiles only if the proof allows the rank.
template <class Proof, int Wanted, bool ByAddress = false>
struct rank_rule {};

/// Only the run-time check can compare addresses.
template <int Held, safepoint_mode Mode, int Wanted, bool ByAddress>
  requires(!ByAddress || Held != Wanted)
struct rank_rule<proof<below<Held>, Mode>, Wanted, ByAddress> : rank_violation<Held, Wanted> {};

template <int Allowed, safepoint_mode Mode, int Wanted, bool ByAddress>
struct rank_rule<proof<up_to<Allowed>, Mode>, Wanted, ByAddress>
    : may_lock_rank_violation<Allowed, Wanted> {};

/// What a `may_lock` of this rank allows.
template <class Rank>
using bound_of = std::conditional_t<Rank::is_by_address, below<Rank::value>, up_to<Rank::value>>;

}  // namespace detail

/// The type of `assume_no_locks`.
struct assume_no_locks_t {
  /// What lockers read to learn which ranks are allowed.
  using proof_type = detail::proof<detail::any_rank>;

  explicit assume_no_locks_t() = default;
};

/// The proof that allows every rank, for the start of a thread or a task. Only the run-time check
/// of the order can tell if it is false.
inline constexpr assume_no_locks_t assume_no_locks{};

/// A parameter that says that a function may take locks of rank `N` and lower. The caller passes
/// any proof that allows `N`, such as its locker, and the function passes this on to its own
/// lockers.
///
/// `may_lock<N, by_address>` allows rank `N` only for locks that have `by_address`, and so its
/// caller may already hold one of that rank.
template <auto N, std::same_as<by_address>... Nesting>
struct may_lock {
  /// What lockers read to learn which ranks are allowed.
  using proof_type = detail::proof<detail::bound_of<rank<N, Nesting...>>>;

  /// Compiles only if the proof allows rank `N`, and does not come from `no_safepoint_check`.
  template <lock_proof Proof>
  // NOLINTNEXTLINE(google-explicit-constructor): a caller passes its locker as it is
  constexpr may_lock(const Proof& /*proof*/) noexcept {
    (void)detail::rank_rule<typename Proof::proof_type, rank<N>::value, sizeof...(Nesting) != 0>{};
    static_assert(Proof::proof_type::mode == detail::safepoint_mode::checked,
                  "objmon: may_lock<N> allows safepoint checks, but this proof comes from a "
                  "no_safepoint_check locker. Declare the parameter as may_lock_unchecked<N>");
  }
};

/// A `may_lock` for a function that locks only with `no_safepoint_check`. It also accepts a proof
/// from a locker that was given `no_safepoint_check`.
template <auto N, std::same_as<by_address>... Nesting>
struct may_lock_unchecked {
  /// What lockers read to learn which ranks are allowed.
  using proof_type =
      detail::proof<detail::bound_of<rank<N, Nesting...>>, detail::safepoint_mode::unchecked>;

  /// Compiles only if the proof allows rank `N`.
  template <lock_proof Proof>
  // NOLINTNEXTLINE(google-explicit-constructor): a caller passes its locker as it is
  constexpr may_lock_unchecked(const Proof& /*proof*/) noexcept {
    (void)detail::rank_rule<typename Proof::proof_type, rank<N>::value, sizeof...(Nesting) != 0>{};
  }
};

}  // namespace objmon
