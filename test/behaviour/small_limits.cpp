// Limits and collisions, on small_port.hpp. Each case has a process, and so all six ids, to itself.
#include <array>
#include <atomic>
#include <deque>
#include <mutex>
#include <random>
#include <thread>
#include <vector>

#include "behaviour/common.hpp"

namespace behaviour {
namespace {

void announce(const failure& what) {
  std::fprintf(stderr, "handler saw: %s\n", what.message);
}

TEST_CASE(
    "as many threads as there are ids work, and one more aborts even if the handler returns") {
  const child_result child = in_child_process([] {
    set_failure_handler(&announce);
    std::array<object_monitor, 7> monitors;
    std::deque<held_elsewhere> holders;
    for (object_monitor& each : monitors) {
      std::fprintf(stderr, "%zu are live\n", holders.size());
      holders.emplace_back(each);
    }
  });
  CHECK_MESSAGE(child.printed("6 are live\nhandler saw: too many threads"), child);
  CHECK_MESSAGE(child.aborted_with("objmon: too many threads"), child);
}

TEST_CASE("ids are reused, with their biases but with no new memory") {
  check_in_child([] {
    biased_monitor monitor;
    int count = 0;
    for (int round = 0; round < 200; ++round) {
      on_another_thread([&] {
        expect(!monitor.held_by_caller());
        const mutex_locker lock{monitor};
        ++count;
      });
    }
    expect(count == 200 && platform::allocations <= 3);
  });
}

TEST_CASE("the id of a thread that exits with a hold is retired") {
  const child_result child = in_child_process([] {
    std::array<thin_monitor, 3> thin;
    std::array<biased_monitor, 3> biased;
    for (std::size_t index = 0; index < 3; ++index) {
      on_another_thread([&] { thin[index].lock(); });
      on_another_thread([&] { biased[index].lock(); });
    }
    std::fputs("six are retired\n", stderr);
    object_monitor{}.lock();
  });
  CHECK_MESSAGE(child.aborted_with("six are retired\nobjmon: too many threads"), child);
}

TEST_CASE_TEMPLATE("a lock whose owner has exited is reported once, and the caller goes on waiting",
                   Monitor, thin_monitor, biased_monitor, basic_object_monitor<queue::fifo>,
                   basic_object_monitor<inflate::never>) {
  check_in_child([] {
    static failure_log log;
    static Monitor monitor;
    static event entered;
    on_another_thread([] { monitor.lock(); });
    expect(!monitor.try_lock_for(10ms) && log.empty());
    std::thread{[] {
      monitor.lock();
      entered.set();
    }}.detach();
    poll_until([] { return !log.empty(); });
    expect(!monitor.try_lock_for(20ms));
    expect(log.take_only(failure_cause::abandoned, &monitor) && !entered.is_set());
  });
}

TEST_CASE_TEMPLATE("a sleeping waiter reports a notifier that exits without unlocking", Monitor,
                   object_monitor, basic_object_monitor<queue::fifo>) {
  check_in_child([] {
    static failure_log log;
    static Monitor monitor;
    static std::atomic<const detail::context*> sleeper{nullptr};
    start_waiter(monitor, [] {
      monitor_locker lock{monitor};
      sleeper = &detail::current_context();
      lock.wait();
    }).detach();
    poll_until([] { return sleeper.load()->parker.seems_asleep(); });
    on_another_thread([] {
      monitor.lock();
      monitor.notify_one();
    });
    poll_until([] { return !log.empty(); });
    expect(log.take_only(failure_cause::abandoned, &monitor));
  });
}

TEST_CASE("a long hold by a live thread is not reported") {
  check_in_child([] {
    biased_monitor monitor;
    monitor.lock();
    const std::jthread entrant = start_entrant(monitor, [&] { lock_and_unlock(monitor); });
    std::this_thread::sleep_for(10 * std::chrono::nanoseconds{platform::limits.abandonment_check});
    monitor.unlock();
  });
}

TEST_CASE("a lack of memory aborts with its cause") {
  check_aborts_with("out of memory", [] {
    platform::out_of_memory = true;
    object_monitor{}.lock();
  });
  check_aborts_with("out of memory", [] {
    basic_object_monitor<queue::priority_inherit> listed;
    (void)this_context();
    platform::out_of_memory = true;
    listed.lock();
  });
}

TEST_CASE("memory does not grow with the number of monitors") {
  check_in_child([] {
    std::vector<biased_monitor> monitors(10'000);
    lock_and_unlock(monitors[0]);
    platform::out_of_memory = true;
    for (biased_monitor& each : monitors) {
      monitor_locker{each}.wait_for(0s);
    }
  });
}

TEST_CASE("the port's depth limit holds for a monitor that has no slot") {
  check_in_child([] {
    failure_log log;
    biased_monitor in_slot;
    biased_monitor crowded_out;
    const mutex_locker lock{in_slot};
    int levels = 0;
    while (crowded_out.try_lock()) {
      ++levels;
    }
    expect(levels == 5 && log.take_only(failure_cause::depth_limit, &crowded_out));
  });
}

TEST_CASE("a monitor whose slot is taken is held thin, without a fence, beside the slot's hold") {
  check_in_child([] {
    biased_monitor first;
    biased_monitor second;
    lock_and_unlock(second);
    first.lock();
    second.lock();
    expect(first.state() == lock_state::biased && second.state() == lock_state::thin);
    expect(platform::heavy_fences == 0);
    second.lock();
    first.unlock();
    second.lock();
    expect(is_free_for_others(first));
    for (int level = 0; level < 3; ++level) {
      expect(!is_free_for_others(second) && second.try_unlock());
    }
    expect(is_free_for_others(second));
  });
}

TEST_CASE("monitors that share a slot and a bucket wake their own entrants") {
  check_in_child([] {
    std::array<biased_monitor, 3> monitors;
    std::array<std::jthread, 3> entrants;
    for (std::size_t index = 0; index < 3; ++index) {
      monitors[index].lock();
      entrants[index] =
          start_entrant(monitors[index], [&, index] { lock_and_unlock(monitors[index]); });
    }
    for (const std::size_t index : {1U, 0U, 2U}) {
      expect(monitors[index].queued().entrants == 1);
      monitors[index].unlock();
      entrants[index].join();
    }
  });
}

TEST_CASE("threads nest, wait on and revoke monitors that all collide") {
  check_in_child([] {
    struct account {
      basic_object_monitor<bias::earned<2>> monitor;
      long balance = 0;
    };
    std::array<account, 4> accounts;
    on_threads(4, [&](int index) {
      std::minstd_rand random{static_cast<unsigned>(index) + 1};
      for (int round = 0; round < 4'000; ++round) {
        const std::size_t low = random() % accounts.size();
        account& from = accounts[low];
        account& to = accounts[low + random() % (accounts.size() - low)];
        const mutex_locker outer{from.monitor};
        monitor_locker inner{to.monitor};
        const mutex_locker again{from.monitor};
        --from.balance;
        inner.notify_all();
        if (random() % 64 == 0) {
          inner.wait_for(20us);
        }
        ++to.balance;
      }
    });
    long total = 0;
    for (const account& each : accounts) {
      total += each.balance;
      expect(!each.monitor.in_use());
    }
    expect(total == 0);
  });
}

TEST_CASE("one fence serves every bias that a bulk rebias expires") {
  check_in_child([] {
    std::array<basic_object_monitor<bias::eager<struct fenced_once, 3, 9>>, 50> monitors;
    for (auto& each : monitors) {
      lock_and_unlock(each);
    }
    for (auto& each : monitors) {
      expect(is_free_for_others(each));
    }
    expect(platform::heavy_fences == 3);
  });
}

template <class Tag>
lock_state state_when_held() {
  basic_object_monitor<bias::eager<Tag>> monitor;
  const mutex_locker lock{monitor};
  const lock_state state = monitor.state();
  expect(!is_free_for_others(monitor));
  return state;
}

TEST_CASE("classes beyond the limit of bias::eager work without bias") {
  check_in_child([] {
    expect(state_when_held<char>() == lock_state::biased);
    expect(state_when_held<int>() == lock_state::biased);
    expect(state_when_held<long>() == lock_state::thin);
    expect(state_when_held<char>() == lock_state::biased);
  });
}

TEST_CASE("an interrupt handler notifies without reading the clock") {
  object_monitor monitor;
  condition ready;
  const std::jthread waiter{[&] {
    std::unique_lock lock{monitor};
    ready.wait(lock);
  }};
  support::poll_until([&] { return monitor.queued().waiters == 1; });
  support::on_another_thread([&] {
    platform::in_handler = true;
    ready.notify_one();
  });
  CHECK(platform::readings_in_handlers == 0);
}

}  // namespace
}  // namespace behaviour
