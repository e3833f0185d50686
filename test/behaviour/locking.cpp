// Layout, the three tiers, recursion and its limits, and misuse of lock and unlock.
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <memory>
#include <mutex>
#include <random>
#include <thread>
#include <type_traits>
#include <vector>

#include "behaviour/common.hpp"

namespace behaviour {
namespace {

static_assert(sizeof(object_monitor) == 4 && sizeof(mutex) == 4);
static_assert(sizeof(basic_object_monitor<queue::hotspot<>, spin::hotspot, bias::eager<int>>) == 4);
static_assert(std::is_trivially_destructible_v<object_monitor>);
static_assert(!std::is_copy_constructible_v<object_monitor>);
static_assert(std::is_same_v<basic_object_monitor<spin::none, queue::lifo>::policies::algorithm,
                             basic_object_monitor<queue::lifo, spin::none>::policies::algorithm>);

TEST_CASE("zero bytes are an unlocked monitor") {
  static constinit object_monitor monitor;
  std::uint32_t bytes = 1;
  std::memcpy(&bytes, static_cast<const void*>(&monitor), sizeof monitor);
  CHECK(bytes == 0);
  CHECK(monitor.state() == lock_state::unlocked);
  CHECK(is_free_for_others(monitor));
}

TEST_CASE("the default monitor goes through every state") {
  object_monitor monitor;
  monitor.lock();
  CHECK(monitor.state() == lock_state::thin);
  std::jthread entrant = start_entrant(monitor, [&] { lock_and_unlock(monitor); });
  CHECK(monitor.state() == lock_state::inflated);
  CHECK(monitor.inflated_by() == inflation_cause::contention);
  monitor.unlock();
  entrant.join();
  CHECK(monitor.state() == lock_state::unlocked);
  CHECK(monitor.inflated_by() == inflation_cause::none);

  make_biased(monitor);
  CHECK_FALSE(monitor.held_by_caller());
  CHECK(is_free_for_others(monitor));
  CHECK(monitor.state() == lock_state::unlocked);
}

TEST_CASE("the standard's lockers and objmon's hold a monitor for a scope") {
  object_monitor first;
  mutex second;
  {
    const std::scoped_lock both{first, second};
    const std::unique_lock again{first, 1s};
    CHECK(again.owns_lock());
    CHECK_FALSE(is_free_for_others(second));
  }
  try {
    const monitor_locker outer{first};
    const mutex_locker inner{second};
    CHECK_FALSE(is_free_for_others(first));
    CHECK_FALSE(is_free_for_others(second));
    throw std::exception{};
  } catch (const std::exception&) {
    CHECK(is_free_for_others(first));
    CHECK(is_free_for_others(second));
  }
}

TEST_CASE("a bias is taken from an owner that is busy elsewhere, or has exited") {
  biased_monitor monitor;
  event biased;
  event finish;
  std::jthread owner{[&] {
    lock_and_unlock(monitor);
    biased.set();
    while (!finish.is_set()) {
    }
  }};
  biased.await();
  CHECK(monitor.state() == lock_state::biased);
  CHECK(is_free_for_others(monitor));
  finish.set();
  owner.join();

  biased_monitor orphan;
  on_another_thread([&] { lock_and_unlock(orphan); });
  CHECK(orphan.state() == lock_state::biased);
  REQUIRE(orphan.try_lock());
  orphan.unlock();
}

TEST_CASE("the owner re-enters a bias that is being revoked, and no hold survives it") {
  biased_monitor monitor;
  monitor.lock();
  REQUIRE(monitor.state() == lock_state::biased);
  bool entered = false;
  std::jthread revoker = start_entrant(monitor, [&] {
    const mutex_locker lock{monitor};
    entered = true;
  });
  monitor.lock();
  CHECK(monitor.try_lock());
  monitor.unlock();
  monitor.unlock();
  CHECK_FALSE(entered);
  monitor.unlock();
  revoker.join();
  CHECK(entered);
  CHECK_FALSE(monitor.in_use());
}

TEST_CASE_TEMPLATE("recursion reaches a million levels", Monitor, thin_monitor, biased_monitor) {
  constexpr int limit = 1'000'000;
  failure_log log;
  Monitor monitor;
  for (int level = 0; level < limit; ++level) {
    monitor.lock();
  }
  CHECK(log.empty());
  CHECK_FALSE(monitor.try_lock());
  CHECK(log.take_only(failure_cause::depth_limit, &monitor));
  CHECK_FALSE(monitor.try_lock_for(1h));
  CHECK(log.take_only(failure_cause::depth_limit, &monitor));
  monitor.lock();
  CHECK(log.take_only(failure_cause::depth_limit, &monitor));
  CHECK(monitor.wait_for(0s) == wait_status::timeout);

  for (int level = 0; level < limit; ++level) {
    monitor.unlock();
  }
  CHECK_FALSE(is_free_for_others(monitor));
  monitor.unlock();
  CHECK(is_free_for_others(monitor));
  CHECK(log.empty());
}

TEST_CASE_TEMPLATE("one thread holds 100,000 monitors, some nested, and releases them in any order",
                   Monitor, object_monitor, biased_monitor) {
  std::vector<Monitor> monitors(100'000);
  std::vector<int> depths(monitors.size());
  std::vector<std::size_t> levels;
  for (std::size_t index = 0; index < monitors.size(); ++index) {
    levels.insert(levels.end(), 1 + index % 3, index);
  }
  std::minstd_rand random{1};
  std::shuffle(levels.begin(), levels.end(), random);
  for (const std::size_t index : levels) {
    monitors[index].lock();
    ++depths[index];
  }
  const auto is_taken = [](Monitor& monitor) { return !monitor.try_lock(); };
  CHECK(on_another_thread([&] { return std::all_of(monitors.begin(), monitors.end(), is_taken); }));

  std::shuffle(levels.begin(), levels.end(), random);
  int wrong = 0;
  for (const std::size_t index : levels) {
    monitors[index].unlock();
    wrong += monitors[index].held_by_caller() == (--depths[index] != 0) ? 0 : 1;
  }
  CHECK(wrong == 0);
  CHECK(
      std::none_of(monitors.begin(), monitors.end(), [](Monitor& each) { return each.in_use(); }));
}

TEST_CASE("unlock by a non-owner is reported and does nothing, in every state") {
  failure_log log;
  biased_monitor monitor;
  const auto is_refused = [&] {
    const lock_state before = monitor.state();
    const bool tried = monitor.try_unlock();
    monitor.unlock();
    return !tried && log.take_only(failure_cause::unlock_by_non_owner, &monitor) &&
           monitor.state() == before;
  };
  CHECK(is_refused());
  CHECK(on_another_thread(is_refused));
  lock_and_unlock(monitor);
  CHECK(is_refused());
  monitor.lock();
  CHECK(on_another_thread(is_refused));
  std::jthread entrant = start_entrant(monitor, [&] { lock_and_unlock(monitor); });
  CHECK(on_another_thread(is_refused));
  CHECK(monitor.try_unlock());
}

TEST_CASE("forbidden re-entry is reported, biased or not, and exclusion survives it") {
  failure_log log;
  mutex lock;
  SUBCASE("thin") {}
  SUBCASE("biased") {
    make_biased(lock);
  }
  lock.lock();
  CHECK_FALSE(lock.try_lock());
  CHECK(log.take_only(failure_cause::forbidden_recursion, &lock));
  lock.lock();
  CHECK(log.take_only(failure_cause::forbidden_recursion, &lock));
  lock.unlock();
  CHECK_FALSE(is_free_for_others(lock));
  lock.unlock();
  CHECK(is_free_for_others(lock));
  CHECK(log.empty());
}

TEST_CASE("the default handler names the cause and the monitor, and aborts") {
  static object_monitor monitor;
  static mutex plain;
  std::array<char, 100> line{};
  std::snprintf(line.data(), line.size(),
                "objmon: unlock by a thread that does not own the monitor, monitor %p\n",
                static_cast<void*>(&monitor));
  check_aborts_with(line.data(), [] { monitor.unlock(); });
  check_aborts_with("objmon: wait by a thread", [] { monitor.wait(); });
  check_aborts_with("objmon: notify by a thread", [] { monitor.notify_all(); });
  check_aborts_with("forbids recursion", [] {
    plain.lock();
    plain.lock();
  });
}

TEST_CASE("set_failure_handler returns the previous handler, and a handler may use monitors") {
  static object_monitor monitor;
  static int calls = 0;
  const failure_handler counting = [](const failure& /*what*/) {
    monitor_locker lock{monitor};
    lock.wait_for(0s);
    ++calls;
  };
  CHECK((set_failure_handler(counting) == &abort_on_failure));
  monitor.unlock();
  CHECK(calls == 1);
  CHECK((set_failure_handler(nullptr) == counting));
  CHECK((set_failure_handler(nullptr) == &abort_on_failure));
}

TEST_CASE_TEMPLATE("locking garbage aborts with a message", Monitor, object_monitor, thin_monitor,
                   basic_object_monitor<inflate::never>,
                   basic_object_monitor<bias::eager<struct garbage_class>>) {
  for (const std::uint32_t garbage : {0xFFF0'0001U, 0xFFF0'0002U, 0xFFFF'FFF2U, 0xFFFF'FFFFU}) {
    CAPTURE(garbage);
    check_aborts_with("uninitialized, freed or forwarded", [garbage] {
      alarm(10);
      const failure_log is_not_asked;
      Monitor monitor;
      std::memcpy(static_cast<void*>(&monitor), &garbage, sizeof monitor);
      monitor.lock();
    });
  }
}

TEST_CASE("the next owner may unmap a monitor while the last unlock is still returning") {
  const auto race = [](auto prototype, bool await_queue) {
    using monitor_type = typename decltype(prototype)::type;
    void* page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    auto& monitor = *new (page) monitor_type;
    event started;
    monitor.lock();
    const std::jthread next{[&] {
      started.set();
      lock_and_unlock(monitor);
      CHECK(munmap(page, 4096) == 0);
    }};
    await_queue ? await_entrants(monitor, 1) : started.await();
    monitor.unlock();
  };
  for (int round = 0; round < 40; ++round) {
    race(std::type_identity<biased_monitor>{}, round % 2 == 0);
    race(std::type_identity<thin_monitor>{}, round % 2 == 0);
  }
}

TEST_CASE("a monitor at a multiple of 4 GiB wakes its entrant" *
          doctest::skip(sizeof(void*) < 8 || thread_sanitizer)) {
  constexpr auto span = static_cast<std::size_t>(std::uint64_t{1} << 32);
  void* region = mmap(nullptr, span + 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(region != MAP_FAILED);
  void* aligned = region;
  std::size_t space = span + 4096;
  REQUIRE(std::align(span, 4096, aligned, space) != nullptr);
  REQUIRE(mprotect(aligned, 4096, PROT_READ | PROT_WRITE) == 0);
  auto& monitor = *new (aligned) biased_monitor;
  monitor.lock();
  std::jthread entrant = start_entrant(monitor, [&] { lock_and_unlock(monitor); });
  monitor.unlock();
  entrant.join();
  CHECK_FALSE(monitor.in_use());
  munmap(region, span + 4096);
}

TEST_CASE("hundreds of threads queue for one monitor, and it deflates after them") {
  constexpr std::uint32_t count = 200;
  object_monitor monitor;
  std::uint32_t served = 0;
  std::vector<std::jthread> entrants(count);
  monitor.lock();
  for (std::jthread& each : entrants) {
    each = std::jthread{[&] {
      const mutex_locker lock{monitor};
      ++served;
    }};
  }
  await_entrants(monitor, count);
  monitor.unlock();
  entrants.clear();
  CHECK(served == count);
  CHECK(monitor.state() == lock_state::unlocked);
}

TEST_CASE("an owner that relocks in a tight loop lets another thread in") {
  object_monitor monitor;
  make_biased(monitor);
  bool entered = false;
  monitor.lock();
  const std::jthread rival = start_entrant(monitor, [&] {
    const mutex_locker lock{monitor};
    entered = true;
  });
  // Each hold outlasts any spin, and each gap is a few instructions.
  int holds = 0;
  for (; !entered && holds < 2'000; ++holds) {
    std::this_thread::sleep_for(2ms);
    monitor.unlock();
    monitor.lock();
  }
  CHECK(entered);
  monitor.unlock();
}

TEST_CASE("locking and waiting leave errno alone") {
  biased_monitor monitor;
  const auto keeps_errno = [](auto work) {
    errno = EDOM;
    work();
    return errno == EDOM;
  };
  monitor.lock();
  CHECK(on_another_thread([&] { return keeps_errno([&] { (void)monitor.try_lock_for(3ms); }); }));
  const std::jthread entrant =
      start_entrant(monitor, [&] { CHECK(keeps_errno([&] { lock_and_unlock(monitor); })); });
  CHECK(keeps_errno([&] { monitor.wait_for(2ms); }));
  CHECK(keeps_errno([&] { monitor.unlock(); }));
}

}  // namespace
}  // namespace behaviour
