// Monitors on Boost.Fiber's work-stealing scheduler. Built optimized and with LTO, so that the
// compiler has every chance to keep a thread's TLS address across a switch.
#include <doctest/doctest.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <boost/fiber/algo/round_robin.hpp>
#include <boost/fiber/algo/shared_work.hpp>
#include <boost/fiber/algo/work_stealing.hpp>
#include <boost/fiber/fiber.hpp>
#include <boost/fiber/future.hpp>
#include <chrono>
#include <cstddef>
#include <cstdlib>
#include <functional>
#include <memory>
#include <new>
#include <objmon/boost_fiber.hpp>
#include <objmon/objmon.hpp>
#include <objmon/safepoint.hpp>
#include <shared_mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "shared/common.hpp"
#include "support/child.hpp"
#include "support/states.hpp"
#include "support/threads.hpp"

namespace {

namespace fibers = boost::fibers;
using objmon::object_monitor;
using namespace std::chrono_literals;
using support::expect;

/// Guards `operator new` and `operator delete`, in a child process that asks for it.
constinit objmon::mutex heap_lock;
constinit bool heap_is_guarded = false;
constinit thread_local int allocations = 0;

void use_heap() {
  if (heap_is_guarded) {
    support::lock_and_unlock(heap_lock);
  }
}

template <class Algorithm, class... Arguments>
void schedule_with(Arguments... arguments) {
  fibers::use_scheduling_algorithm<objmon::with_fiber_contexts<Algorithm>>(arguments...);
}

/// Runs `work` as the main fiber of a thread that no other can help out.
template <class Work>
void on_one_thread(Work work) {
  support::on_another_thread([&] {
    schedule_with<fibers::algo::round_robin>();
    work();
  });
}

/// Boost's idle threads either spin, so that on a crowded machine each hand-over costs a time
/// slice, or sleep and steal nothing. These nap.
struct patient_stealing : fibers::algo::work_stealing {
  using work_stealing::work_stealing;

  void suspend_until(const std::chrono::steady_clock::time_point&) noexcept override {
    std::this_thread::sleep_for(20us);
  }
};

/// Runs `work` as a fiber among three threads that steal. Boost allows that once in a process.
template <class Work>
void with_work_stealing(Work work) {
  constexpr int threads = 3;
  fibers::promise<void> finish;
  const fibers::shared_future<void> finished = finish.get_future().share();
  support::on_threads(threads, [&](int index) {
    schedule_with<patient_stealing>(unsigned{threads});
    if (index == 0) {
      fibers::fiber{work}.join();
      finish.set_value();
    }
    finished.wait();
  });
}

/// A child takes over the thread and blocks it, so the caller goes on only once it is stolen.
/// That fails only when the child is stolen first.
[[gnu::always_inline]] inline void move_to_another_thread() {
  for (const pid_t before = gettid(); gettid() == before;) {
    const auto resumed = std::make_shared<support::event>();
    fibers::fiber{[resumed] { resumed->await(); }}.detach();
    boost::this_fiber::yield();
    resumed->set();
  }
}

template <class Done>
void yield_until(Done done) {
  support::poll_until([&] {
    boost::this_fiber::yield();
    return done();
  });
}

void hold_follows_the_fiber(object_monitor& monitor) {
  const objmon::context_handle self = objmon::this_context();
  for (int round = 0; round < 5; ++round) {
    monitor.lock();
    move_to_another_thread();
    monitor.lock();
    move_to_another_thread();
    monitor.unlock();
    CHECK(monitor.held_by_caller());
    monitor.unlock();
    CHECK_FALSE(monitor.held_by_caller());
  }
  CHECK(objmon::this_context() == self);
}

void shared_hold_follows_the_fiber(shared_tests::path way) {
  objmon::shared_mutex monitor;
  shared_tests::warm_up(monitor, way);
  monitor.lock_shared();
  move_to_another_thread();
  CHECK(monitor.is_read_by_caller());
  CHECK_FALSE(support::is_free_for_others(monitor));
  const std::jthread writer =
      support::start_entrant(monitor, [&] { support::lock_and_unlock(monitor); });
  monitor.lock_shared();
  move_to_another_thread();
  monitor.unlock_shared();
  CHECK(monitor.queued().entrants == 1);
  move_to_another_thread();
  monitor.unlock_shared();
  CHECK_FALSE(monitor.is_read_by_caller());
}

/// Fibers take turns through the wait set, and switch while they hold the monitor.
template <class Monitor>
void fibers_take_turns() {
  constexpr int players = 6;
  constexpr int rounds = 20;
  Monitor monitor;
  int turn = 0;
  std::atomic<int> inside{0};
  std::atomic<int> overlaps{0};
  const auto play = [&](int player) {
    for (int round = 0; round < rounds; ++round) {
      objmon::monitor_locker lock{monitor};
      const auto is_own_turn = [&] { return turn % players == player; };
      // Short timeouts make the scheduler's timer race the notifications.
      while (player % 2 == 0 && !lock.wait_for(50us, is_own_turn)) {
      }
      lock.wait(is_own_turn);
      overlaps += inside++;
      boost::this_fiber::yield();
      ++turn;
      --inside;
      lock.notify_all();
    }
  };
  std::vector<fibers::fiber> all;
  all.reserve(players);
  for (int player = 0; player < players; ++player) {
    all.emplace_back(play, player);
  }
  for (fibers::fiber& each : all) {
    each.join();
  }
  CHECK(overlaps == 0);
  CHECK(turn == players * rounds);
}

template <class Work>
void check_in_child(Work work) {
  const support::child_result child = support::in_child_process(work);
  CHECK_MESSAGE(child.succeeded(), child);
}

/// Runs `waker(wake)` on a new thread, where `wake()` notifies a fiber that has parked.
template <class Waker>
void wake_a_fiber_from(Waker waker) {
  on_one_thread([&] {
    objmon::basic_object_monitor<objmon::spin::none> monitor;
    fibers::fiber waiter{[&] { objmon::monitor_locker{monitor}.wait(); }};
    yield_until([&] { return monitor.queued().waiters == 1; });
    const std::function<void()> wake = [&] { objmon::monitor_locker{monitor}.notify_one(); };
    support::on_another_thread([&] { waker(wake); });
    waiter.join();
  });
}

struct at_thread_exit {
  ~at_thread_exit() { (*action)(); }

  const std::function<void()>* action;
};

/// Holds the heap's lock on another thread, from now until somebody has queued for it.
[[nodiscard]] std::jthread hold_heap_until_contended() {
  std::jthread holder{[] {
    const objmon::mutex_locker lock{heap_lock};
    support::poll_until([] { return heap_lock.queued().entrants != 0; });
  }};
  support::poll_until([] { return heap_lock.state() == objmon::lock_state::thin; });
  return holder;
}

/// Stands for an algorithm whose queue allocates. It does so once, in a contended heap.
struct allocating_algorithm : fibers::algo::round_robin {
  void awakened(fibers::context* fiber) noexcept override {
    allocate_if(allocates_in_awakened);
    round_robin::awakened(fiber);
  }

  fibers::context* pick_next() noexcept override {
    allocate_if(allocates_in_pick_next);
    return round_robin::pick_next();
  }

  static void allocate_if(bool& is_due) {
    if (std::exchange(is_due, false)) {
      ++depth;
      use_heap();
      --depth;
    }
    expect(depth == 0);
  }

  static inline bool allocates_in_awakened = false;
  static inline bool allocates_in_pick_next = false;
  static inline int depth = 0;
};

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t bytes) {
  ++allocations;
  use_heap();
  void* memory = std::malloc(bytes);
  expect(memory != nullptr);
  return memory;
}

[[gnu::noinline]] void operator delete(void* memory) noexcept {
  use_heap();
  std::free(memory);
}

void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
  operator delete(memory);
}

TEST_CASE("ownership follows a fiber from thread to thread") {
  with_work_stealing([] {
    object_monitor thin;
    hold_follows_the_fiber(thin);
    for (const shared_tests::path way : shared_tests::every_path) {
      shared_hold_follows_the_fiber(way);
    }

    object_monitor biased;
    support::make_biased(biased);
    hold_follows_the_fiber(biased);
    CHECK(biased.state() == objmon::lock_state::biased);
    CHECK(support::is_free_for_others(biased));

    fibers_take_turns<object_monitor>();
    fibers_take_turns<objmon::basic_object_monitor<objmon::queue::fifo, objmon::spin::none>>();
  });
}

TEST_CASE("fibers of one thread exclude each other, and a blocked one yields the thread") {
  on_one_thread([] {
    object_monitor monitor;
    bool entered = false;
    monitor.lock();
    fibers::fiber{[&] { CHECK_FALSE(monitor.try_lock_for(2ms)); }}.join();
    fibers::fiber sibling{fibers::launch::dispatch, [&] {
                            CHECK_FALSE(monitor.try_lock());
                            objmon::monitor_locker lock{monitor};
                            entered = true;
                            lock.notify_one();
                          }};
    yield_until([&] { return monitor.queued().entrants == 1; });
    CHECK_FALSE(entered);
    monitor.wait([&] { return entered; });
    monitor.unlock();
    sibling.join();
  });
}

TEST_CASE("a spinning fiber lets the owner run") {
  on_one_thread([] {
    objmon::basic_object_monitor<objmon::spin::backoff<100'000, 100'000>> monitor;
    monitor.lock();
    fibers::fiber spinner{fibers::launch::dispatch, [&] { support::lock_and_unlock(monitor); }};
    // Had it paused on the thread, it would have come back only after queueing.
    CHECK(monitor.queued().entrants == 0);
    monitor.unlock();
    spinner.join();
  });
}

TEST_CASE("fibers of one thread take turns, however long they keep the thread between holds") {
  on_one_thread([] {
    object_monitor monitor;
    int holds[2]{};
    const auto take_turns = [&](int& own) {
      while (holds[0] + holds[1] < 100) {
        monitor.lock();
        ++own;
        boost::this_fiber::yield();
        monitor.unlock();
        std::this_thread::sleep_for(2ms);  // Longer than any lease.
      }
    };
    fibers::fiber sibling{[&] { take_turns(holds[1]); }};
    take_turns(holds[0]);
    sibling.join();
    CHECK(std::min(holds[0], holds[1]) >= 10);
  });
}

TEST_CASE("a fiber with a slow sibling gets a lock that a thread keeps taking back") {
  on_one_thread([] {
    constexpr int most_holds = 10'000;
    object_monitor monitor;
    std::atomic<int> holds{0};
    std::atomic<bool> is_served{false};
    const std::jthread rival{[&] {
      while (!is_served && holds < most_holds) {
        const objmon::monitor_locker lock{monitor};
        ++holds;
        std::this_thread::sleep_for(200us);
      }
    }};
    fibers::fiber sibling{[&] {
      while (!is_served) {
        std::this_thread::sleep_for(4ms);
        boost::this_fiber::yield();
      }
    }};
    for (int round = 0; round < 3; ++round) {
      yield_until([&, before = holds.load()] { return holds > before || holds == most_holds; });
      support::lock_and_unlock(monitor);
    }
    CHECK(holds < most_holds);
    is_served = true;
    sibling.join();
  });
}

TEST_CASE("a plain thread notifies and interrupts a fiber") {
  on_one_thread([] {
    object_monitor monitor;
    objmon::context_handle handle;
    fibers::fiber waiter{[&] {
      handle = objmon::this_context();
      const objmon::monitor_locker lock{monitor};
      CHECK(monitor.wait(objmon::interruptible) == objmon::wait_status::notified);
      CHECK(monitor.wait(objmon::interruptible) == objmon::wait_status::interrupted);
    }};
    yield_until([&] { return monitor.queued().waiters == 1; });
    support::on_another_thread([&] { objmon::monitor_locker{monitor}.notify_one(); });
    yield_until([&] { return monitor.queued().waiters == 1; });
    support::on_another_thread([&] { handle.interrupt(); });
    waiter.join();
    yield_until([&] { return handle.status() == objmon::context_status::exited; });
  });
}

TEST_CASE("a fiber stops the world while its sibling is a mutator") {
  on_one_thread([] {
    bool is_done = false;
    fibers::fiber mutator{fibers::launch::dispatch, [&] {
                            const objmon::mutator_scope scope;
                            while (!is_done) {
                              boost::this_fiber::yield();
                              objmon::safepoint_poll();
                            }
                          }};
    {
      const objmon::stop_the_world stop;
      CHECK(objmon::at_safepoint());
      is_done = true;
    }
    mutator.join();
  });
}

TEST_CASE("a monitor moves while a fiber is blocked on it") {
  on_one_thread([] {
    object_monitor from;
    object_monitor to;
    from.lock();
    fibers::fiber entrant{[&] {
      const objmon::mutator_scope scope;
      from.lock();
      CHECK(to.try_unlock());
    }};
    yield_until([&] { return from.queued().entrants == 1; });
    {
      const objmon::stop_the_world stop;
      CHECK(from.move_to(to));
    }
    CHECK(to.queued().entrants == 1);
    to.unlock();
    entrant.join();
    CHECK_FALSE(from.in_use());
  });
}

TEST_CASE("a plain thread allocates nothing to wake a fiber") {
  wake_a_fiber_from([](const auto& wake) {
    const int before = allocations;
    wake();
    CHECK(allocations == before);
  });
}

TEST_CASE("a thread wakes a fiber after Boost has destroyed its scheduler") {
  check_in_child([] {
    wake_a_fiber_from([](const auto& wake) {
      static thread_local const at_thread_exit last{&wake};
      schedule_with<fibers::algo::round_robin>();
      fibers::fiber{[] {}}.join();
    });
  });
}

TEST_CASE("a timeout that falls due after a wake-up does not make the fiber ready twice") {
  struct strict_algorithm : fibers::algo::round_robin {
    void awakened(fibers::context* fiber) noexcept override {
      expect(!fiber->ready_is_linked());
      round_robin::awakened(fiber);
    }
  };
  check_in_child([] {
    schedule_with<strict_algorithm>();
    objmon::basic_object_monitor<objmon::spin::none> monitor;
    objmon::context_handle handle;
    fibers::fiber waiter{
        fibers::launch::dispatch, [&] {
          handle = objmon::this_context();
          const objmon::monitor_locker lock{monitor};
          while (monitor.wait_for(objmon::interruptible, 5ms) == objmon::wait_status::timeout) {
          }
        }};
    // The dispatcher runs only after both have happened.
    support::on_another_thread([&] { handle.interrupt(); });
    std::this_thread::sleep_for(6ms);
    waiter.join();
  });
}

TEST_CASE("a thread changes its algorithm") {
  on_one_thread([] {
    const objmon::context_handle self = objmon::this_context();
    schedule_with<fibers::algo::shared_work>();
    CHECK(objmon::this_context() == self);
    fibers_take_turns<object_monitor>();
  });
}

TEST_CASE("a fiber is launched while the heap's monitor is contended") {
  for (const fibers::launch policy : {fibers::launch::post, fibers::launch::dispatch}) {
    check_in_child([policy] {
      heap_is_guarded = true;
      on_one_thread([policy] {
        const std::jthread holder = hold_heap_until_contended();
        const objmon::context_handle parent = objmon::this_context();
        fibers::fiber{policy, [&] { expect(objmon::this_context() != parent); }}.join();
        expect(objmon::this_context() == parent);
      });
    });
  }
}

TEST_CASE("an algorithm allocates while the heap's monitor is contended") {
  for (bool* is_due : {&allocating_algorithm::allocates_in_awakened,
                       &allocating_algorithm::allocates_in_pick_next}) {
    check_in_child([is_due] {
      heap_is_guarded = true;
      schedule_with<allocating_algorithm>();
      const std::jthread holder = hold_heap_until_contended();
      *is_due = true;
      boost::this_fiber::yield();
      expect(!*is_due);
    });
  }
}

TEST_CASE("an algorithm that allocates is not called by the fiber that wakes another") {
  check_in_child([] {
    heap_is_guarded = true;
    schedule_with<allocating_algorithm>();
    objmon::basic_object_monitor<objmon::spin::none> monitor;
    fibers::fiber waiter{[&] { objmon::monitor_locker{monitor}.wait(); }};
    yield_until([&] { return monitor.queued().waiters == 1; });
    allocating_algorithm::allocates_in_awakened = true;
    objmon::monitor_locker{monitor}.notify_one();
    expect(allocating_algorithm::allocates_in_awakened);
    waiter.join();
  });
}

TEST_CASE("a fiber can park in the child of a fork that caught another thread waking it") {
  on_one_thread([] {
    const objmon::context_handle self = objmon::this_context();
    const std::jthread waker{[&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        self.interrupt();
      }
    }};
    for (int round = 0; round < 100; ++round) {
      check_in_child([] {
        objmon::basic_object_monitor<objmon::spin::none> monitor;
        expect(objmon::monitor_locker{monitor}.wait_for(200us) == objmon::wait_status::timeout);
      });
    }
  });
}

TEST_CASE("fibers of one thread read together, and a writer among them waits for each") {
  for (const shared_tests::path way : shared_tests::every_path) {
    on_one_thread([way] {
      objmon::shared_mutex monitor;
      std::string order;
      int inside = 0;
      const auto read_until_two_queue = [&] {
        shared_tests::warm_up(monitor, way);
        const std::shared_lock hold{monitor};
        ++inside;
        yield_until([&] { return !order.empty() || monitor.queued().entrants == 2; });
        order += 'r';
      };
      fibers::fiber first{read_until_two_queue};
      fibers::fiber second{read_until_two_queue};
      yield_until([&] { return inside == 2; });
      CHECK_FALSE(monitor.is_read_by_caller());
      fibers::fiber writer{[&] {
        const objmon::mutex_locker hold{monitor};
        order += 'w';
      }};
      yield_until([&] { return monitor.queued().entrants == 1; });
      {
        const std::shared_lock late{monitor};
        CHECK(order == "rrw");
      }
      for (fibers::fiber* each : {&first, &second, &writer}) {
        each->join();
      }
      CHECK_FALSE(monitor.in_use());
    });
  }
}

TEST_CASE("fibers of one thread take turns by lock_when, while a reader waits for the last") {
  on_one_thread([] {
    constexpr int players = 4;
    constexpr int turns = 10 * players;
    objmon::shared_monitor monitor;
    int turn = 0;
    const auto play = [&](int player) {
      for (int own = player; own < turns; own += players) {
        monitor.lock_when([&] { return turn % players == player; });
        boost::this_fiber::yield();
        CHECK(turn++ == own);
        monitor.notify_all();
        monitor.unlock();
      }
    };
    std::vector<fibers::fiber> all;
    all.reserve(players);
    for (int player = players; player-- != 0;) {
      all.emplace_back(play, player);
    }
    {
      const std::shared_lock hold{monitor};
      monitor.wait([&] { return turn == turns; });
      CHECK(monitor.is_read_by_caller());
    }
    for (fibers::fiber& each : all) {
      each.join();
    }
  });
}

TEST_CASE("a main fiber that is blocked as its sibling forks is reported in the child") {
  on_one_thread([] {
    object_monitor monitor;
    support::child_result child;
    fibers::fiber forker{fibers::launch::dispatch, [&] {
                           const objmon::monitor_locker lock{monitor};
                           yield_until([&] { return monitor.queued().entrants == 1; });
                           child = support::in_child_process(
                               [] { boost::this_fiber::sleep_for(support::patience); });
                         }};
    support::lock_and_unlock(monitor);
    forker.join();
    CHECK_MESSAGE(child.aborted_with("fork"), child);
  });
}

TEST_CASE("the scheduler frees a fiber while another of its fibers is first in line for the heap") {
  check_in_child([] {
    heap_is_guarded = true;
    schedule_with<fibers::algo::round_robin>();
    fibers::promise<void> release;
    fibers::fiber{[ended = release.get_future()] { ended.wait(); }}.detach();
    fibers::fiber first_in_line{use_heap};
    const std::jthread holder{[] {
      const objmon::mutex_locker lock{heap_lock};
      support::poll_until([] { return heap_lock.queued().entrants == 2; });
    }};
    support::poll_until([] { return heap_lock.state() == objmon::lock_state::thin; });
    yield_until([] { return heap_lock.queued().entrants == 1; });
    release.set_value();
    first_in_line.join();
  });
}

TEST_CASE("a scheduler that needs the heap's monitor from a suspended fiber says so") {
  const support::child_result child = support::in_child_process([] {
    heap_is_guarded = true;
    schedule_with<fibers::algo::round_robin>();
    fibers::fiber{[] {}}.detach();
    const objmon::mutex_locker lock{heap_lock};
    boost::this_fiber::sleep_for(support::patience);
  });
  CHECK_MESSAGE(child.aborted_with("a fiber scheduler needs a monitor"), child);
}
