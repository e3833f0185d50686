// header::hash_and_age: what a collector and a language runtime keep in the monitor.
#include <atomic>
#include <cstdint>
#include <cstring>
#include <set>
#include <thread>
#include <vector>

#include "behaviour/common.hpp"

namespace behaviour {
namespace {

static_assert(sizeof(java_monitor) == 8);

void move_bytes(java_monitor& to, const java_monitor& from) {
  std::memcpy(static_cast<void*>(&to), &from, sizeof from);
}

TEST_CASE("hash, age and mark survive every state") {
  java_monitor monitor;
  const std::uint32_t hash = monitor.identity_hash();
  monitor.increment_age();
  monitor.mark();
  const auto is_intact_in = [&](lock_state state) {
    return monitor.identity_hash() == hash && monitor.age() == 1 && monitor.is_marked() &&
           monitor.state() == state;
  };
  CHECK(is_intact_in(lock_state::unlocked));
  monitor.lock();
  CHECK(is_intact_in(lock_state::thin));
  std::jthread entrant = start_entrant(monitor, [&] { lock_and_unlock(monitor); });
  CHECK(is_intact_in(lock_state::inflated));
  monitor.unlock();
  entrant.join();
  CHECK(is_intact_in(lock_state::unlocked));
  make_biased(monitor);
  CHECK(is_intact_in(lock_state::biased));
}

TEST_CASE("a first hash by another thread neither revokes nor inflates") {
  java_monitor biased;
  java_monitor thin;
  make_biased(biased);
  const mutex_locker lock{thin};
  const std::uint32_t hash = on_another_thread([&] { return biased.identity_hash(); });
  const std::uint32_t thin_hash = on_another_thread([&] { return thin.identity_hash(); });
  CHECK(biased.state() == lock_state::biased);
  CHECK(thin.state() == lock_state::thin);
  CHECK(biased.identity_hash() == hash);
  CHECK(thin.identity_hash() == thin_hash);
}

TEST_CASE("threads that race to hash, age, mark, inflate and deflate agree and lose nothing") {
  constexpr int threads = 4;
  std::vector<java_monitor> monitors(2'000);
  std::vector<std::uint32_t> seen[threads];
  std::atomic<std::size_t> marks_won{0};
  on_threads(threads, [&](int index) {
    for (java_monitor& monitor : monitors) {
      monitor.increment_age();
      seen[index].push_back(monitor.identity_hash());
      marks_won += monitor.mark() ? 1 : 0;
      monitor_locker{monitor}.wait_for(0s);
    }
  });
  std::vector<std::uint32_t> hashes;
  int wrong_ages = 0;
  for (const java_monitor& monitor : monitors) {
    hashes.push_back(monitor.identity_hash());
    wrong_ages += monitor.age() == threads ? 0 : 1;
  }
  for (const auto& by_one_thread : seen) {
    CHECK(by_one_thread == hashes);
  }
  CHECK(wrong_ages == 0);
  CHECK(marks_won == monitors.size());
}

TEST_CASE("hashes fill 26 bits, are never zero, and seldom collide even at one address") {
  std::set<std::uint32_t> hashes;
  for (int thread = 0; thread < 10; ++thread) {
    on_another_thread([&] {
      for (int count = 0; count < 1'000; ++count) {
        hashes.insert(java_monitor{}.identity_hash());
      }
    });
  }
  CHECK(hashes.size() > 9'980);
  CHECK(*hashes.begin() != 0);
  CHECK(*hashes.rbegin() / (1U << 25) == 1);
}

TEST_CASE("age stops at 15, and a mark can be cleared") {
  java_monitor monitor;
  for (std::uint32_t count = 0; count < 20; ++count) {
    CHECK(monitor.age() == (count < 15 ? count : 15));
    monitor.increment_age();
  }
  CHECK_FALSE(monitor.is_marked());
  CHECK(monitor.mark());
  CHECK_FALSE(monitor.mark());
  monitor.unmark();
  CHECK_FALSE(monitor.is_marked());
  CHECK(monitor.age() == 15);
}

TEST_CASE("a monitor that is not in use moves by memcpy, with its bias") {
  java_monitor from;
  java_monitor to;
  const std::uint32_t hash = from.identity_hash();
  from.increment_age();
  make_biased(from);
  REQUIRE_FALSE(from.in_use());
  move_bytes(to, from);
  from.forward_to(&to);

  CHECK(from.forwardee() == &to);
  CHECK(to.forwardee() == nullptr);
  CHECK(to.identity_hash() == hash);
  CHECK(to.age() == 1);
  to.lock();
  CHECK(to.state() == lock_state::biased);
  CHECK(to.in_use());
  CHECK_FALSE(is_free_for_others(to));
  to.unlock();
  CHECK(is_free_for_others(to));
}

TEST_CASE("a forwarded monitor keeps any even address, counts as marked, and is not in use") {
  java_monitor monitor;
  for (const std::uintptr_t bits : {std::uintptr_t{2}, std::uintptr_t{4}, UINTPTR_MAX - 1}) {
    const void* address = reinterpret_cast<const void*>(bits);
    monitor.forward_to(address);
    CHECK_FALSE(monitor.mark());
    monitor.unmark();
    monitor.increment_age();
    CHECK(monitor.is_marked());
    CHECK_FALSE(monitor.in_use());
    CHECK(monitor.forwardee() == address);
  }
}

TEST_CASE("forwarding a monitor in use, or to a bad address, is reported and does nothing") {
  failure_log log;
  java_monitor monitor;
  const std::uint32_t hash = monitor.identity_hash();
  const auto is_refused = [&](const void* address) {
    monitor.forward_to(address);
    return log.take_only(failure_cause::bad_forwarding, &monitor) &&
           monitor.forwardee() == nullptr && monitor.identity_hash() == hash;
  };
  alignas(2) const char copy[2]{};
  CHECK(is_refused(nullptr));
  CHECK(is_refused(&copy[1]));
  const std::jthread waiter = start_waiter(monitor, [&] { monitor_locker{monitor}.wait(); });
  CHECK(is_refused(&copy[0]));
  monitor_locker lock{monitor};
  CHECK(is_refused(&copy[0]));
  lock.notify_one();
}

}  // namespace
}  // namespace behaviour
