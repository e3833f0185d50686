// Timeouts: every kind of duration and time point, clocks that jump, and signals.
#include <pthread.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <functional>
#include <limits>
#include <ratio>
#include <thread>

#include "behaviour/common.hpp"

namespace behaviour {
namespace {

using std::chrono::duration;
using std::chrono::system_clock;
using std::chrono::time_point;

/// A timed lock and a timed wait with the same limit. Each says whether it beat the limit.
struct timed_calls {
  template <class Limit>
  explicit timed_calls(Limit limit) {
    if constexpr (time_point_like<Limit>) {
      lock = [limit](thin_monitor& monitor) { return monitor.try_lock_until(limit); };
      wait = [limit](thin_monitor& monitor) { return monitor.wait_until(limit); };
    } else {
      lock = [limit](thin_monitor& monitor) { return monitor.try_lock_for(limit); };
      wait = [limit](thin_monitor& monitor) { return monitor.wait_for(limit); };
    }
  }

  [[nodiscard]] bool lock_times_out() const {
    thin_monitor monitor;
    const held_elsewhere holder{monitor};
    return !lock(monitor);
  }

  [[nodiscard]] bool wait_times_out() const {
    thin_monitor monitor;
    const mutex_locker hold{monitor};
    return wait(monitor) == wait_status::timeout;
  }

  /// Yet a free monitor is taken.
  [[nodiscard]] bool time_out() const {
    thin_monitor free;
    return lock_times_out() && wait_times_out() && lock(free) && free.try_unlock();
  }

  [[nodiscard]] bool block_until_served() const {
    thin_monitor monitor;
    bool served = false;
    monitor.lock();
    std::jthread thread = start_entrant(monitor, [&] {
      served = lock(monitor) && wait(monitor) == wait_status::notified && monitor.try_unlock();
    });
    monitor.unlock();
    await_waiters(monitor, 1);
    monitor.lock();
    monitor.notify_one();
    monitor.unlock();
    thread.join();
    return served;
  }

  std::function<bool(thin_monitor&)> lock;
  std::function<wait_status(thin_monitor&)> wait;
};

constexpr double infinity = std::numeric_limits<double>::infinity();

TEST_CASE("limits that have passed time out at once") {
  CHECK(timed_calls{0s}.time_out());
  CHECK(timed_calls{-1h}.time_out());
  CHECK(timed_calls{std::chrono::hours::min()}.time_out());
  CHECK(timed_calls{duration<double>{-infinity}}.time_out());
  CHECK(timed_calls{duration<double>{std::numeric_limits<double>::quiet_NaN()}}.time_out());
  CHECK(timed_calls{duration<unsigned>{0}}.time_out());
  CHECK(timed_calls{steady_clock::now() - 1ms}.time_out());
  CHECK(timed_calls{steady_clock::time_point::min()}.time_out());
  CHECK(timed_calls{system_clock::time_point{}}.time_out());
  CHECK(timed_calls{time_point<system_clock, std::chrono::hours>::min()}.time_out());
  CHECK(timed_calls{time_point<steady_clock, duration<std::uint64_t>>{}}.time_out());
}

TEST_CASE("huge limits saturate") {
  CHECK(timed_calls{std::chrono::nanoseconds::max()}.block_until_served());
  CHECK(timed_calls{std::chrono::hours::max()}.block_until_served());
  CHECK(timed_calls{std::chrono::years{100}}.block_until_served());
  CHECK(timed_calls{duration<std::uint64_t, std::nano>::max()}.block_until_served());
  CHECK(timed_calls{duration<float>::max()}.block_until_served());
  CHECK(timed_calls{duration<double>{infinity}}.block_until_served());
  CHECK(timed_calls{steady_clock::time_point::max()}.block_until_served());
  CHECK(timed_calls{system_clock::time_point::max()}.block_until_served());
  CHECK(timed_calls{time_point<steady_clock, std::chrono::hours>::max()}.block_until_served());
  CHECK(timed_calls{time_point<system_clock, duration<double>>::max()}.block_until_served());
}

TEST_CASE("a relative timeout is never early, whatever its unit") {
  const auto lasts_its_length = [](auto length) {
    const timed_calls calls{length};
    thin_monitor monitor;
    held_elsewhere holder{monitor};
    const auto start = steady_clock::now();
    const bool lock_lasted = !calls.lock(monitor) && steady_clock::now() - start >= length;
    holder.release();
    const auto middle = steady_clock::now();
    return lock_lasted && calls.wait_times_out() && steady_clock::now() - middle >= length;
  };
  CHECK(lasts_its_length(1'500'001ns));
  CHECK(lasts_its_length(duration<double>{0.0025}));
  CHECK(lasts_its_length(duration<float, std::milli>{0.9F}));
  CHECK(lasts_its_length(duration<std::uint8_t, std::milli>{2}));
  CHECK(lasts_its_length(duration<int, std::ratio<1, 300>>{1}));
  CHECK(lasts_its_length(duration<std::int64_t, std::pico>{1'000'000'001}));
}

TEST_CASE_TEMPLATE("a deadline is never early by its own clock", Clock, steady_clock,
                   system_clock) {
  const auto first = Clock::now() + 2ms;
  CHECK(timed_calls{first}.lock_times_out());
  CHECK(Clock::now() >= first);
  const auto coarse = std::chrono::ceil<std::chrono::milliseconds>(Clock::now() + 1ms);
  CHECK(timed_calls{coarse}.wait_times_out());
  CHECK(Clock::now() >= coarse);
}

TEST_CASE("a deadline follows a clock that jumps") {
  std::chrono::nanoseconds length = 1ms;
  int readings_to_outlast = 10;
  SUBCASE("back, and then forward") {}
  SUBCASE("past a distant deadline, in the middle of a sleep") {
    length = 1h;
    readings_to_outlast = 2;
  }
  const timed_calls calls{manual_clock::now() + length};
  manual_clock::readings = 0;
  manual_clock::jump(-1ms);
  std::atomic<int> timed_out{0};
  std::jthread locker{[&] { timed_out += calls.lock_times_out() ? 1 : 0; }};
  std::jthread waiter{[&] { timed_out += calls.wait_times_out() ? 1 : 0; }};
  poll_until([&] { return manual_clock::readings >= readings_to_outlast; });
  CHECK(timed_out == 0);
  manual_clock::jump(length + 1ms);
  poll_until([&] { return timed_out == 2; });
}

TEST_CASE("signals neither shorten nor prolong a wait, and do not show in errno") {
  struct sigaction without_restart{};
  without_restart.sa_handler = [](int /*number*/) {};
  struct sigaction previous{};
  sigaction(SIGUSR1, &without_restart, &previous);
  event over;
  std::jthread signaller{[&over, target = pthread_self()] {
    poll_until([&] { return pthread_kill(target, SIGUSR1) != 0 || over.is_set(); });
  }};
  thin_monitor monitor;
  monitor_locker lock{monitor};
  const auto start = steady_clock::now();
  errno = 0;
  const wait_status status = lock.wait_for(30ms);
  const int error = errno;
  CHECK(steady_clock::now() - start >= 30ms);
  CHECK(status == wait_status::timeout);
  CHECK(error == 0);
  over.set();
  signaller.join();
  std::this_thread::yield();  // Delivers the last signal.
  sigaction(SIGUSR1, &previous, nullptr);
}

TEST_CASE("a stream of notifications does not prolong a wait for a predicate") {
  thin_monitor monitor;
  event over;
  const std::jthread notifier{[&] {
    poll_until([&] {
      monitor_locker lock{monitor};
      lock.notify_all();
      return over.is_set();
    });
  }};
  monitor_locker lock{monitor};
  CHECK_FALSE(lock.wait_for(20ms, [] { return false; }));
  over.set();
}

/// Pauses once, and notes whether the core let that pause run its length.
struct one_pause {
  using family = objmon::family::spin;

  static spin_step next(spin_state& state) noexcept {
    return state.steps == 0 ? spin_step::pause(100 * microsecond) : spin_step::stop();
  }

  static void learn(spin_state& state, spin_outcome /*outcome*/) noexcept {
    was_whole = state.elapsed() >= 100 * microsecond;
  }

  static inline bool was_whole = false;
};

TEST_CASE("a deadline that is some way off does not cut a waiter's pause short") {
  basic_object_monitor<one_pause> monitor;
  monitor_locker lock{monitor};
  CHECK(lock.wait_for(1ms) == wait_status::timeout);
  CHECK(one_pause::was_whole);

  const auto deadline = manual_clock::now() + 1ms;
  manual_clock::readings = 0;
  const std::jthread timekeeper{[] {
    poll_until([] { return manual_clock::readings >= 2; });
    manual_clock::jump(1ms);
  }};
  CHECK(lock.wait_until(deadline) == wait_status::timeout);
  CHECK(one_pause::was_whole);
}

TEST_CASE("a timed lock that gives up after an unlock has chosen it passes its turn on") {
  halting_monitor<bias::none> monitor;
  halting_spin::halt halt{spin_phase::queued};
  const auto deadline = manual_clock::now() + 1ms;
  monitor.lock();
  std::jthread timed = start_entrant(monitor, [&] {
    halting_spin::planned = &halt;
    CHECK_FALSE(monitor.try_lock_until(deadline));
  });
  halt.reached.await();
  event served;
  const std::jthread patient = start_entrant(monitor, [&] {
    lock_and_unlock(monitor);
    served.set();
  });
  monitor.unlock();
  monitor.lock();  // Not a try: if this thread is preempted, the patient one may be inside.
  manual_clock::jump(1ms);
  halt.resume.set();
  timed.join();
  monitor.unlock();
  served.await();
}

}  // namespace
}  // namespace behaviour
