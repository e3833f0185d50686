// The rules that every locker's arguments must meet, and the proof that it gives in return.
#pragma once

#include <cstdint>
#include <type_traits>

#include <objmon/core/queue/park.hpp>
#include <objmon/lockers/proof.hpp>
#include <objmon/lockers/ranked.hpp>

namespace objmon {

/// The type of `no_safepoint_check`.
struct no_safepoint_check_t {
  explicit no_safepoint_check_t() = default;
};

/// An option of lockers, which matters only to a thread inside a `mutator_scope`. Such a thread
/// normally counts as stopped while it blocks on a monitor, so that `stop_the_world` need not wait
/// for it. With this option it does not, and is never stopped there.
inline constexpr no_safepoint_check_t no_safepoint_check{};

namespace detail {

template <class Argument>
struct option_for {
  using type = Argument;
};

template <lock_proof Locker>
  requires(!std::is_copy_constructible_v<Locker>)
struct option_for<Locker> {
  using type = typename Locker::proof_type;
};

/// How an argument appears in a locker's type. An outer locker shrinks to its proof, so that types
/// and error messages do not grow with the nesting.
template <class Argument>
using option_t = typename option_for<Argument>::type;

/// Stands for an optional argument that was left out.
struct omitted {};

template <safepoint_mode Mode, class Proof = assume_no_locks_t>
struct valid_options {
  static constexpr safepoint_mode mode = Mode;
  using given = typename Proof::proof_type;
};

/// Reads the arguments that follow the lock.
template <class... Options>
struct options : valid_options<safepoint_mode::checked> {
  static_assert(sizeof...(Options) == 0,
                "objmon: after the lock, a locker takes no_safepoint_check and then a proof (a "
                "locker, may_lock<N> or assume_no_locks). Both are optional");
};

template <>
struct options<no_safepoint_check_t> : valid_options<safepoint_mode::unchecked> {};
template <lock_proof Proof>
struct options<Proof> : valid_options<safepoint_mode::checked, Proof> {};
template <lock_proof Proof>
struct options<no_safepoint_check_t, Proof> : valid_options<safepoint_mode::unchecked, Proof> {};
template <>
struct options<omitted> : options<> {};
template <class First>
struct options<First, omitted> : options<First> {};

/// Completing this type compiles only if the lock may be taken in this mode under this proof.
template <class Lock, safepoint_mode Mode, class Proof>
struct safepoint_rule {
  using policy = typename Lock::policies::safepoint_check;
  static constexpr bool checks = Mode == safepoint_mode::checked && monitor_type<Lock>;

  static_assert(policy::may_skip || checks,
                "objmon: this monitor is safepoint_check::always. Drop no_safepoint_check");
  static_assert(policy::may_check || !checks,
                "objmon: this monitor is safepoint_check::never. Pass no_safepoint_check, to a "
                "locker or unlocker that takes it, such as mutex_locker_ex");
  static_assert(!policy::may_check || !checks || Proof::mode == safepoint_mode::checked,
                "objmon: this would check for a safepoint under a no_safepoint_check locker. Pass "
                "no_safepoint_check here too, or take this lock first");
};

enum class order : std::uint8_t { by_rank, any };

/// Applies the rules to each lock. `Options` is an `options`.
template <class Options, order Order, class Lock>
constexpr bool obeys_rules() noexcept {
  using given = typename Options::given;
  using rank = typename Lock::policies::rank;
  if constexpr (rank::is_ranked && Order == order::by_rank) {
    (void)rank_rule<given, rank::value, rank::is_by_address>{};
  }
  (void)safepoint_rule<Lock, Options::mode, given>{};
  return true;
}

/// What is left of a proof once the lock is held.
template <class Proof, class Lock, class Rank = typename Lock::policies::rank>
using narrowed = std::conditional_t<Rank::is_ranked && Rank::value <= Proof::highest,
                                    proof<below<Rank::value>, Proof::mode>, Proof>;

/// The proof that a locker was given, which turns unchecked if the locker is.
template <class Options, class Given = typename Options::given>
using inherited = typename Given::template in_mode<
    Options::mode == safepoint_mode::unchecked ? safepoint_mode::unchecked : Given::mode>;

}  // namespace detail
}  // namespace objmon
