// What the behaviour tests share: names, a clock that they set, and a way to halt a contender.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include <doctest/doctest.h>

#include <objmon/arch/sanitizer.hpp>
#include <objmon/objmon.hpp>

#ifndef _WIN32
#include "support/child.hpp"
#endif
#include "support/failures.hpp"
#include "support/states.hpp"
#include "support/threads.hpp"

namespace behaviour {

using namespace objmon;
using namespace std::chrono_literals;
using namespace support;
using std::chrono::steady_clock;
using support::event;

#ifdef OBJMON_THREAD_SANITIZER
inline constexpr bool thread_sanitizer = true;
#else
inline constexpr bool thread_sanitizer = false;
#endif

/// Biased by its first lock, and again by the first after each revocation.
using biased_monitor = basic_object_monitor<bias::earned<1>>;
using thin_monitor = basic_object_monitor<bias::none>;

/// Returns how many levels the caller held.
template <class Monitor>
int unlock_fully(Monitor& monitor) {
  int levels = 0;
  while (monitor.try_unlock()) {
    ++levels;
  }
  return levels;
}

#ifndef _WIN32
template <class Work>
void check_in_child(Work work) {
  const child_result child = in_child_process(work);
  CHECK_MESSAGE(child.succeeded(), child);
}

template <class Work>
void check_aborts_with(const char* text, Work work) {
  const child_result child = in_child_process(work);
  CHECK_MESSAGE(child.aborted_with(text), child);
}
#endif

/// Stands still until a test moves it, so that the test decides when a deadline passes.
struct manual_clock {
  using duration = std::chrono::nanoseconds;
  using rep = duration::rep;
  using period = duration::period;
  using time_point = std::chrono::time_point<manual_clock>;

  static constexpr bool is_steady = false;

  static time_point now() noexcept {
    ++readings;
    return time_point{duration{ticks.load()}};
  }

  static void jump(duration length) noexcept { ticks += length.count(); }

  static inline std::atomic<rep> ticks{0};
  static inline std::atomic<int> readings{0};
};

/// A spin policy that halts one thread at the end of a spin, where it holds no internal lock. That
/// opens the window in which a thread has been chosen or has timed out, but has yet to act.
struct halting_spin {
  using family = objmon::family::spin;

  struct halt {
    spin_phase phase;
    event reached{};
    event resume{};
  };

  /// The calling thread's next halt, and the one after that.
  static inline thread_local halt* planned = nullptr;
  static inline thread_local halt* then = nullptr;

  static spin_step next(spin_state& state) noexcept {
    return state.steps == 0 ? spin_step::pause(0) : spin_step::stop();
  }

  static void learn(spin_state& state, spin_outcome /*outcome*/) noexcept {
    if (planned != nullptr && planned->phase == state.phase) {
      halt* here = planned;
      planned = then;
      then = nullptr;
      here->reached.set();
      here->resume.await();
    }
  }
};

template <class... Policies>
using halting_monitor = basic_object_monitor<halting_spin, inflate::on_contention, Policies...>;

}  // namespace behaviour
