// Every workload, and the monitor types that it runs on.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <typeinfo>

#include <objmon/objmon.hpp>

#include "robustness/awaiting.hpp"
#include "robustness/candidates.hpp"
#include "robustness/moving.hpp"
#include "robustness/round.hpp"
#include "robustness/shared_candidates.hpp"
#include "robustness/shared_workloads.hpp"
#include "robustness/workloads.hpp"

namespace robustness {

struct bound_workload {
  std::string type_name;
  std::function<void(round&)> run;
};

struct workload {
  template <class Pick, class Run>
  workload(const char* title, Pick pick_type, Run run)
      : name{title}, bind{[pick_type, run](random_bits& random) {
          const auto kind = pick_type(random);
          return bound_workload{kind.name(), [run, kind](round& r) { run(r, kind); }};
        }} {}

  const char* name;
  std::function<bound_workload(random_bits&)> bind;  ///< To a type that it picks.
};

/// The default monitor, which most programs use, gets a quarter of the rounds.
template <bool MustQueue>
subject pick_subject(random_bits& random) {
  const bool wants_default = below(4, random) == 0;
  for (;;) {
    const candidate& type = candidates()[below(candidates().size(), random)];
    if (wants_default ? *type.type == typeid(objmon::object_monitor)
                      : type.can.queues || !MustQueue) {
      return subject::of(type, random);
    }
  }
}

template <class Candidate>
Candidate pick_any(random_bits& random) {
  return Candidate::all()[below(Candidate::all().size(), random)];
}

inline constexpr auto any_type = &pick_subject<false>;
inline constexpr auto queueing_type = &pick_subject<true>;
inline constexpr auto awaitable_type = &pick_any<awaitable_candidate>;
inline constexpr auto movable_type = &pick_any<movable_candidate>;
inline constexpr auto sharing_type = &pick_any<shared_candidate>;

inline const workload workloads[]{
    {"moving", movable_type, [](round& r, const movable_candidate& kind) { kind.run(r); }},
    {"one hot lock", any_type,
     locking_load{.objects = 1, .longest_streak = 16, .holds_per_stall = 4}},
    {"a few locks", any_type,
     locking_load{.objects = 4, .longest_streak = 64, .holds_per_stall = 64}},
    {"bias churn", any_type,
     locking_load{.objects = 32, .longest_streak = 6'000, .holds_per_stall = 500}},
    {"thread churn", any_type,
     locking_load{
         .objects = 16, .longest_streak = 64, .holds_per_stall = 32, .thread_per_streak = true}},
    {"signalling", queueing_type, &signalling::run},
    {"barrier", queueing_type, &meeting},
    {"freeing", any_type, &freeing},
    {"awaiting", awaitable_type, &awaiting::run},

    {"rare writes", sharing_type,
     sharing_load{
         .objects = 2, .holds_per_write = 5'000, .longest_streak = 4'000, .holds_per_stall = 500}},
    {"some writes", sharing_type,
     sharing_load{
         .objects = 1, .holds_per_write = 100, .longest_streak = 200, .holds_per_stall = 32}},
    {"even writes", sharing_type,
     sharing_load{.objects = 1, .holds_per_write = 2, .longest_streak = 16, .holds_per_stall = 8}},
    {"many read", sharing_type,
     sharing_load{.objects = 200,
                  .holds_per_write = 200,
                  .longest_streak = 200,
                  .holds_per_stall = 200,
                  .most_outer_reads = 40}},
    {"reader churn", sharing_type,
     sharing_load{.objects = 4,
                  .holds_per_write = 2'000,
                  .longest_streak = 3'000,
                  .holds_per_stall = 500,
                  .thread_per_streak = true}},
    {"reader waits", sharing_type, &broadcasting},
    {"reader frees", sharing_type, &freeing_after_reads},
};

/// Those with no safepoints, which report a slow thread once the heavy fence is refused.
inline const auto workloads_without_stops = std::span{workloads}.subspan(1);

/// Those on a `sharing_type`.
inline const auto shared_workloads = std::span{workloads}.last(7);

}  // namespace robustness
