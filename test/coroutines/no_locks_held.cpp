// assert_no_locks_held, in each tier.
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include <objmon/coroutine.hpp>
#include <objmon/fiber.hpp>
#include <objmon/objmon.hpp>

#include "support/child.hpp"
#include "support/failures.hpp"
#include "support/states.hpp"
#include "support/threads.hpp"

namespace {

using namespace objmon;
using namespace support;

using thin_monitor = basic_object_monitor<bias::none>;
using biased_monitor = basic_object_monitor<bias::earned<1>>;
using inheriting_monitor = basic_object_monitor<queue::priority_inherit>;

bool finds_nothing() {
  const failure_log failures;
  assert_no_locks_held();
  return failures.empty();
}

bool finds_a_lock(const void* address = nullptr) {
  failure_log failures;
  assert_no_locks_held();
  return failures.take_only(failure_cause::runtime_misuse, address);
}

TEST_CASE("a thread that has never locked holds nothing") {
  CHECK(on_another_thread(finds_nothing));
}

TEST_CASE_TEMPLATE("a hold is found until its last level goes", Monitor, thin_monitor,
                   biased_monitor, inheriting_monitor) {
  Monitor monitor;
  monitor.lock();
  CHECK(finds_a_lock());
  CHECK(on_another_thread([] {
    object_monitor other;
    lock_and_unlock(other);
    return finds_nothing();
  }));
  monitor.lock();
  CHECK(finds_a_lock(&monitor));
  monitor.unlock();
  CHECK(finds_a_lock());
  monitor.unlock();
  CHECK(finds_nothing());
}

TEST_CASE("a bias is no hold, but a hold by bias is, even while it is being revoked") {
  biased_monitor monitor;
  make_biased(monitor);
  CHECK(finds_nothing());
  monitor.lock();
  CHECK(finds_a_lock(&monitor));
  CHECK(!is_free_for_others(monitor));
  CHECK(finds_a_lock(&monitor));
  monitor.unlock();
  CHECK(finds_nothing());
}

TEST_CASE("the report names the caller's line") {
  failure_log failures;
  thin_monitor monitor;
  const mutex_locker hold{monitor};
  const int line = __LINE__ + 1;
  assert_no_locks_held();
  const std::vector<recorded_failure> reported = failures.take();
  REQUIRE(reported.size() == 1);
  CHECK(reported[0].message.ends_with("line " + std::to_string(line) + " of " + __FILE__));
}

TEST_CASE("a ranked foreign lock is found, and an async mutex is not") {
  async_mutex ownerless;
  const auto hold = ownerless.try_lock();
  ranked<std::mutex, 10> foreign;
  foreign.lock();
  CHECK(finds_a_lock(&foreign));
  foreign.unlock();
  CHECK(finds_nothing());
}

TEST_CASE("a fiber answers only for its own holds") {
  thin_monitor monitor;
  context_storage fiber;
  switch_context(&fiber);
  monitor.lock();
  switch_context(nullptr);
  CHECK(finds_nothing());
  switch_context(&fiber);
  CHECK(finds_a_lock());
  monitor.unlock();
}

/// On a thread of its own, which keeps the traces.
template <class Monitor>
void check_zeroed_at_depth(int depth) {
  on_another_thread([depth] {
    Monitor monitor;
    for (int level = 0; level < depth; ++level) {
      monitor.lock();
    }
    std::construct_at(&monitor);
    CHECK(finds_nothing());
    thin_monitor other;
    const mutex_locker hold{other};
    CHECK(finds_a_lock());
  });
}

TEST_CASE("a monitor that is zeroed while held does not count, and hides no other") {
  check_zeroed_at_depth<biased_monitor>(1);
  check_zeroed_at_depth<biased_monitor>(2);
  check_zeroed_at_depth<thin_monitor>(2);
  check_zeroed_at_depth<inheriting_monitor>(1);
}

TEST_CASE("nor does a thin one that is zeroed in the child of a fork") {
  thin_monitor monitor;
  const mutex_locker hold{monitor};
  const child_result child = in_child_process([&] {
    std::construct_at(&monitor);
    expect(finds_nothing());
    expect(on_another_thread([&] {
      const mutex_locker in_child{monitor};
      return finds_a_lock();
    }));
  });
  CHECK_MESSAGE(child.succeeded(), child);
}

}  // namespace
