// What a spin policy has to provide.
#pragma once

#include <concepts>

#include <objmon/core/family.hpp>
#include <objmon/core/spin/state.hpp>

namespace objmon {

namespace hook {

/// `static spin_step next(spin_state&)` says what a spinning thread does next. The library carries
/// out the step, polls for what the thread is waiting for, and asks again. It runs on the spinning
/// thread, with no internal lock held.
template <class P>
concept next = requires(spin_state& state) {
  { P::next(state) } -> std::same_as<spin_step>;
};
/// `static void learn(spin_state&, spin_outcome)` runs once at the end of every spin, even one
/// whose first step was to stop. It runs on the spinning thread, with no internal lock held. If the
/// spin has won the lock, the thread holds the monitor meanwhile.
template <class P>
concept learn = requires(spin_state& state) { P::learn(state, spin_outcome::succeeded); };

}  // namespace hook

/// A policy that says what a blocked thread does before it sleeps. It has `hook::next` and
/// `hook::learn`. No spin policy can break exclusion or lose a wake-up.
template <class P>
concept spin_policy = policy_of<P, family::spin> && hook::next<P> && hook::learn<P>;

namespace detail {

/// A policy that always stops at once may say so, which saves its loop on a small target.
template <class Spin>
concept never_spins = std::same_as<typename Spin::never_spins, Spin>;

/// Like `never_spins`, this is not inherited.
template <class Spin>
concept carries_memory = std::same_as<typename Spin::carries_memory, Spin>;

/// Nor is this. Such a policy has `static bool is_occasional(lock_run)`, and a thread of which that
/// is true asks for the lock a few times before the policy's first step. It also has
/// `static bool is_visitor(lock_run, nanoseconds& rest)`, for engine/visitors.hpp.
template <class Spin>
concept asks_at_once = std::same_as<typename Spin::asks_at_once, Spin>;

}  // namespace detail

}  // namespace objmon
