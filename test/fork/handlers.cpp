// Forks whose handlers run before the library's, or without them. Usage: handlers [TITLE]
#include <pthread.h>
#include <sys/mman.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <functional>
#include <new>
#include <string>
#include <thread>

#include <objmon/objmon.hpp>
#include <objmon/raw_monitor.hpp>
#include <objmon/surrogate_locker.hpp>

#include "fork/scenarios.hpp"
#include "support/states.hpp"

namespace {

using namespace std::chrono_literals;
using namespace support;
using objmon::context_status;
using objmon::monitor_locker;
using objmon::object_monitor;
using objmon::wait_status;

#ifdef OBJMON_THREAD_SANITIZER
constexpr bool child_may_start_threads = false;
#else
constexpr bool child_may_start_threads = true;
#endif

/// Its handlers were registered first, so they run last before a fork and first after it.
struct early_library {
  std::function<void()> prepare = [] {};
  std::function<void()> child = [] {};
};

constinit thread_local const early_library* library = nullptr;
constinit bool early_fork_succeeded = false;

template <class Work>
void fork_with(const early_library& handlers, Work in_child) {
  library = &handlers;
  const child_result child = in_child_process(in_child);
  library = nullptr;
  std::fputs(child.output.c_str(), stderr);
  expect(child.succeeded());
}

/// Holds a monitor for which another thread is queued.
template <class Monitor>
struct contended {
  contended() {
    monitor.lock();
    entrant = start_entrant(monitor, [this] { lock_and_unlock(monitor); });
  }
  contended(const contended&) = delete;
  contended& operator=(const contended&) = delete;
  ~contended() { monitor.unlock(); }

  void unlock_and_relock() {
    monitor.unlock();
    expect(!monitor.in_use() && monitor.try_lock());
  }

  Monitor monitor;
  std::jthread entrant;
};

void fork_with_no_handlers() {
  contended<object_monitor> held;
  fork_with({}, [&] { held.unlock_and_relock(); });
  const objmon::context_handle lost = objmon::this_context();
  // This forker has no context.
  on_another_thread(
      [&] { fork_with({}, [&] { expect(lost.status() == context_status::exited); }); });
}

[[gnu::constructor(101)]] void before_the_library_starts() {
  early_fork_succeeded = in_child_process(fork_with_no_handlers).succeeded();
  const auto prepare = [] {
    if (library != nullptr) {
      library->prepare();
    }
  };
  const auto child = [] {
    if (library != nullptr) {
      alarm(2 * patience.count());
      library->child();
      library = nullptr;
    }
  };
  pthread_atfork(prepare, nullptr, child);
}

template <class Monitor>
void handler_unlocks_and_locks() {
  contended<Monitor> held;
  fork_with({.child = [&] { held.unlock_and_relock(); }}, [] {});
}

void handler_meets_internal_locks() {
  object_monitor monitor;
  const monitor_locker lock{monitor};
  const held_elsewhere bucket{
      objmon::detail::bucket_for(&objmon::detail::monitor_access::word(monitor)).lock};
  const held_elsewhere registry{objmon::detail::process().contexts.lock};
  const auto child = [&] {
    expect(monitor.wait_for(1ms) == wait_status::timeout);
    expect(objmon::this_context().status() == context_status::running);
  };
  fork_with({.child = child}, [] {});
}

void new_waiter_is_kept() {
  object_monitor monitor;
  std::jthread waiter;
  const auto child = [&] {
    waiter = start_waiter(monitor, [&] { monitor_locker{monitor}.wait(); });
  };
  fork_with({.child = child}, [&] {
    expect(monitor.queued().waiters == 1);
    monitor_locker{monitor}.notify_one();
    waiter.join();
  });
}

/// The forker keeps out of the library until the new thread is done with the repair.
template <class Monitor>
void new_thread_comes_first() {
  contended<Monitor> held;
  const objmon::context_handle forker = objmon::this_context();
  std::jthread newcomer;
  event has_looked;
  const auto look_and_lock = [&] {
    expect(held.monitor.queued().entrants == 0 && !held.monitor.try_lock_for(2ms));
    expect(forker.status() == context_status::running);
    has_looked.set();
    lock_and_unlock(held.monitor);
  };
  const auto child = [&] {
    newcomer = std::jthread{look_and_lock};
    has_looked.await();
  };
  fork_with({.child = child}, [&] {
    await_entrants(held.monitor, 1);
    held.monitor.unlock();
    newcomer.join();
  });
}

void forker_attaches_in_prepare() {
  object_monitor monitor;
  objmon::context_handle forker;
  const auto prepare = [&] {
    monitor.lock();
    forker = objmon::this_context();
  };
  const auto child = [&] {
    expect(on_another_thread([&] { return forker.status() == context_status::running; }));
    monitor.unlock();
  };
  fork_with({prepare, child}, [&] { expect(is_free_for_others(monitor)); });
  monitor.unlock();
}

void new_thread_stops_the_world() {
  event is_running;
  event finish;
  const std::jthread mutator{[&] {
    const objmon::mutator_scope scope;
    is_running.set();
    finish.await();
  }};
  is_running.await();
  const auto child = [] { on_another_thread([] { const objmon::stop_the_world stop; }); };
  fork_with({.child = child}, [] {});
  finish.set();
}

/// Both are between the library's prepare handler and the fork itself.
void two_threads_fork_at_once() {
  objmon::context_handle forkers[2];
  std::atomic<int> prepared{0};
  event has_forked;
  on_threads(2, [&](int index) {
    contended<object_monitor> held;
    forkers[index] = objmon::this_context();
    const auto prepare = [&] {
      ++prepared;
      poll_until([&] { return prepared == 2 && (index == 0 || has_forked.is_set()); });
    };
    const auto child = [&] {
      expect(on_another_thread([&] { return held.monitor.queued().entrants == 0; }));
      held.unlock_and_relock();
    };
    fork_with({prepare, child}, [&] {
      expect(forkers[index].status() == context_status::running);
      expect(forkers[1 - index].status() == context_status::exited);
    });
    has_forked.set();
  });
}

#ifndef OBJMON_PLAIN_POSIX

using inheriting = objmon::basic_object_monitor<objmon::queue::priority_inherit>;

void remade_and_unmapped_holds_are_left_alone() {
  inheriting remade;
  void* page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  remade.lock();
  (::new (page) inheriting)->lock();
  munmap(page, 1);
  fork_with({.child = [&] { ::new (&remade) inheriting; }},
            [&] { expect(remade.state() == objmon::lock_state::unlocked); });
}

#endif

bool is_asleep(long thread) {
  const std::string path = "/proc/self/task/" + std::to_string(thread) + "/stat";
  std::FILE* file = std::fopen(path.c_str(), "r");
  char state = 0;
  expect(file != nullptr && std::fscanf(file, "%*s %*s %c", &state) == 1);
  std::fclose(file);
  return state == 'S';
}

void raw_table_is_unlocked() {
  static objmon::raw_monitors table;
  objmon::raw_monitor_id id{};
  expect(table.create("first", id) == objmon::raw_error::none);
  // `create` takes this bucket's lock under the table's, to list the name.
  const auto& word = objmon::detail::monitor_access::word(*table.monitor(id));
  expect(table.destroy(id) == objmon::raw_error::none);
  std::atomic<long> creator_id{0};
  std::jthread creator;
  const held_elsewhere bucket{objmon::detail::bucket_for(&word).lock};
  creator = std::jthread{[&] {
    creator_id = gettid();
    objmon::raw_monitor_id own{};
    expect(table.create("second", own) == objmon::raw_error::none);
  }};
  poll_until([&] { return creator_id != 0 && is_asleep(creator_id); });
  fork_with({}, [&] {
    expect(table.create("third", id) == objmon::raw_error::none && table.name(id) == "third");
  });
}

void lost_surrogate_is_reported() {
  object_monitor monitor;
  objmon::surrogate_locker surrogate{monitor};
  const std::jthread server{[&] { surrogate.run(); }};
  surrogate.acquire();
  surrogate.release();
  expect(in_child_process([&] { surrogate.acquire(); }).aborted_with("did not survive"));
  surrogate.stop();
}

}  // namespace

int main(int count, char** arguments) {
  using fifo = objmon::basic_object_monitor<objmon::queue::fifo>;
  constexpr bool threads = child_may_start_threads;
  return run_scenarios(
      count > 1 ? arguments[1] : "",
      {
          {"a fork before the library has started", [] { expect(early_fork_succeeded); }},
          {"a handler unlocks and locks", handler_unlocks_and_locks<object_monitor>},
          {"a handler meets a reservation", handler_unlocks_and_locks<fifo>},
          {"a handler meets internal locks", handler_meets_internal_locks},
          {"a handler's new waiter is kept", new_waiter_is_kept, threads},
          {"a new thread comes first", new_thread_comes_first<object_monitor>, threads},
          {"the forker attaches as it prepares", forker_attaches_in_prepare, threads},
          {"a new thread stops the world", new_thread_stops_the_world, threads},
          {"two threads fork at once", two_threads_fork_at_once, threads},
#ifndef OBJMON_PLAIN_POSIX
          {"inheriting: a handler unlocks and locks", handler_unlocks_and_locks<inheriting>},
          {"inheriting: a new thread comes first", new_thread_comes_first<inheriting>, threads},
          {"inheriting: remade and unmapped holds", remade_and_unmapped_holds_are_left_alone},
#endif
          {"the table of raw monitors is unlocked", raw_table_is_unlocked},
          {"a lost surrogate is reported", lost_surrogate_is_reported},
      });
}
