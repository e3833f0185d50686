// What sets each spin, inflate and bias policy apart from its neighbours.
#include <algorithm>
#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "behaviour/common.hpp"
#include "support/spins.hpp"

namespace behaviour {
namespace {

static_assert(detail::monitor_engine<detail::select<>::engine>);
static_assert(detail::monitor_engine<detail::select<queue::priority_inherit>::engine>);

bool is_uniprocessor() {
  return !spin_state::multiprocessor();
}

TEST_CASE("spin::none, fixed and backoff keep to their schedules") {
  CHECK(spin_bench<spin::none>{}.fail().steps == 0);
  CHECK(spin_bench<spin::fixed<3>>{}.fail().pauses == std::vector<nanoseconds>{0, 0, 0});
  CHECK(spin_bench<spin::backoff<100, 500>>{}.fail().pauses ==
        std::vector<nanoseconds>{100, 200, 400, 500});
  CHECK(spin_bench<spin::backoff<7, 7>>{}.fail().pauses == std::vector<nanoseconds>{7});
}

TEST_CASE("spin::hotspot loses 200 of its budget by failing and regains 100 by succeeding" *
          doctest::skip(is_uniprocessor()) * doctest::description("needs two processors")) {
  spin_bench<spin::hotspot> bench;
  bench.succeed_after(1);
  for (std::uint32_t failures = 0; failures <= 25; ++failures) {
    CHECK(bench.fail().steps == 11 + 5000 - 200 * failures);
  }
  CHECK(bench.fail().steps == 11);
  bench.succeed_after(1);
  CHECK(spin::hotspot::budget(bench.memory) == 1100);
  bench.succeed_after(500);
  CHECK(bench.fail().steps == 11 + 1200);

  bench.phase = spin_phase::waiting;
  CHECK(bench.fail().steps == 0);
}

TEST_CASE("spin::hotspot gives up, at no cost, on an owner that changes or is blocked" *
          doctest::skip(is_uniprocessor()) * doctest::description("needs two processors")) {
  object_monitor monitor;
  spin_bench<spin::hotspot> bench;
  bench.watch(monitor);
  SUBCASE("changes") {
    std::optional<held_elsewhere> next_owner;
    monitor.lock();
    const auto hand_over = [&](std::uint32_t steps) {
      if (steps == 100) {
        monitor.unlock();
        next_owner.emplace(monitor);
      }
    };
    CHECK(bench.run(spin_bench<spin::hotspot>::no_end, hand_over).steps == 100);
  }
  SUBCASE("is blocked") {
    object_monitor inner;
    inner.lock();
    const std::jthread owner = start_entrant(inner, [&] {
      const mutex_locker lock{monitor};
      lock_and_unlock(inner);
    });
    CHECK(bench.fail().steps == 11);
    inner.unlock();
  }
  CHECK(spin::hotspot::budget(bench.memory) == 5000);
}

/// Would spin for ever, and records what the core makes of that.
struct greedy_spin : spin::none {
  static spin_step next(spin_state& /*state*/) noexcept { return spin_step::pause(forever); }

  static void learn(spin_state& state, spin_outcome outcome) noexcept {
    if (state.phase == spin_phase::entering) {
      last_outcome = outcome;
      remembered = ++state.memory.values[0];
    }
  }

  static inline std::atomic<spin_outcome> last_outcome{spin_outcome::succeeded};
  static inline std::atomic<std::uint32_t> remembered{0};
};

TEST_CASE("the core ends any spin, tells the policy how, and keeps its memory between spins") {
  static basic_object_monitor<greedy_spin, bias::none> monitor;
  monitor.lock();
  std::jthread entrant = start_entrant(monitor, [] {
    const auto deadline = manual_clock::now() + 1ms;
    CHECK_FALSE(monitor.try_lock_until(deadline));
    lock_and_unlock(monitor);
  });
  CHECK(greedy_spin::last_outcome == spin_outcome::exhausted);
  CHECK(greedy_spin::remembered == 1);
  manual_clock::jump(1ms);
  poll_until([] { return greedy_spin::remembered == 2; });
  monitor.unlock();
}

/// Asks for the lock, and then stands still until it is told to go on.
struct asking_spin : spin::none {
  static spin_step next(spin_state& state) noexcept {
    if (state.phase != spin_phase::entering || state.steps > 1) {
      return spin_step::stop();
    }
    if (state.steps == 1) {
      has_asked.set();
      may_go_on.await();
    }
    return spin_step::look().asking();
  }

  static inline event has_asked;
  static inline event may_go_on;
};

TEST_CASE("a request for the lock outlasts the unlock, but keeps nobody out for good") {
  basic_object_monitor<asking_spin, bias::none> monitor;
  const auto& word = reinterpret_cast<const detail::lock_word&>(monitor);
  monitor.lock();
  const std::jthread asker{[&] { lock_and_unlock(monitor); }};
  asking_spin::has_asked.await();
  monitor.unlock();
  CHECK(word.load().is_wanted());
  CHECK(monitor.state() == lock_state::unlocked);
  monitor.lock();
  CHECK(unlock_fully(monitor) == 1);
  CHECK_FALSE(word.load().is_wanted());
  asking_spin::may_go_on.set();
}

/// Takes no step, so only the library can ask for the lock.
template <bool Occasional>
struct stepless_spin : spin::none {
  using asks_at_once = stepless_spin;
  static bool is_occasional(detail::lock_run /*run*/) noexcept { return Occasional; }
  static bool is_visitor(detail::lock_run /*run*/, nanoseconds& /*rest*/) noexcept { return false; }
};

template <class... Policies>
bool asks_before_it_queues() {
  basic_object_monitor<bias::none, Policies...> monitor;
  monitor.lock();
  const std::jthread contender = start_entrant(monitor, [&] { lock_and_unlock(monitor); });
  const bool has_asked = reinterpret_cast<const detail::lock_word&>(monitor).load().is_wanted();
  monitor.unlock();
  return has_asked;
}

TEST_CASE("an occasional contender asks before its policy's first step, if it may spin") {
  CHECK(asks_before_it_queues<stepless_spin<true>>());
  CHECK_FALSE(asks_before_it_queues<stepless_spin<false>>());
  CHECK_FALSE(asks_before_it_queues<stepless_spin<true>, inflate::on_contention>());
}

TEST_CASE("a spinner whose request is overwritten makes a wake request, until its spin ends") {
  thin_monitor monitor;
  auto& word = reinterpret_cast<detail::lock_word&>(monitor);
  const std::lock_guard hold{monitor};
  const auto requests = [&own = detail::current_context().slot_for(&word)] {
    return own.wake_requests.load(arch::relaxed) & ~detail::slot::must_fence;
  };
  {
    detail::asker spinner;
    CHECK(spinner.prepare(word));
    const detail::word_value held = word.load();
    word.amend([](detail::word_value seen) { return seen.as_wanted(); });
    CHECK(spinner.prepare(word));
    CHECK(requests() == 0);
    word.amend([held](detail::word_value) { return held; });
    CHECK(spinner.prepare(word));
    CHECK(spinner.prepare(word));
    CHECK(requests() == 1);
  }
  CHECK(requests() == 0);
}

/// Halts a contender at the end of its first spin, which must be in that phase.
template <class Inflate>
inflation_cause cause_during_first_spin(spin_phase phase) {
  basic_object_monitor<Inflate, halting_spin> monitor;
  halting_spin::halt halt{phase};
  monitor.lock();
  const std::jthread contender{[&] {
    halting_spin::planned = &halt;
    lock_and_unlock(monitor);
  }};
  halt.reached.await();
  const inflation_cause cause = monitor.inflated_by();
  halt.resume.set();
  monitor.unlock();
  return cause;
}

TEST_CASE("inflate::after_spin spins before it queues, and on_contention afterwards") {
  CHECK(cause_during_first_spin<inflate::after_spin>(spin_phase::entering) ==
        inflation_cause::none);
  CHECK(cause_during_first_spin<inflate::on_contention>(spin_phase::queued) ==
        inflation_cause::contention);
}

TEST_CASE("inflate::always is inflated from birth") {
  basic_object_monitor<inflate::always> monitor;
  static_assert(sizeof monitor > sizeof(object_monitor));
  CHECK(monitor.state() == lock_state::inflated);
  CHECK(monitor.inflated_by() == inflation_cause::policy);
  CHECK_FALSE(monitor.in_use());
}

TEST_CASE("inflate::never spins again where the others would queue") {
  basic_object_monitor<inflate::never, halting_spin, bias::none> monitor;
  halting_spin::halt first{spin_phase::entering};
  halting_spin::halt second{spin_phase::entering};
  first.resume.set();
  monitor.lock();
  const std::jthread contender{[&] {
    halting_spin::planned = &first;
    halting_spin::then = &second;
    lock_and_unlock(monitor);
  }};
  second.reached.await();
  CHECK(monitor.state() == lock_state::thin);
  second.resume.set();
  monitor.unlock();
}

template <class Monitor>
lock_state state_after(Monitor& monitor, int acquisitions) {
  for (int round = 0; round < acquisitions; ++round) {
    lock_and_unlock(monitor);
  }
  return monitor.state();
}

TEST_CASE("bias::none never biases") {
  thin_monitor monitor;
  CHECK(state_after(monitor, 300'000) == lock_state::unlocked);
}

TEST_CASE("bias::earned needs an unbroken streak, and can be earned again") {
  basic_object_monitor<bias::earned<5>> monitor;
  CHECK(state_after(monitor, 4) == lock_state::unlocked);
  CHECK(is_free_for_others(monitor));
  CHECK(state_after(monitor, 4) == lock_state::unlocked);
  CHECK(state_after(monitor, 1) == lock_state::biased);
  CHECK(is_free_for_others(monitor));
  CHECK(state_after(monitor, 4) == lock_state::unlocked);
  CHECK(state_after(monitor, 1) == lock_state::biased);
}

TEST_CASE("by default a monitor that changes hands is never biased") {
  object_monitor monitor;
  int biased = 0;
  for (int round = 0; round < 50; ++round) {
    const auto take_a_turn = [&] { return state_after(monitor, 2'000) == lock_state::biased; };
    biased += (take_a_turn() ? 1 : 0) + (on_another_thread(take_a_turn) ? 1 : 0);
  }
  CHECK(biased == 0);
}

/// Monitors that share a class.
template <class Bias>
class eager_class {
 public:
  using monitor = basic_object_monitor<Bias>;

  /// A new monitor, after its first lock by the caller.
  monitor& locked_once() {
    lock_and_unlock(monitors_.emplace_back());
    return monitors_.back();
  }

  /// True if the revoker was given the bias, which happens only to one that has expired.
  static bool passes_to_next_locker(monitor& biased) {
    CHECK(biased.state() == lock_state::biased);
    CHECK(is_free_for_others(biased));
    return biased.state() == lock_state::biased;
  }

  /// Returns how many of the revocations were bulk rebiases.
  int revoke(int count) {
    int bulk = 0;
    for (int done = 0; done < count; ++done) {
      bulk += passes_to_next_locker(locked_once()) ? 1 : 0;
    }
    return bulk;
  }

  bool still_biases() { return locked_once().state() == lock_state::biased; }

 private:
  std::deque<monitor> monitors_;
};

TEST_CASE("by default a revocation puts the next grant off, and that monitor's for longer") {
  object_monitor revoked;
  make_biased(revoked);
  const nanoseconds began = platform::now();
  REQUIRE(is_free_for_others(revoked));
  SUBCASE("another monitor") {
    object_monitor next;
    make_biased(next);
    CHECK(platform::now() - began >= 4 * millisecond);
  }
  SUBCASE("the same") {
    make_biased(revoked);
    CHECK(platform::now() - began >= 30 * millisecond);
  }
}

/// Like the default when revocations follow each other closely, but with no streak to wait for.
struct expiring_bias : bias::earned<1> {
  using expires_by_owner = expiring_bias;
  static bool is_in_burst() noexcept { return true; }

  static revocation on_revoke(std::uint32_t /*stamp*/) noexcept {
    ++revocations;
    return revocation::live;
  }

  static inline std::atomic<int> revocations{0};
};

TEST_CASE("a pass over one thread's biases revokes one, and still keeps out of those it holds") {
  on_another_thread([] {
    std::deque<basic_object_monitor<expiring_bias>> objects(100);
    for (auto& each : objects) {
      REQUIRE(state_after(each, 1) == lock_state::biased);
    }
    objects.back().lock();
    expiring_bias::revocations = 0;
    on_another_thread([&] {
      const auto is_held = [](auto& each) { return !std::unique_lock{each, std::try_to_lock}; };
      CHECK(std::ranges::count_if(objects, is_held) == 1);
    });
    CHECK(expiring_bias::revocations == 2);  // The first, and the one that is held.
    objects.back().unlock();
    CHECK(state_after(objects.front(), 2) == lock_state::biased);
  });
}

#ifndef _WIN32
TEST_CASE("a thread that has used up its epochs gets no more biases of that kind") {
  check_in_child([] {
    bool is_biased = true;
    for (std::uint32_t round = 0; round <= max_stamp && is_biased; ++round) {
      basic_object_monitor<expiring_bias> monitor;
      is_biased = state_after(monitor, 1) == lock_state::biased;
      expect(is_free_for_others(monitor));
    }
    expect(!is_biased);
    biased_monitor of_another_kind;
    expect(state_after(of_another_kind, 2) == lock_state::biased);
  });
}
#endif

TEST_CASE("bias::eager biases to the first locker, and a revoked monitor stays thin") {
  eager_class<bias::eager<struct first_locker>> objects;
  auto& monitor = objects.locked_once();
  CHECK_FALSE(objects.passes_to_next_locker(monitor));
  CHECK(state_after(monitor, 300'000) == lock_state::unlocked);
  CHECK(objects.still_biases());
}

template <class Bias>
void check_thresholds(int rebias_at, int revoke_at) {
  eager_class<Bias> objects;
  auto& bystander = objects.locked_once();
  auto& reused = objects.locked_once();
  auto& held = objects.locked_once();
  held.lock();
  CHECK(objects.revoke(rebias_at - 1) == 0);
  CHECK(objects.revoke(1) == 1);

  // Expired biases move on uncounted, but a hold outlives its epoch.
  CHECK(objects.passes_to_next_locker(bystander));
  CHECK(state_after(reused, 1) == lock_state::biased);
  CHECK_FALSE(is_free_for_others(held));
  held.lock();
  held.unlock();
  held.unlock();
  CHECK(is_free_for_others(held));

  CHECK(objects.revoke(revoke_at - rebias_at - 1) == 0);
  CHECK(objects.still_biases());
  CHECK(objects.revoke(1) == 0);
  CHECK_FALSE(objects.still_biases());
  CHECK(state_after(reused, 1) == lock_state::unlocked);
}

TEST_CASE("bias::eager rebiases a class at 20 revocations and revokes it at 40, but no other") {
  check_thresholds<bias::eager<struct default_thresholds>>(20, 40);
  CHECK(eager_class<bias::eager<struct first_locker>>{}.still_biases());
}

TEST_CASE("bias::eager takes its thresholds as parameters") {
  check_thresholds<bias::eager<struct low_thresholds, 3, 5, forever>>(3, 5);
}

TEST_CASE("bias::eager forgives old revocations, until the epochs run out") {
  eager_class<bias::eager<struct decaying, 2, 3, millisecond>> objects;
  auto& from_the_first_epoch = objects.locked_once();
  int rebiases = 0;
  while (objects.still_biases() && rebiases < 100) {
    rebiases += objects.revoke(2);
    std::this_thread::sleep_for(1ms);
  }
  CHECK(rebiases == 30);
  CHECK(state_after(from_the_first_epoch, 1) == lock_state::unlocked);
}

}  // namespace
}  // namespace behaviour
