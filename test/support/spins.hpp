// Drives a spin policy step by step, with no threads and on a clock of its own.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include <objmon/objmon.hpp>

namespace support {

struct spin_trace {
  std::vector<objmon::nanoseconds> pauses;
  std::uint32_t yields = 0;
  std::uint32_t steps = 0;
  std::uint32_t first_to_ask = 0;  ///< The first step that asks, counted from 1. Or zero.
  objmon::nanoseconds length = 0;
  bool stopped = false;  ///< By the policy's own choice.
};

/// One thread's spins on one monitor: the policy's memory carries over from each to the next.
template <objmon::spin_policy Spin>
class spin_bench {
 public:
  objmon::spin_phase phase = objmon::spin_phase::entering;
  objmon::spin_memory memory;
  std::uint32_t crowd = 0;
  objmon::nanoseconds time_left = objmon::forever;
  objmon::nanoseconds yield_takes = step_cost;

  /// What the thread does between two spins.
  void work(objmon::nanoseconds length, std::uint32_t locks) {
    now_ += length;
    acquisitions_ += locks;
  }

  /// The sleep that follows a wait's spin.
  void sleep(objmon::nanoseconds length) {
    now_ += length;
    last_awake_ = now_;
  }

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
    objmon::spin_state state{phase, *word_, memory, acquisitions_, now_};
    state.crowd = crowd;
    state.time_left = time_left;
    state.last_awake = std::exchange(last_awake_, now_);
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
        state.last_yield = yield_takes;
        state.now += yield_takes - step_cost;
      }
      trace.steps = ++state.steps;
      if (step.asks && trace.first_to_ask == 0) {
        trace.first_to_ask = trace.steps;
      }
      state.now += step.length + step_cost;
    }
    const bool succeeded = state.steps == success_at;
    Spin::learn(state,
                succeeded ? objmon::spin_outcome::succeeded : objmon::spin_outcome::exhausted);
    now_ = state.now;
    trace.length = state.elapsed();
    return trace;
  }

  static constexpr std::uint32_t no_end = UINT32_MAX;

 private:
  using action = objmon::spin_step::action;

  static constexpr objmon::nanoseconds step_cost = 25;
  static inline const objmon::detail::lock_word free_word;

  const objmon::detail::lock_word* word_ = &free_word;
  objmon::nanoseconds now_ = objmon::second;
  objmon::nanoseconds last_awake_ = 0;
  std::uint32_t acquisitions_ = 0;
};

}  // namespace support
