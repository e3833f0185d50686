// What policies may keep and see: a queue's own state, a monitor's history, and queue::numa.
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include <objmon/safepoint.hpp>
#include <objmon/stateful/monitor_history.hpp>
#include <objmon/stateful/queue_numa.hpp>

#include "behaviour/common.hpp"
#include "runtime/actors.hpp"
#include "runtime/moving.hpp"

namespace behaviour::policy_state {
namespace {

thread_local std::uint32_t own_number = 0;

/// Numbers each monitor's entrants, and writes down what its hooks see.
struct ledger : queue::single_line<ledger> {
  struct totals {
    std::uint32_t arrived = 0;
  };
  struct entry {
    std::uint32_t number = own_number;
    std::uint32_t place = 0;
  };
  struct departure {
    const void* monitor;
    std::uint32_t number, place, arrived;
    bool has_lock, is_last_owner;
  };

  using view = queue_view<totals, entry>;

  static constexpr nanoseconds patience = 0;
  static inline thread_local departure seen{};
  static inline thread_local std::uint32_t owner_at_arrival = 0;
  static inline thread_local bool has_picked_as_owner = false;

  static void arrive(view& queue, waiter& thread) noexcept {
    if (entry& own = view::state_of(thread); own.place == 0) {
      own.place = ++queue.state.arrived;
      owner_at_arrival = queue.last_owner();
    }
    queue.entries.push_back(thread);
  }

  static waiter& pick(view& queue) noexcept {
    has_picked_as_owner = queue.runs_on_last_owner();
    return *queue.entries.front();
  }

  static void left(view& queue, waiter& thread, bool has_lock) noexcept {
    const entry& own = view::state_of(thread);
    seen = {queue.monitor(),     own.number, own.place,
            queue.state.arrived, has_lock,   queue.last_owner() == view::id_of(thread)};
  }
};

/// Queues at once, and shows the test what it was told.
struct inflate_and_tell : inflate::on_contention {
  static inline thread_local monitor_history seen;

  static bool should_inflate(contention /*so_far*/, const monitor_history& history) noexcept {
    seen = history;
    return true;
  }
};

using ledger_monitor = basic_object_monitor<ledger, inflate_and_tell, spin::none>;

TEST_CASE("each monitor has its own queue state, which outlives the threads that began it") {
  static ledger_monitor monitors[2];
  ledger::departure seen[2][3]{};
  std::vector<std::jthread> threads;
  const std::uint32_t holder = this_context().id();
  for (std::uint32_t index = 0; index < 2; ++index) {
    ledger_monitor& monitor = monitors[index];
    monitor.lock();
    for (std::uint32_t turn = 0; turn < 3; ++turn) {
      threads.push_back(start_entrant(monitor, [&, index, turn] {
        own_number = 10 * index + turn;
        lock_and_unlock(monitor);
        seen[index][turn] = ledger::seen;
        CHECK(ledger::owner_at_arrival == holder);
      }));
    }
  }
  for (ledger_monitor& monitor : monitors) {
    ledger::has_picked_as_owner = false;
    monitor.unlock();
    CHECK(ledger::has_picked_as_owner);
  }
  threads.clear();
  for (std::uint32_t index = 0; index < 2; ++index) {
    for (std::uint32_t turn = 0; turn < 3; ++turn) {
      const ledger::departure& left = seen[index][turn];
      CHECK(left.monitor == &monitors[index]);
      CHECK(left.number == 10 * index + turn);
      CHECK(left.place == turn + 1);
      CHECK(left.arrived == 3);
      CHECK((left.has_lock && left.is_last_owner));
    }
  }
}

TEST_CASE("a queue hears of a thread that gives up, and starts afresh once the monitor is idle") {
  static ledger_monitor monitor;
  const held_elsewhere holder{monitor};
  for (int round = 0; round < 2; ++round) {
    ledger::seen = {};
    // A thread that is slow to start may give up before it queues.
    poll_until([] { return !monitor.try_lock_for(1ms) && ledger::seen.monitor != nullptr; });
    CHECK(ledger::seen.arrived == 1);
    CHECK_FALSE((ledger::seen.has_lock || ledger::seen.is_last_owner));
  }
}

TEST_CASE("a monitor's queue state and history move with it") {
  static moving::object<ledger_monitor> object;
  ledger::departure seen[2]{};
  const auto start = [&](std::uint32_t turn) {
    return actors::mutator{[&, turn] {
      object->lock();
      seen[turn] = ledger::seen;
      object->unlock();
    }};
  };
  const auto history_now = [] {
    const held_elsewhere holder{*object};
    poll_until(
        [] { return !object->try_lock_for(1ms) && inflate_and_tell::seen.monitor == &*object; });
    return inflate_and_tell::seen;
  };
  object->lock();
  {
    const actors::mutator first = start(0);
    await_entrants(*object, 1);
    CHECK(object.stop_and_move());
    const actors::mutator later = start(1);
    await_entrants(*object, 2);
    object->unlock();
  }
  CHECK(seen[0].monitor == &*object);
  CHECK(seen[0].arrived == 2);
  CHECK(seen[0].place + seen[1].place == 3);

  CHECK(object.stop_and_move());
  const monitor_history history = history_now();
  CHECK(history.contentions == 2);
  CHECK(history.failed_spins == 2);
  CHECK(history.last_wait > 0);
  CHECK(history.since_contention() < forever);
  CHECK(history.since_revocation() == forever);
}

/// Gives a monitor up once it has lost two biases.
struct twice_shy : bias::none {
  static constexpr bias_trigger trigger = bias_trigger::every_lock;

  static bias_move on_acquire(std::uint32_t /*streak*/, const monitor_history& history) noexcept {
    return history.revocations < 2 ? bias_move::grant() : bias_move::ignore();
  }
};

TEST_CASE("a bias policy sees each monitor's own revocations") {
  static basic_object_monitor<twice_shy, spin::none> shared;
  static basic_object_monitor<twice_shy, spin::none> other;
  for (int round = 0; round < 2; ++round) {
    make_biased(shared);
    CHECK(is_free_for_others(shared));
  }
  lock_and_unlock(shared);
  CHECK(shared.state() == lock_state::unlocked);
  lock_and_unlock(other);
  CHECK(other.state() == lock_state::biased);
}

struct numbered_nodes {
  static std::uint32_t numa_node() noexcept { return own_number; }
};

using numa_monitor = basic_object_monitor<queue::numa<2, 0, numbered_nodes>, spin::none>;

/// Threads on the nodes that the digits name queue behind a holder on node 0. Each is known by a
/// letter, from `a`.
std::string order_on_nodes(const std::string& nodes) {
  numa_monitor monitor;
  std::string order;
  std::vector<std::jthread> threads;
  monitor.lock();
  for (const char node : nodes) {
    const auto name = static_cast<char>('a' + threads.size());
    threads.push_back(start_entrant(monitor, [&, node, name] {
      own_number = static_cast<std::uint32_t>(node - '0');
      const std::scoped_lock hold{monitor};
      order += name;
    }));
  }
  monitor.unlock();
  threads.clear();
  return order;
}

TEST_CASE("queue::numa serves a batch from the last owner's node, and then the oldest") {
  CHECK(order_on_nodes("0000") == "abcd");
  CHECK(order_on_nodes("1111") == "abcd");
  CHECK(order_on_nodes("101010") == "bdacef");
  CHECK(order_on_nodes("12021") == "caebd");
}

TEST_CASE("queue::numa does not starve a thread of another node") {
  numa_monitor monitor;
  constexpr int neighbours = 3;
  int holds = 0;
  int holds_before_stranger = -1;
  std::vector<std::jthread> threads;
  monitor.lock();
  const auto keep_locking = [&] {
    for (bool is_over = false; !is_over;) {
      const std::scoped_lock hold{monitor};
      is_over = holds_before_stranger >= 0 || ++holds > 1000;
    }
  };
  threads.reserve(neighbours + 1);
  for (int index = 0; index < neighbours; ++index) {
    threads.push_back(start_entrant(monitor, keep_locking));
  }
  threads.push_back(start_entrant(monitor, [&] {
    own_number = 1;
    const std::scoped_lock hold{monitor};
    holds_before_stranger = holds;
  }));
  monitor.unlock();
  threads.clear();
  CHECK(holds_before_stranger >= neighbours);
  CHECK(holds_before_stranger <= neighbours + 2);
}

TEST_CASE("Linux names the caller's node as the kernel does") {
  on_another_thread([] {
    cpu_set_t here{};
    CPU_SET(static_cast<std::size_t>(sched_getcpu()), &here);
    REQUIRE(sched_setaffinity(0, sizeof here, &here) == 0);
    unsigned node = 99;
    REQUIRE(syscall(SYS_getcpu, nullptr, &node, nullptr) == 0);
    CHECK(current_numa_node() == node);
  });
  static_assert(numa_port<platform> && !numa_port<ledger>);
}

}  // namespace
}  // namespace behaviour::policy_state
