// move_to, in every state of a monitor.
#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <new>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include <doctest/doctest.h>

#include <objmon/diagnostics/monitor_name.hpp>
#include <objmon/safepoint.hpp>

#include "runtime/actors.hpp"
#include "runtime/moving.hpp"
#include "support/failures.hpp"
#include "support/states.hpp"

namespace moves {
namespace {

using actors::mutator;
using objmon::context_status;
using objmon::failure_cause;
using objmon::handle_locker;
using objmon::java_monitor;
using objmon::stop_the_world;

using java_object = moving::object<java_monitor>;

/// Returns how many levels the caller held.
template <class Monitor>
int unlock_fully(Monitor& monitor) {
  int levels = 0;
  while (monitor.try_unlock()) {
    ++levels;
  }
  return levels;
}

/// Lets a mutator count as stopped until the test is done with it.
void rest(support::event& resting, support::event& done) {
  const objmon::safe_region region;
  resting.set();
  done.await();
}

void poll_until_set(support::event& done) {
  support::poll_until([&] {
    objmon::safepoint_poll();
    return done.is_set();
  });
}

TEST_CASE("an idle monitor moves with its header and its bias") {
  java_object object;
  support::make_biased(*object);
  const std::uint32_t hash = object->identity_hash();
  object->increment_age();
  object->mark();
  CHECK(object.stop_and_move());
  CHECK(object->identity_hash() == hash);
  CHECK(object->age() == 1);
  CHECK(object->is_marked());
  CHECK(object->state() == objmon::lock_state::biased);
  CHECK(support::is_free_for_others(*object));
}

TEST_CASE("a hold moves at any depth, biased or thin, whether its thread polls or rests") {
  for (const bool biased : {false, true}) {
    for (const int depth : {1, 2, 4095, 4096, 4097, 9000}) {
      CAPTURE(biased);
      CAPTURE(depth);
      java_object object;
      std::array<support::event, 2> ready;
      std::array<support::event, 2> moved;
      mutator holder{[&] {
        if (biased) {
          support::make_biased(*object);
        }
        for (int level = 0; level < depth; ++level) {
          object->lock();
        }
        rest(ready[0], moved[0]);
        ready[1].set();
        poll_until_set(moved[1]);
        CHECK(unlock_fully(*object) == depth);
        objmon::assert_no_locks_held();
      }};
      for (std::size_t phase = 0; phase < ready.size(); ++phase) {
        ready[phase].await();
        for (int round = 0; round < 3; ++round) {
          CHECK(object.stop_and_move());
          CHECK(object->in_use());
          CHECK_FALSE(support::is_free_for_others(*object));
        }
        moved[phase].set();
      }
      holder.thread.join();
      CHECK(support::is_free_for_others(*object));
    }
  }
}

TEST_CASE("a holder in a safe region goes on using its other locks") {
  java_object object;
  support::event holding;
  support::event done;
  const mutator holder{[&] {
    std::array<objmon::object_monitor, 256> own;  // Enough to share every slot.
    for (bool is_done = false; !is_done;) {
      const handle_locker outer{object.handle()};
      const handle_locker inner{object.handle()};
      holding.set();
      const objmon::safe_region region;
      for (objmon::object_monitor& each : own) {
        const objmon::mutex_locker once{each};
        const objmon::mutex_locker twice{each};
      }
      is_done = done.is_set();
      std::this_thread::yield();
    }
    objmon::assert_no_locks_held();
  }};
  holding.await();
  for (int round = 0; round < 100; ++round) {
    CHECK(object.stop_and_move());
  }
  done.set();
}

using embedded_monitor = objmon::basic_object_monitor<objmon::inflate::always, objmon::queue::fifo>;

TEST_CASE_TEMPLATE("blocked calls return as calls on the new monitor", Monitor, java_monitor,
                   embedded_monitor) {
  moving::object<Monitor> object;
  objmon::condition changed;
  bool ready = false;
  int served = 0;
  std::deque<mutator> threads;
  const auto start = [&](auto block) {
    threads.emplace_back([&, block] {
      block();
      ++served;
      CHECK(unlock_fully(*object) == 2);
    });
  };
  const auto start_waiter = [&](auto wait) {
    start([&, wait] {
      object->lock();
      object->lock();
      wait();
    });
    support::await_waiters(*object, static_cast<std::uint32_t>(threads.size()));
  };
  const auto is_ready = [&] { return ready; };
  start_waiter([&] { object->wait(is_ready); });
  start_waiter([&] { object->wait_for(objmon::interruptible, std::chrono::hours{1}, is_ready); });
  start_waiter([&] { changed.wait(*object, is_ready); });
  start_waiter([&] { object->await(is_ready); });
  start([&] {
    object->lock_when(is_ready);
    object->lock();
  });
  support::await_waiters(*object, 5);

  // Each loops once, on a monitor that has moved since its call.
  CHECK(object.stop_and_move());
  object->lock();
  object->notify_all();
  changed.notify_all();
  object->unlock();
  support::await_waiters(*object, 5);

  object->lock();
  start([&] {
    object->lock();
    object->lock();
  });
  start([&] {
    CHECK(object->try_lock_for(std::chrono::hours{1}));
    object->lock();
  });
  support::await_entrants(*object, 2);
  for (int round = 0; round < 10; ++round) {
    CHECK(object.stop_and_move());
    for (const mutator& each : threads) {
      CHECK(each.thread.handle.pending_monitor() == &*object);
    }
  }
  CHECK(object->queued().waiters == 5);
  ready = true;
  object->notify_all();
  changed.notify_one();
  CHECK(object.stop_and_move());
  object->unlock();
  threads.clear();
  CHECK(served == 7);
  CHECK_FALSE(object->in_use());
}

TEST_CASE("waiters that sleep in their bucket's group hear a broadcast after a move") {
  java_object object;
  int round = 0;
  constexpr int rounds = 6;
  std::deque<mutator> waiters;
  for (int count = 0; count < 2; ++count) {
    waiters.emplace_back([&] {
      handle_locker hold{object.handle()};
      hold.wait([&] { return round == rounds; });
    });
  }
  for (int next = 1; next <= rounds; ++next) {
    support::await_waiters(*object, 2);
    if (next % 2 == 0) {
      CHECK(object.stop_and_move());
    }
    const handle_locker hold{object.handle()};
    round = next;
    hold.notify_all();
  }
}

TEST_CASE("a monitor may move inside its wait's predicate, and inside an unlocker") {
  java_object object;
  const objmon::mutator_scope scope;
  handle_locker hold{object.handle()};
  int tests = 0;
  CHECK_FALSE(object->wait_for(std::chrono::seconds{0}, [&] {
    ++tests;
    return !object.stop_and_move();
  }));
  CHECK(tests == 2);
  object->lock();
  {
    const objmon::mutex_unlocker released{hold};
    CHECK(object.stop_and_move());
  }
  CHECK(hold.mutex() == &*object);
  object->unlock();
  CHECK(object->held_by_caller());
}

TEST_CASE("a thread that is no mutator may collect inside its wait's predicate") {
  java_object object;
  support::event moved;
  const std::jthread waiter{[&] {
    object->lock();
    object->wait([&] {
      if (moved.is_set()) {
        return true;
      }
      CHECK(object.stop_and_move());
      moved.set();
      return false;
    });
    CHECK(unlock_fully(*object) == 1);
  }};
  moved.await();
  support::await_waiters(*object, 1);
  objmon::monitor_locker{*object}.notify_one();
}

TEST_CASE("a monitor may move while its releaser runs an awaiter's predicate") {
  for (const bool releases_by_waiting : {false, true}) {
    java_object object;
    java_monitor inner;
    bool ready = false;
    const mutator awaiter{[&] {
      const handle_locker hold{object.handle()};
      object->await([&] {
        support::lock_and_unlock(inner);
        return ready;
      });
    }};
    support::await_waiters(*object, 1);
    inner.lock();
    const mutator releaser{[&] {
      handle_locker hold{object.handle()};
      ready = true;
      if (releases_by_waiting) {
        hold.wait_for(std::chrono::microseconds{1});
      }
    }};
    support::await_entrants(inner, 1);
    CHECK(object.stop_and_move());
    inner.unlock();
  }
}

TEST_CASE("a monitor may move while its entrant's failure handler is blocked on another") {
  static constinit java_monitor log_lock;
  moving::object<objmon::basic_object_monitor<objmon::holds::listed>> object;
  actors::actor exited{[&] { object->lock(); }};
  exited.join();
  const objmon::failure_handler previous = objmon::set_failure_handler(
      [](const objmon::failure& /*abandoned*/) { support::lock_and_unlock(log_lock); });
  log_lock.lock();
  mutator entrant{[&] { const handle_locker hold{object.handle()}; }};
  support::await_entrants(log_lock, 1);
  CHECK(object.stop_and_move());
  log_lock.unlock();
  support::poll_until([&] { return entrant.thread.handle.pending_monitor() == &*object; });
  objmon::release_holds(exited.handle);
  entrant.thread.join();
  objmon::set_failure_handler(previous);
}

TEST_CASE("threads that lock, wait and time out lose nothing while their monitor keeps moving") {
  java_object object;
  int count = 0;
  std::atomic<int> running{4};
  constexpr int rounds = 150;
  std::deque<mutator> threads;
  support::event go;
  for (int index = 0; index < 4; ++index) {
    threads.emplace_back([&] {
      poll_until_set(go);
      for (int round = 0; round < rounds; ++round) {
        handle_locker hold{object.handle()};
        const int before = count;
        objmon::safepoint_poll();
        count = before + 1;
        hold.notify_all();
        hold.wait_for(std::chrono::microseconds{round % 3 * 40});
      }
      --running;
    });
  }
  go.set();
  while (running != 0) {
    CHECK(object.stop_and_move());
  }
  threads.clear();
  CHECK(count == 4 * rounds);
}

TEST_CASE("monitors slide over one another, and over themselves") {
  constexpr std::size_t count = 3;
  alignas(java_monitor) std::array<std::byte, (count + 2) * sizeof(java_monitor)> heap{};
  std::array<java_monitor*, count> monitors{};
  std::array<std::uint32_t, count> hashes{};
  for (std::size_t index = 0; index < count; ++index) {
    monitors[index] = new (&heap[(index + 2) * sizeof(java_monitor)]) java_monitor;
    hashes[index] = monitors[index]->identity_hash();
  }
  support::event holding;
  support::event moved;
  const auto depth_of = [](std::size_t index) { return 4100 + static_cast<int>(index); };
  const mutator holder{[&] {
    for (std::size_t index = 0; index < count; ++index) {
      for (int level = 0; level < depth_of(index); ++level) {
        monitors[index]->lock();
      }
    }
    rest(holding, moved);
    for (std::size_t index = 0; index < count; ++index) {
      CHECK(monitors[index]->identity_hash() == hashes[index]);
      CHECK(unlock_fully(*monitors[index]) == depth_of(index));
    }
  }};
  holding.await();
  const auto slide = [](java_monitor*& monitor, std::ptrdiff_t bytes) {
    auto* target = reinterpret_cast<java_monitor*>(reinterpret_cast<std::byte*>(monitor) + bytes);
    if (bytes == -8) {
      target = new (target) java_monitor;
    }
    CHECK(monitor->move_to(*target));
    monitor = target;
  };
  {
    const stop_the_world stop;
    for (const std::ptrdiff_t bytes : {-8, -4, 0}) {
      for (java_monitor*& each : monitors) {
        slide(each, bytes);
      }
    }
    for (std::size_t index = count; index-- != 0;) {
      slide(monitors[index], 4);
    }
  }
  moved.set();
}

TEST_CASE("workers move in parallel the holds of a mutator and of the coordinator") {
  std::vector<java_monitor> from(400);
  std::vector<java_monitor> to(from.size());
  const auto for_each_of = [&](std::size_t parity, std::vector<java_monitor>& space, auto use) {
    for (std::size_t index = parity; index < space.size(); index += 2) {
      use(space[index]);
    }
  };
  const auto lock_twice = [](java_monitor& each) {
    each.lock();
    each.lock();
  };
  const auto unlock_twice = [](java_monitor& each) { CHECK(unlock_fully(each) == 2); };
  support::event holding;
  support::event moved;
  const mutator holder{[&] {
    for_each_of(0, from, lock_twice);
    rest(holding, moved);
    for_each_of(0, to, unlock_twice);
  }};
  holding.await();
  const objmon::mutator_scope scope;
  for_each_of(1, from, lock_twice);
  {
    const stop_the_world stop;
    const auto work = [&] {
      const objmon::gc_worker_scope worker{stop};
      for (std::size_t index = 0; index < from.size(); ++index) {
        if (from[index].mark()) {
          CHECK(from[index].move_to(to[index]));
          from[index].forward_to(&to[index]);
        }
      }
    };
    const std::jthread first{work};
    const std::jthread second{work};
  }
  moved.set();
  for_each_of(1, to, unlock_twice);
  CHECK(from.back().forwardee() == &to.back());
}

template <class Monitor>
void move_by_worker(moving::object<Monitor>& object, const stop_the_world& stop) {
  support::on_another_thread([&] {
    const objmon::gc_worker_scope worker{stop};
    CHECK(object.move());
  });
}

TEST_CASE("the coordinator keeps every level of a hold that a worker moves") {
  constexpr int depth = 5000;
  java_object object;
  for (int level = 0; level < depth; ++level) {
    object->lock();
  }
  const stop_the_world stop;
  move_by_worker(object, stop);
  CHECK(object->depth() == depth);
  move_by_worker(object, stop);
  object->lock();
  move_by_worker(object, stop);
  object->wait_for(std::chrono::microseconds{1});
  move_by_worker(object, stop);
  CHECK(unlock_fully(*object) == depth + 1);
}

TEST_CASE("the coordinator unlocks a monitor that never checks, after a worker has moved it") {
  support::failure_log log;
  moving::object<objmon::basic_object_monitor<objmon::safepoint_check::never>> object;
  const objmon::mutator_scope scope;
  {
    const stop_the_world stop;
    object->lock();
    move_by_worker(object, stop);
    object->unlock();
  }
  const objmon::no_safepoint_scope forbidden;
  objmon::safepoint_poll();
  CHECK(log.take_only(failure_cause::forbidden_safepoint));
}

TEST_CASE("an idle biased monitor stays idle where another has died locked") {
  for (const bool is_named : {false, true}) {
    std::array<java_monitor, 2> places;
    mutator owner{[&] {
      support::make_biased(places[0]);
      support::make_biased(places[1]);
      places[1].lock();
      const stop_the_world stop;
      new (&places[1]) java_monitor;
      std::optional<objmon::monitor_name> name;  // A name keeps it off the short way.
      if (is_named) {
        name.emplace(places[0], "named");
      }
      CHECK(places[0].move_to(places[1]));
      CHECK_FALSE(places[1].in_use());
      CHECK(support::is_free_for_others(places[1]));
    }};
  }
}

TEST_CASE("the checks do not take a hold for stale while its thread has yet to catch up") {
  java_object object;
  support::event holding;
  support::event moved;
  const mutator holder{[&] {
    const handle_locker hold{object.handle()};
    const objmon::detail::lock_word* listed = &objmon::detail::monitor_access::word(*object);
    const objmon::safe_region region;
    holding.set();
    moved.await();
    CHECK_FALSE(objmon::detail::is_stale_hold(objmon::detail::current_context(), listed));
  }};
  holding.await();
  CHECK(object.stop_and_move());
  moved.set();
}

// ThreadSanitizer is the judge: nothing but the library orders the two threads.
TEST_CASE("a running thread ends a name whose monitor has moved") {
  java_object object;
  std::optional<objmon::monitor_name> name{std::in_place, *object, "brief"};
  std::atomic<bool> has_moved{false};
  std::jthread running{[&] {
    support::poll_until([&] { return has_moved.load(std::memory_order_relaxed); });
    name.reset();
  }};
  CHECK(object.stop_and_move());
  has_moved.store(true, std::memory_order_relaxed);
  running.join();
  CHECK(objmon::detail::name_of_monitor(&*object).empty());
}

struct last_seen {
  static void on(const objmon::lock_event::moved& event) { moved = event; }
  static void on(const objmon::lock_event::contended_entered& event) { entered = event.monitor; }
  static void on(const objmon::lock_event::waited& event) { waited = event.monitor; }

  static inline objmon::lock_event::moved moved{};
  static inline const void* entered = nullptr;
  static inline const void* waited = nullptr;
};

TEST_CASE("ranks, names and events follow a monitor") {
  using watched = objmon::basic_object_monitor<objmon::rank<5>, objmon::observe<last_seen>>;
  moving::object<watched> object;
  const objmon::monitor_name older{*object, "older"};
  const objmon::monitor_name newer{*object, "newer"};
  const auto rank_is_listed = [&] {
    objmon::detail::held_ranks* held = objmon::detail::current_context().ranks.held;
    return held != nullptr && held->find(objmon::detail::monitor_access::word(*object)) != nullptr;
  };
  const bool checks_ranks = objmon::detail::this_files_checking != objmon::detail::checking::off;

  object->lock();
  mutator thread{[&] {
    {
      handle_locker hold{object.handle()};
      CHECK(last_seen::entered == &*object);
      CHECK(rank_is_listed() == checks_ranks);
      hold.wait();
      CHECK(last_seen::waited == &*object);
      CHECK(rank_is_listed() == checks_ranks);
    }
    CHECK_FALSE(rank_is_listed());
    objmon::assert_no_locks_held();
  }};
  support::await_entrants(*object, 1);
  const void* before = &*object;
  CHECK(object.stop_and_move());
  CHECK(last_seen::moved.from == before);
  CHECK(last_seen::moved.monitor == &*object);
  CHECK(objmon::detail::name_of_monitor(before).empty());
  object->unlock();

  support::await_waiters(*object, 1);
  CHECK(object.stop_and_move());
  handle_locker{object.handle()}.notify_one();
  thread.thread.join();
  CHECK(object.stop_and_move());
  CHECK(std::string{objmon::detail::name_of_monitor(&*object).c_str()} == "newer");
}

TEST_CASE("a suspended entrant and an exited holder do not keep a monitor from moving") {
  java_object object;
  object->lock();
  mutator entrant{[&] {
    object->lock();
    // ThreadSanitizer would blame whichever monitor next had this address.
    objmon::detail::sanitized_holds::releasing(objmon::detail::monitor_access::word(*object));
  }};
  support::await_entrants(*object, 1);
  objmon::suspend(entrant.thread.handle);
  object->unlock();
  entrant.thread.await(context_status::stopped);
  CHECK(object.stop_and_move());
  objmon::resume(entrant.thread.handle);
  entrant.thread.join();
  CHECK(object.stop_and_move());
  CHECK_FALSE(object->try_lock());
}

TEST_CASE("a monitor that a running thread uses stays where it is") {
  support::failure_log log;
  java_object object;
  {
    const support::held_elsewhere holder{*object};
    CHECK_FALSE(object.stop_and_move());
  }
  {
    const std::jthread waiter = support::start_waiter(*object, [&] {
      objmon::monitor_locker hold{*object};
      hold.wait();
    });
    CHECK_FALSE(object.stop_and_move());
    objmon::monitor_locker{*object}.notify_one();
  }
  CHECK(object.stop_and_move());
  CHECK(log.empty());
}

/// Keeps a thread that has found the lock taken where it is, until the test lets it go.
struct held_up_spin {
  using family = objmon::family::spin;

  static objmon::spin_step next(objmon::spin_state& state) noexcept {
    if (state.phase == objmon::spin_phase::entering) {
      spinning.set();
      may_go_on.await();
    }
    return objmon::spin_step::stop();
  }
  static void learn(objmon::spin_state& /*state*/, objmon::spin_outcome /*outcome*/) noexcept {}

  static inline support::event spinning;
  static inline support::event may_go_on;
};

TEST_CASE("a monitor stays where it is while a running waiter spins to lock it again") {
  moving::object<objmon::basic_object_monitor<held_up_spin>> object;
  const actors::actor waiter{[&] {
    objmon::monitor_locker hold{*object};
    hold.wait(objmon::interruptible);
  }};
  support::await_waiters(*object, 1);
  support::poll_until([&] { return object->try_lock(); });
  waiter.handle.interrupt();
  held_up_spin::spinning.await();
  object->unlock();
  CHECK(object->in_use());
  CHECK_FALSE(object.stop_and_move());
  held_up_spin::may_go_on.set();
}

TEST_CASE("a misused move_to is reported, and changes nothing") {
  support::failure_log log;
  java_monitor source;
  java_monitor target;
  const std::uint32_t hash = target.identity_hash();
  const auto is_refused = [&](const void* blamed) {
    return !source.move_to(target) && log.take_only(failure_cause::runtime_misuse, blamed) &&
           target.identity_hash() == hash;
  };
  source.lock();
  CHECK(is_refused(&source));
  {
    const stop_the_world stop;
    CHECK(support::on_another_thread([&] { return is_refused(&source); }));
    const objmon::mutex_locker hold{target};
    CHECK(is_refused(&target));
  }
  CHECK(unlock_fully(source) == 1);

  const mutator waiter{[&] { objmon::monitor_locker{target}.wait(); }};
  support::await_waiters(target, 1);
  {
    const stop_the_world stop;
    CHECK(is_refused(&target));
    source.forward_to(&target);
    CHECK(is_refused(&source));
  }
  objmon::monitor_locker{target}.notify_one();
}

}  // namespace
}  // namespace moves
