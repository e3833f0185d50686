// The events that observers receive, and the counters that are built on them.
#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <type_traits>
#include <vector>

#include <objmon/diagnostics.hpp>
#include <objmon/policy/bias_eager.hpp>

#include "support/states.hpp"

/// As libevent declares it.
struct event;

namespace {

using namespace objmon;
using namespace std::chrono_literals;
using support::lock_and_unlock;
using support::on_another_thread;

static_assert(std::is_same_v<event, ::event>, "a program's own `event` is not made ambiguous");

/// Keeps every event of one type.
template <class Event>
struct log_of {
  static inline std::mutex guard;
  static inline std::vector<Event> entries;

  static std::vector<Event> take() {
    const std::scoped_lock hold{guard};
    return std::exchange(entries, {});
  }
};

struct logger {
  template <class Event>
  static void on(const Event& happened) {
    const std::scoped_lock hold{log_of<Event>::guard};
    log_of<Event>::entries.push_back(happened);
  }
};

/// The only event of its type about this monitor since the last call.
template <class Event>
Event only(const void* monitor) {
  std::vector<Event> all = log_of<Event>::take();
  std::erase_if(all, [monitor](const Event& each) { return each.monitor != monitor; });
  REQUIRE(all.size() == 1);
  return all.front();
}

template <class Event>
std::size_t count() {
  return log_of<Event>::take().size();
}

template <class... Events>
void forget() {
  (log_of<Events>::take(), ...);
}

struct fresh_logs {
  fresh_logs() {
    using namespace lock_event;
    forget<acquired, releasing, contended_enter, contended_entered, contended_exit,
           lock_event::wait, waited, notify, lock_event::inflate, deflate, bias_granted,
           bias_revoked, bulk_rebias, bulk_revoke, effort>();
    counters::reset();
  }
};

template <class... Policies>
using watched = basic_object_monitor<observe<logger, counters>, Policies...>;

using sleeper = watched<spin::none, bias::none>;
using strict = watched<spin::none, queue::fifo>;

static_assert(sizeof(watched<>) == 4 && std::is_trivially_destructible_v<watched<>>);
static_assert(!observer<int> && !valid_policies<observe<counters>, observe<trace_recorder>>);

struct not_static {
  void on(const lock_event::wait& waiting);
};
static_assert(!observer<not_static>);

/// The caller holds the monitor until another thread is queued for it.
template <class Monitor>
void contend_once(Monitor& monitor, std::chrono::milliseconds at_least = 0ms) {
  monitor.lock();
  const std::jthread entrant = support::start_entrant(monitor, [&] { lock_and_unlock(monitor); });
  std::this_thread::sleep_for(at_least);
  monitor.unlock();
}

TEST_CASE_FIXTURE(fresh_logs, "a hold raises one event at each end, whatever its depth") {
  sleeper monitor;
  monitor.lock();
  CHECK(monitor.try_lock());
  CHECK_FALSE(support::is_free_for_others(monitor));
  CHECK_FALSE(on_another_thread([&] { return monitor.try_unlock(); }));
  monitor.unlock();
  only<lock_event::acquired>(&monitor);
  CHECK(count<lock_event::releasing>() == 0);
  monitor.unlock();
  only<lock_event::releasing>(&monitor);
  CHECK(count<lock_event::contended_enter>() + count<lock_event::contended_exit>() == 0);
  CHECK(counters::ranking().empty());
}

TEST_CASE_TEMPLATE("contention names the owner and the time lost", Monitor, sleeper, strict) {
  Monitor monitor;
  // An entrant that sees the release in time needs no waking.
  support::poll_until([&] {
    const fresh_logs logs;
    contend_once(monitor, 5ms);
    return !log_of<lock_event::contended_exit>::entries.empty();
  });

  const auto blocking = only<lock_event::contended_enter>(&monitor);
  CHECK(blocking.owner == this_context().id());
  CHECK_FALSE(blocking.timed);
  const auto entered = only<lock_event::contended_entered>(&monitor);
  CHECK(entered.time_lost >= 5 * millisecond);
  CHECK_FALSE(entered.timed_out);
  only<lock_event::contended_exit>(&monitor);
  CHECK(only<lock_event::inflate>(&monitor).cause == inflation_cause::contention);
  only<lock_event::deflate>(&monitor);
  CHECK(counters::totals().time_lost == entered.time_lost);
}

TEST_CASE_FIXTURE(fresh_logs, "a timed lock that gives up reports its spins, parks and fence") {
  watched<spin::fixed<10>, bias::none> monitor;
  const support::held_elsewhere holder{monitor};
  // A thread that is kept off its core may use up a short timeout before it sleeps.
  support::poll_until([&] {
    const fresh_logs logs;
    REQUIRE_FALSE(monitor.try_lock_for(20ms));
    return counters::totals().parks >= 2 && counters::totals().heavy_fences != 0;
  });
  CHECK(only<lock_event::contended_enter>(&monitor).timed);
  CHECK(only<lock_event::contended_entered>(&monitor).timed_out);
  const auto cost = only<lock_event::effort>(&monitor);
  CHECK(cost.failed_spins == 1);
  CHECK(cost.successful_spins == 0);
  CHECK(cost.heavy_fences == 1);
  CHECK(count<lock_event::acquired>() == 0);
}

/// Spins until the lock is free, and lets the test see that it has begun.
struct patient_spin {
  using family = objmon::family::spin;
  static inline std::atomic<bool> spinning{false};

  static spin_step next(spin_state& /*state*/) noexcept {
    spinning = true;
    return spin_step::yield();
  }
  static void learn(spin_state& /*state*/, spin_outcome /*outcome*/) noexcept {}
};

TEST_CASE_FIXTURE(fresh_logs, "a spin that gets the lock is counted") {
  watched<patient_spin, bias::none> monitor;
  // Spins have a time limit, which a crowded machine may reach first.
  support::poll_until([&] {
    counters::reset();
    patient_spin::spinning = false;
    monitor.lock();
    std::jthread entrant{[&] { lock_and_unlock(monitor); }};
    support::poll_until([] { return patient_spin::spinning.load(); });
    monitor.unlock();
    entrant.join();
    return counters::totals().inflations == 0 && counters::totals().failed_spins == 0;
  });
  CHECK(counters::totals().successful_spins == 1);
  CHECK(counters::totals().parks == 0);
}

TEST_CASE_FIXTURE(fresh_logs, "a thread that is woken and finds the lock taken is counted") {
  watched<spin::none, bias::none, queue::lifo> monitor;
  support::poll_until([&] {
    counters::reset();
    monitor.lock();
    std::atomic<bool> served{false};
    std::jthread entrant = support::start_entrant(monitor, [&] {
      const std::scoped_lock hold{monitor};
      served = true;
    });
    monitor.unlock();
    const bool barged = monitor.try_lock() && !(served && monitor.try_unlock());
    if (barged) {
      const auto& word = detail::monitor_access::word(monitor);
      support::poll_until([&] {
        return detail::locked_record {
          &word
        } -> successor == nullptr;
      });
      monitor.unlock();
    }
    entrant.join();
    return barged && counters::totals().futile_wakeups != 0;
  });
  CHECK(counters::totals().futile_wakeups == 1);
}

TEST_CASE_FIXTURE(fresh_logs, "waits and notifications, by the monitor or a condition") {
  sleeper monitor;
  condition ready;
  const bool by_condition = [] {
    SUBCASE("monitor") {
      return false;
    }
    SUBCASE("condition") {}
    return true;
  }();
  const auto await = [&] {
    monitor_locker lock{monitor};
    by_condition ? ready.wait(lock) : lock.wait();
  };
  std::vector<std::jthread> waiters(3);
  for (std::jthread& each : waiters) {
    each = support::start_waiter(monitor, await);
  }
  CHECK(count<lock_event::wait>() == 3);
  CHECK(count<lock_event::releasing>() == 3);
  {
    const mutex_locker lock{monitor};
    by_condition ? ready.notify_one() : monitor.notify_one();
    CHECK(only<lock_event::notify>(&monitor).waiters == 1);
    by_condition ? ready.notify_all() : monitor.notify_all();
    const auto all = only<lock_event::notify>(&monitor);
    CHECK((all.kind == notify_kind::all && all.waiters == 2));
    by_condition ? ready.notify_all() : monitor.notify_all();
    CHECK(count<lock_event::notify>() == 0);
  }
  waiters.clear();
  CHECK(std::ranges::count(log_of<lock_event::waited>::take(), wait_status::notified,
                           &lock_event::waited::status) == 3);
  CHECK(counters::totals().notifications == 3);
}

TEST_CASE_FIXTURE(fresh_logs, "a wait that times out inflates, deflates and drops its bias") {
  watched<bias::earned<2>> monitor;
  support::make_biased(monitor);
  only<lock_event::bias_granted>(&monitor);
  monitor_locker lock{monitor};
  lock.wait_for(2ms);
  CHECK(only<lock_event::wait>(&monitor).timed);
  const auto waited = only<lock_event::waited>(&monitor);
  CHECK(waited.status == wait_status::timeout);
  CHECK(waited.duration > 0);
  CHECK(only<lock_event::inflate>(&monitor).cause == inflation_cause::wait);
  only<lock_event::deflate>(&monitor);
  only<lock_event::bias_revoked>(&monitor);
}

TEST_CASE_FIXTURE(fresh_logs, "revocations lead to a bulk rebias and then a bulk revoke") {
  watched<bias::eager<struct counted_class, 2, 4>> monitors[4];
  const auto revoke = [](auto& monitor) {
    lock_and_unlock(monitor);
    REQUIRE(monitor.state() == lock_state::biased);
    on_another_thread([&] { lock_and_unlock(monitor); });
  };
  revoke(monitors[0]);
  only<lock_event::bias_revoked>(&monitors[0]);
  CHECK(only<lock_event::effort>(&monitors[0]).heavy_fences == 1);
  revoke(monitors[1]);
  only<lock_event::bulk_rebias>(&monitors[1]);
  revoke(monitors[2]);
  revoke(monitors[3]);
  only<lock_event::bulk_revoke>(&monitors[3]);
  const lock_counts sum = counters::totals();
  CHECK(sum.revocations == 2);
  CHECK(sum.bulk_operations == 2);
  CHECK(sum.heavy_fences == 4);
}

/// Locks, and sleeps in, a monitor that it observes itself.
struct meddler {
  template <class Event>
  static void on(const Event& happened);
};
basic_object_monitor<observe<meddler>, spin::none> meddlers_own;
int meddled = 0;

template <class Event>
void meddler::on(const Event& /*happened*/) {
  monitor_locker lock{meddlers_own};
  ++meddled;
  lock.wait_for(20us);
}

TEST_CASE("an observer may lock and sleep in every event without losing a wake-up") {
  decltype(meddlers_own) monitor;
  int turn = 0;
  support::on_threads(3, [&](int self) {
    for (int round = 0; round < 30; ++round) {
      monitor_locker lock{monitor};
      lock.wait([&] { return turn % 3 == self; });
      ++turn;
      lock.notify_all();
    }
  });
  CHECK(turn == 90);
  CHECK(meddled >= 2 * 90);
}

/// Returns from `contended_exit` only once the next owner has freed the monitor.
struct slow_leaver {
  static inline std::atomic<bool> freed{false};
  static inline bool ran = false;
  static void on(const lock_event::contended_exit& /*leaving*/) {
    support::poll_until([] { return freed.load(); });
    ran = true;
  }
};

TEST_CASE("the next owner may free the monitor while observers of the exit are running") {
  using doomed = basic_object_monitor<observe<slow_leaver, logger>, spin::none, bias::none>;
  support::poll_until([] {
    slow_leaver::freed = false;
    auto owned = std::make_unique<doomed>();
    doomed& monitor = *owned;
    monitor.lock();
    const std::jthread heir = support::start_entrant(monitor, [&] {
      lock_and_unlock(monitor);
      owned.reset();
      slow_leaver::freed = true;
    });
    monitor.unlock();
    return slow_leaver::ran;
  });
  CHECK(slow_leaver::freed);
}

TEST_CASE_FIXTURE(fresh_logs, "counters at rest agree exactly with the events") {
  sleeper monitor;
  support::on_threads(4, [&](int /*self*/) {
    for (int round = 0; round < 300; ++round) {
      monitor_locker lock{monitor};
      lock.notify_one();
      round % 8 == 0 ? void(lock.wait_for(50us)) : std::this_thread::yield();
    }
  });
  const lock_counts sum = counters::totals();
  CHECK(sum.waits == 4 * 38);
  CHECK(sum.contended_attempts == count<lock_event::contended_enter>());
  CHECK(sum.inflations == count<lock_event::inflate>());
  CHECK(sum.inflations == sum.deflations);
  CHECK(sum.notifications == std::ranges::count(log_of<lock_event::waited>::take(),
                                                wait_status::notified,
                                                &lock_event::waited::status));
}

TEST_CASE_FIXTURE(fresh_logs, "the report ranks by time lost, and sums monitors of one name") {
  this_context().set_name("boss");
  sleeper quiet;
  sleeper twins[2];
  const monitor_name names[]{{twins[0], "twin \"x\"\n"}, {twins[1], "twin \"x\"\n"}};
  counters::on(lock_event::contended_entered{&quiet, 0, 5 * millisecond, false});
  counters::on(lock_event::contended_entered{&twins[0], 0, 3 * millisecond, false});
  counters::on(lock_event::contended_entered{&twins[1], this_context().id(), 4'050'000, false});

  const std::vector<monitor_counts> ranked = counters::ranking();
  REQUIRE(ranked.size() == 2);
  CHECK(ranked[0].name == "twin \"x\"\n");
  CHECK(ranked[1].address == &quiet);
  const std::string first_row =
      "       7.050           2           0       4.050  "
      R"("twin \"x\"\n", longest behind thread )" +
      std::to_string(this_context().id()) + " \"boss\"\nand 1 more\n";
  CHECK(counters::report(1).find(first_row) != std::string::npos);
  CHECK(counters::report().find("12.050 ms lost") != std::string::npos);
}

TEST_CASE_FIXTURE(fresh_logs, "more monitors than rows lose neither the totals nor the worst") {
  std::vector<sleeper> crowd(20'000);
  counters::on(lock_event::contended_entered{&crowd[7], 0, second, false});
  for (const sleeper& each : crowd) {
    counters::on(lock_event::contended_entered{&each, 0, 1, false});
  }
  CHECK(counters::totals().contended_attempts == crowd.size() + 1);
  CHECK(counters::totals().time_lost == second + 20'000);
  CHECK(counters::ranking().size() < crowd.size());
  CHECK(counters::ranking().front().address == &crowd[7]);
}

TEST_CASE_FIXTURE(fresh_logs, "a long name is cut between characters, and ends with its object") {
  sleeper monitor;
  {
    const monitor_name name{monitor, std::string(43, 'a') + "ééé"};
    contend_once(monitor);
    CHECK(counters::ranking().at(0).name == std::string(43, 'a') + "...");
  }
  contend_once(monitor);
  CHECK(counters::ranking().size() == 2);
}

TEST_CASE("the recorder keeps the latest events, and records only between start and stop") {
  basic_object_monitor<observe<trace_recorder>, bias::none> monitor;
  lock_and_unlock(monitor);
  CHECK(trace_recorder::stop().size() == 0);
  CHECK_FALSE(trace_recorder::start(0));
  CHECK_FALSE(trace_recorder::start(SIZE_MAX));
  REQUIRE(trace_recorder::start(6));
  CHECK_FALSE(trace_recorder::start());
  for (int round = 0; round < 5; ++round) {
    lock_and_unlock(monitor);
  }
  const trace recorded = trace_recorder::stop();
  CHECK(recorded.size() == 6);
  CHECK(recorded.dropped() == 4);
}

}  // namespace
