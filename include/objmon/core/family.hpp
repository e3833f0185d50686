// The families of the policies that reach the algorithm.
#pragma once

#include <concepts>

namespace objmon {

/// A policy names its family with `using family = objmon::family::...`.
namespace family {
/// The family of policies that say what a blocked thread does before it sleeps.
struct spin;
/// The family of policies that say which queued thread gets the lock next.
struct queue;
/// The family of policies that say when a monitor is biased to a thread.
struct bias;
/// The family of policies that say when a thread that wants the lock joins the queue.
struct inflate;
}  // namespace family

/// Whether `P` names `Family` as its family, with `using family = Family`.
template <class P, class Family>
concept policy_of = std::same_as<typename P::family, Family>;

}  // namespace objmon
