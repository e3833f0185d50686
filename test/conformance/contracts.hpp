// Checks each hook's contract directly, by calling it as the library would.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include <objmon/objmon.hpp>

#include "conformance/bias_contract.hpp"
#include "conformance/examiner.hpp"
#include "conformance/hooks.hpp"
#include "conformance/queue_contract.hpp"
#include "support/spins.hpp"

namespace conformance {

struct examined_spin {
  using family = objmon::family::spin;

  static inline const spin_hooks* hooks = nullptr;
  static inline examiner* judge = nullptr;

  static objmon::spin_step next(objmon::spin_state& state) {
    judge->turn_to("next");
    return hooks->next(state);
  }

  static void learn(objmon::spin_state& state, objmon::spin_outcome outcome) {
    judge->turn_to("learn");
    hooks->learn(state, outcome);
  }
};

/// Any step is a valid one, so only the rules for every hook apply.
inline void examine(const spin_hooks& hooks, examiner& judge) {
  using objmon::spin_phase;
  examined_spin::hooks = &hooks;
  examined_spin::judge = &judge;
  support::spin_bench<examined_spin> bench;
  for (const spin_phase phase :
       {spin_phase::entering, spin_phase::succeeding, spin_phase::queued, spin_phase::waiting}) {
    bench.phase = phase;
    for (const std::uint32_t steps : {0U, 1U, 20U, bench.no_end, 3U}) {
      examiner::start_round();
      bench.crowd = phase == spin_phase::waiting ? steps % 32 : 0;
      bench.work(steps % 64 * objmon::microsecond, steps % 8);
      (void)bench.succeed_after(steps);
    }
  }
  examined_spin::judge = nullptr;
}

inline void examine(const inflate_hooks& hooks, examiner& judge) {
  const objmon::detail::lock_word word;
  bool queues = !hooks.has_queue;
  judge.turn_to("should_inflate");
  for (std::uint32_t spins = 0; !queues && spins <= 10'000; ++spins) {
    queues = hooks.should_inflate({spins, spins * objmon::millisecond}, &word);
  }
  judge.require(queues,
                "did not let a thread queue in 10,000 spins and 10 seconds. A policy that never "
                "does needs `using storage = void`");
}

/// Names the hook and the contract that it breaks, or is empty. Each policy is examined once.
template <class Hooks>
[[nodiscard]] const std::string& broken_contract(const Hooks& hooks) {
  static std::map<const Hooks*, std::string> verdicts;
  const auto [verdict, is_new] = verdicts.try_emplace(&hooks);
  if (is_new) {
    verdict->second = examiner::verdict_on([&](examiner& judge) {
      examine(hooks, judge);
      judge.require_no_locking();
    });
  }
  return verdict->second;
}

}  // namespace conformance
