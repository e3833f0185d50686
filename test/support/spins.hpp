// Drives a spin policy step by step, with no threads and on a clock of its own.
#pragma once

#include <cstdint>
#include <vector>

#include <objmon/objmon.hpp>

namespace support {

struct spin_trace {
  std::vector<objmon::nanoseconds> pauses;
  std::uint32_t yields = 0;
  std::uint32_t steps = 0;
  bool stopped = false;  ///< By the policy's own choice.
};

/// One thread's spins on one monitor: the policy's memory carries over from each to the next.
template <objmon::spin_policy Spin>
class spin_bench {
 public:
  objmon::spin_phase phase = objmon::spin_phase::entering;
  objmon::spin_memory memory;

  /// The policy sees this word's owner; by default a free lock.
  void watch(const objmon::object_monitor& monitor) {
    word_ = reinterpret_cast<const objmon::detail::lock_word*>(&monitor);
  }

  spin_trace fail() {
    return run(no_end, [](std::uint32_t) {});
  }

  spin_trace succeed_after(std::uint32_t steps) {
    return run(steps, [](std::uint32_t) {});
  }

  /// Calls `before_step` with the steps taken so far.
  template <class BeforeStep>
  spin_trace run(std::uint32_t success_at, BeforeStep before_step) {
    objmon::spin_state state{phase, *word_, memory, 0, now_};
    spin_trace trace;
    while (state.steps < success_at && state.elapsed() < objmon::spin_time_limit) {
      before_step(state.steps);
      const objmon::spin_step step = Spin::next(state);
      if (step.what == action::stop) {
        trace.stopped = true;
        break;
      }
      if (step.what == action::pause) {
        trace.pauses.push_back(step.length);
      }
      if (step.what == action::yield) {
        trace.yields = ++state.yields;
        state.last_yield = step_cost;
      }
      trace.steps = ++state.steps;
      state.now += step.length + step_cost;
    }
    const bool succeeded = state.steps == success_at;
    Spin::learn(state,
                succeeded ? objmon::spin_outcome::succeeded : objmon::spin_outcome::exhausted);
    now_ = state.now;
    return trace;
  }

  static constexpr std::uint32_t no_end = UINT32_MAX;

 private:
  using action = objmon::spin_step::action;

  static constexpr objmon::nanoseconds step_cost = 25;
  static inline const objmon::detail::lock_word free_word;

  const objmon::detail::lock_word* word_ = &free_word;
  objmon::nanoseconds now_ = objmon::second;
};

}  // namespace support
