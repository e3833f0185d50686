// The order that OBJMON_CHECK_ORDER learns. migration.py checks the source lines and the files.
#include <array>
#include <atomic>
#include <cstring>
#include <deque>
#include <memory>
#include <mutex>
#include <random>
#include <shared_mutex>
#include <string>
#include <vector>

#include <objmon/diagnostics/monitor_name.hpp>
#include <objmon/fiber.hpp>
#include <objmon/order/bare.hpp>

#include "fixtures.hpp"
#include "support/child.hpp"
#include "support/states.hpp"
#include "unlearning.hpp"

namespace {

using namespace objmon;
using support::lock_and_unlock;

template <class First, class Next>
void nest(First& first, Next& next) {
  const std::lock_guard first_hold{first};
  const std::lock_guard next_hold{next};
}

/// A test must take every failure that it causes.
struct three_monitors {
  three_monitors() = default;
  three_monitors(const three_monitors&) = delete;
  three_monitors& operator=(const three_monitors&) = delete;
  ~three_monitors() { CHECK(failures.empty()); }

  [[nodiscard]] bool inverted_by(const void* lock) {
    return failures.take_only(failure_cause::order_inversion, lock);
  }

  support::failure_log failures;
  object_monitor a;
  object_monitor b;
  object_monitor c;
};

/// Names stay in the graph, so each test has its own.
struct named {
  explicit named(const std::string& text) : name{monitor, text} {}

  object_monitor monitor;
  monitor_name name;
};

TEST_CASE_FIXTURE(three_monitors, "the acquisition that closes a cycle is reported, once") {
  support::on_another_thread([this] { nest(a, b); });
  nest(b, c);
  nest(a, c);
  CHECK(failures.empty());
  nest(c, a);
  CHECK(inverted_by(&a));
  nest(c, a);
  nest(a, b);
  CHECK(failures.empty());
  nest(c, b);
  CHECK(inverted_by(&b));
}

TEST_CASE_FIXTURE(three_monitors, "a report has every edge of a long cycle, in order") {
  std::deque<named> ring;
  for (int index = 0; index < 100; ++index) {
    ring.emplace_back("ring " + std::to_string(index));
  }
  for (std::size_t index = 0; index < ring.size(); ++index) {
    nest(ring[index].monitor, ring[(index + 1) % ring.size()].monitor);
  }
  const auto reports = failures.take();
  REQUIRE(reports.size() == 1);
  const std::string& text = reports[0].message;
  std::size_t place = text.find(R"(now, "ring 99" and then "ring 0")");
  for (int index = 0; index < 99 && place != std::string::npos; ++index) {
    const std::string outer = "earlier, \"ring " + std::to_string(index);
    place = text.find(outer + "\" and then \"ring " + std::to_string(index + 1) + '"', place);
  }
  CHECK_MESSAGE(place != std::string::npos, text);
  CHECK(text.find("learned.cpp:") != std::string::npos);
}

TEST_CASE("the default handler aborts before the deadlock") {
  const auto child = support::in_child_process([] {
    object_monitor outer;
    object_monitor inner;
    nest(outer, inner);
    const support::held_elsewhere other{outer};
    nest(inner, outer);
  });
  CHECK_MESSAGE(child.aborted_with("an order that can deadlock"), child);
}

TEST_CASE_FIXTURE(three_monitors, "re-entry is no edge, and a hold lasts until its last level") {
  a.lock();
  b.lock();
  lock_and_unlock(a);
  b.unlock();
  lock_and_unlock(c);
  a.unlock();
  CHECK(failures.empty());
  nest(c, a);
  CHECK(inverted_by(&a));
}

TEST_CASE_FIXTURE(three_monitors, "locks may be released in any order") {
  a.lock();
  b.lock();
  a.unlock();
  lock_and_unlock(c);
  b.unlock();
  std::construct_at(&b);
  nest(c, a);
}

TEST_CASE_FIXTURE(three_monitors, "a try makes no edge, but its lock is held") {
  nest(a, b);
  {
    const std::scoped_lock both{b, a};
    lock_and_unlock(c);
  }
  CHECK(failures.empty());
  std::construct_at(&b);
  nest(c, a);
  CHECK(inverted_by(&a));
}

TEST_CASE_FIXTURE(three_monitors, "whatever may block is checked") {
  nest(a, b);
  SUBCASE("a timed lock") {
    const mutex_locker hold{b};
    CHECK(std::unique_lock{a, no_time});
  }
  SUBCASE("check_order") {
    const mutex_locker hold{b};
    a.check_order();
    CHECK_FALSE(a.held_by_caller());
  }
  SUBCASE("a multi_locker") {
    const mutex_locker hold{b};
    const multi_locker both{c, a};
  }
  SUBCASE("a wait under a later lock") {
    const mutex_locker outer{a};
    monitor_locker inner{b};
    inner.wait_for(no_time);
    CHECK(failures.empty());
    a.wait_for(no_time);
  }
  SUBCASE("the end of an unlocker") {
    const mutex_locker outer{a};
    const mutex_locker inner{b};
    const mutex_unlocker release{outer};
  }
  CHECK(inverted_by(&a));
}

TEST_CASE_FIXTURE(three_monitors, "readers hold, block and read again") {
  shared_mutex table;
  {
    const std::shared_lock reading{table};
    const mutex_locker hold{a};
    const std::shared_lock again{table};
  }
  lock_and_unlock(b);
  nest(b, table);
  CHECK(failures.empty());
  SUBCASE("a reader waits behind a queued writer") {
    const mutex_locker hold{a};
    const std::shared_lock reading{table};
  }
  SUBCASE("an upgrade waits for readers") {
    upgrade_locker upgrader{table};
    const mutex_locker hold{a};
    upgrader.upgrade();
  }
  CHECK(inverted_by(&table));
}

TEST_CASE_FIXTURE(three_monitors, "foreign locks take part") {
  ranked<std::recursive_mutex, 1> foreign;
  {
    const std::lock_guard outer{foreign};
    const std::lock_guard again{foreign};
  }
  lock_and_unlock(a);
  nest(a, foreign);
  nest(foreign, b);
  CHECK(failures.empty());
  nest(b, a);
  CHECK(inverted_by(&a));
  std::destroy_at(&foreign);
  std::construct_at(&foreign);
  nest(foreign, a);
}

TEST_CASE_FIXTURE(three_monitors, "a monitor in reused memory starts afresh") {
  nest(a, b);
  SUBCASE("constructed") {
    std::construct_at(&b);
  }
  SUBCASE("zeroed") {
    std::memset(static_cast<void*>(&b), 0, sizeof b);
    forget_order(b);
  }
  SUBCASE("constructed while it is held") {
    b.lock();
    std::construct_at(&b);
    lock_and_unlock(c);
    nest(c, b);
  }
  nest(b, a);
  CHECK(failures.empty());
  nest(a, b);
  CHECK(inverted_by(&b));
}

TEST_CASE_FIXTURE(three_monitors,
                  "no compiler takes a local monitor's constructor for a constant") {
  struct aggregate {
    int number = 1;
    std::array<object_monitor, 2> monitors{};
  };
  for (int round = 0; round < 4; ++round) {
    aggregate local{};
    const auto owned = std::make_unique<aggregate>();
    for (aggregate* each : {&local, owned.get()}) {
      nest(each->monitors[round % 2 == 0 ? 0 : 1], each->monitors[round % 2 == 0 ? 1 : 0]);
    }
  }
}

TEST_CASE_FIXTURE(three_monitors, "monitors of one name are one node, by the whole name") {
  const std::string start(60, 'x');
  {
    named first{start + "one"};
    nest(first.monitor, a);
  }
  named other{start + "two"};
  nest(a, other.monitor);
  CHECK(failures.empty());
  named heir{start + "one"};
  nest(a, heir.monitor);
  CHECK(inverted_by(&heir.monitor));
}

TEST_CASE_FIXTURE(three_monitors, "monitors of one name may nest in one direction of address") {
  const std::array names{monitor_name{a, "peer"}, monitor_name{b, "peer"}, monitor_name{c, "peer"}};
  nest(a, b);
  nest(b, c);
  {
    const multi_locker both{c, a};
  }
  CHECK(failures.empty());
  nest(c, a);
  CHECK(inverted_by(&a));
}

TEST_CASE_FIXTURE(three_monitors, "a group's order of address says nothing of names") {
  {
    const std::array names{monitor_name{a, "even"}, monitor_name{b, "odd"},
                           monitor_name{c, "even"}};
    (void)multi_locker{a, b};
    (void)multi_locker{b, c};
  }
  (void)multi_locker{b, a};
  CHECK(failures.empty());
  nest(b, a);
  CHECK(inverted_by(&a));
}

TEST_CASE_FIXTURE(three_monitors, "worlds do not order each other's names, but do their monitors") {
  named outer{"world"};
  named inner{"body"};
  named other_outer{"world"};
  nest(outer.monitor, inner.monitor);
  {
    const mutex_locker hold{inner.monitor};
    const order_scope scope{&other_outer};
    lock_and_unlock(other_outer.monitor);
  }
  CHECK(failures.empty());
  nest(a, b);
  const mutex_locker hold{b};
  const order_scope scope{&other_outer};
  lock_and_unlock(a);
  CHECK(inverted_by(&a));
}

TEST_CASE_FIXTURE(three_monitors, "a module without the check causes no false report") {
  nest(a, b);
  SUBCASE("it unlocks, thin or biased") {
    for (int round = 0; round < 2; ++round) {
      b.lock();
      unlearning::unlock(b);
      lock_and_unlock(a);
      support::make_biased(b);
    }
  }
  SUBCASE("it unlocks a monitor that is then unmapped") {
    void* page = platform::allocate(4096);
    object_monitor& gone = *std::construct_at(static_cast<object_monitor*>(page));
    gone.lock();
    unlearning::unlock(gone);
    platform::deallocate(page, 4096);
    lock_and_unlock(a);
  }
  SUBCASE("it locks first") {
    unlearning::lock(a);
    nest(b, a);
    a.unlock();
  }
  SUBCASE("it gives up a share of a foreign lock") {
    unlearning::foreign table;
    nest(a, table);
    table.lock_shared();
    unlearning::unlock_shared(table);
    lock_and_unlock(a);
  }
}

TEST_CASE_FIXTURE(three_monitors, "a name from a module without the check counts") {
  named twin{"from the module"};
  nest(twin.monitor, a);
  nest(a, b);
  const auto name = unlearning::name(b, "from the module");
  nest(a, b);
  CHECK(inverted_by(&b));
}

TEST_CASE("a module without the checks can open a world for code that has them") {
  support::on_another_thread([] {
    static three_ranks* locks = nullptr;
    three_ranks own;
    locks = &own;
    unlearning::in_world(&own, [] { locks->low.lock(); });
    lock_and_unlock(own.high);
    CHECK(own.failures.empty());
    unlearning::in_world(&own, [] { lock_and_unlock(locks->middle); });
    CHECK(own.violated_by(&own.middle));
    own.low.unlock();
    locks = nullptr;
  });
}

TEST_CASE_FIXTURE(three_monitors, "each fiber has its own holds") {
  context_storage fiber;
  nest(a, b);
  b.lock();
  switch_context(&fiber);
  lock_and_unlock(a);
  c.lock();
  switch_context(nullptr);
  b.unlock();
  switch_context(&fiber);
  lock_and_unlock(a);
  c.unlock();
  switch_context(nullptr);
  CHECK(failures.empty());
  nest(b, c);
  CHECK(inverted_by(&c));
}

TEST_CASE_FIXTURE(three_monitors, "a handler's own locks are not reported to it") {
  static object_monitor log_lock;
  static int reports = 0;
  const failure_handler previous = set_failure_handler([](const failure& /*what*/) {
    const mutex_locker hold{log_lock};
    ++reports;
  });
  nest(log_lock, b);
  nest(a, b);
  nest(b, a);
  set_failure_handler(previous);
  CHECK(reports == 1);
}

TEST_CASE_FIXTURE(three_monitors, "threads that race to close a cycle get one report") {
  std::array<object_monitor, 20> left;
  std::array<object_monitor, 20> right;
  support::on_threads(2, [&](int index) {
    for (std::size_t pair = 0; pair < left.size(); ++pair) {
      object_monitor short_lived;
      const mutex_locker hold{index == 0 ? left[pair] : right[pair]};
      (index == 0 ? right[pair] : left[pair]).check_order();
      lock_and_unlock(short_lived);
    }
  });
  CHECK(failures.take().size() == left.size());
}

TEST_CASE("a child has its parent's order, unless the fork caught a thread changing it") {
  object_monitor outer;
  object_monitor inner;
  nest(outer, inner);
  const auto invert = [&] {
    const support::failure_log failures;
    nest(inner, outer);
    nest(outer, inner);
    std::printf("%s, forgot %d\n", failures.empty() ? "silent" : "reported",
                static_cast<int>(learned_order().forgotten != 0));
  };
  const auto whole = support::in_child_process(invert);
  CHECK_MESSAGE(whole.printed("reported, forgot 0"), whole);

  support::event is_inside;
  support::event may_leave;
  const std::jthread changer{[&] {
    detail::order_graph::with_lock([&](detail::order_graph& /*graph*/) {
      is_inside.set();
      may_leave.await();
    });
  }};
  is_inside.await();
  const auto torn = support::in_child_process(invert);
  may_leave.set();
  CHECK_MESSAGE(torn.printed("reported, forgot 1"), torn);
}

TEST_CASE("when it is full it says so, keeps the locks that matter, and goes on") {
  const auto child = support::in_child_process([] {
    support::failure_log failures;
    named outer{"lasting outer"};
    named inner{"lasting inner"};
    nest(outer.monitor, inner.monitor);
    support::expect(learned_order().forgotten == 0);
    // Bare addresses, since they need no unwinding.
    const std::vector<int> many(40'000);
    detail::bare_order::acquired(many.data(), nullptr);
    for (const int& each : many) {
      detail::bare_order::before_lock(&each, &each);
    }
    detail::bare_order::released(many.data());
    support::expect(learned_order().forgotten != 0 && learned_order().locks <= 32'768);
    support::expect(failures.empty());
    nest(inner.monitor, outer.monitor);
    const auto reports = failures.take();
    support::expect(reports.size() == 1 && reports[0].message.find("unknown") == std::string::npos);
  });
  CHECK_MESSAGE(child.succeeded(), child);
  CHECK_MESSAGE(child.printed("has had to forget"), child);
}

TEST_CASE("hundreds of holds make few edges, and the oldest are forgotten") {
  const auto child = support::in_child_process([] {
    support::failure_log failures;
    std::vector<object_monitor> many(300);
    const std::uint32_t edges = learned_order().edges;
    for (object_monitor& each : many) {
      each.lock();
    }
    for (object_monitor& each : many) {
      each.unlock();
    }
    support::expect(learned_order().edges - edges < 20 * many.size());
    nest(many.back(), many.front());
    support::expect(failures.take_only(failure_cause::order_inversion));
  });
  CHECK_MESSAGE(child.succeeded(), child);
  CHECK_MESSAGE(child.printed("has had to forget"), child);
}

/// The learned order as a matrix.
class order_model {
 public:
  static constexpr std::size_t size = 12;

  /// True if the edge is new and closes a cycle.
  bool add(std::size_t outer, std::size_t inner) {
    if (edges_[outer][inner] != edge::none) {
      return false;
    }
    edges_[outer][inner] = reachable_from(inner)[outer] ? edge::inverted : edge::ordered;
    return edges_[outer][inner] == edge::inverted;
  }

  void forget(std::size_t lock) {
    for (std::size_t other = 0; other < size; ++other) {
      edges_[lock][other] = edges_[other][lock] = edge::none;
    }
  }

 private:
  enum class edge : std::uint8_t { none, ordered, inverted };

  [[nodiscard]] std::array<bool, size> reachable_from(std::size_t start) const {
    std::array<bool, size> reached{};
    reached[start] = true;
    for (std::vector<std::size_t> open{start}; !open.empty();) {
      const std::size_t from = open.back();
      open.pop_back();
      for (std::size_t to = 0; to < size; ++to) {
        if (edges_[from][to] == edge::ordered && !std::exchange(reached[to], true)) {
          open.push_back(to);
        }
      }
    }
    return reached;
  }

  std::array<std::array<edge, size>, size> edges_{};
};

TEST_CASE("reports agree with a plain matrix under random use, for bare addresses") {
  using detail::bare_order;
  static std::size_t reports = 0;
  const detail::learning_options counting{.handler = [](const failure&) { ++reports; }};
  static const std::array<int, order_model::size> locks{};
  order_model model;
  std::vector<std::size_t> held;  // Each lock once, oldest first.
  std::mt19937 random{7};
  std::size_t expected = 0;
  for (int step = 0; step < 2000 && reports == expected; ++step) {
    const std::size_t lock = random() % locks.size();
    if (std::erase(held, lock) != 0 || held.size() == 3) {
      const std::size_t released = held.size() == 3 ? held.back() : lock;
      std::erase(held, released);
      bare_order::released(&locks[released]);
    } else if (random() % 2 == 0) {
      bare_order::forget(&locks[lock]);
      model.forget(lock);
    } else {
      if (random() % 4 != 0) {
        bare_order::before_lock(&locks[lock], nullptr, counting);
        for (const std::size_t outer : held) {
          expected += model.add(outer, lock) ? 1U : 0U;
        }
      }
      bare_order::acquired(&locks[lock], nullptr);
      held.push_back(lock);
    }
  }
  for (const std::size_t each : held) {
    bare_order::released(&locks[each]);
  }
  CHECK(reports == expected);
  CHECK(expected > 50);
}

TEST_CASE_FIXTURE(three_monitors, "a bare lock counts levels, and another thread may release it") {
  using detail::bare_order;
  static const int lock = 0;
  const auto wanted_under = [](object_monitor& outer) {
    const mutex_locker hold{outer};
    bare_order::before_lock(&lock, nullptr);
  };
  bare_order::acquired(&lock, nullptr);
  bare_order::acquired(&lock, nullptr);
  bare_order::released(&lock);
  lock_and_unlock(a);
  support::on_another_thread([] { bare_order::released(&lock); });
  lock_and_unlock(b);
  wanted_under(b);
  CHECK(failures.empty());
  wanted_under(a);
  CHECK(inverted_by(&lock));
}

}  // namespace
