// The program that tools.py traces, probes and debugs. Its argument chooses the scene.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include <objmon/diagnostics.hpp>
#include <objmon/fiber.hpp>
#include <objmon/policy/bias_eager.hpp>

#include "support/states.hpp"

using namespace objmon;
using namespace std::chrono_literals;
using support::lock_and_unlock;

using watched =
    basic_object_monitor<observe<trace_recorder, usdt>, spin::none, bias::eager<int, 2, 3>>;
using strict =
    basic_object_monitor<observe<counters, trace_recorder, usdt>, spin::none, queue::fifo>;

namespace {

// The debugger looks at these.
strict contested;
[[gnu::used]] object_monitor idle;
object_monitor thin;
object_monitor biased;
object_monitor biased_and_held;
object_monitor crowded;
basic_object_monitor<queue::priority_inherit> inheriting;
object_monitor* spilled = nullptr;
object_monitor* deep = nullptr;
[[gnu::used]] shared_mutex unread;
shared_mutex read_twice;
shared_mutex read_in_slot;
shared_mutex upgradable;
shared_monitor written;
shared_mutex drained;
shared_mutex remade;
shared_mutex* read_spilled = nullptr;

thread_local int allocations = 0;

void ready_for_debugger() {}

}  // namespace

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the C library's name
extern "C" void* __libc_malloc(std::size_t size);

extern "C" void* malloc(std::size_t size) noexcept {
  ++allocations;
  return __libc_malloc(size);
}

namespace {

/// Covers each observer's first use, which is when it makes its tables.
void print_allocations() {
  const monitor_name name{contested, std::string(100, 'n')};
  trace_recorder::start();
  const int before_holder = allocations;
  support::held_elsewhere holder{contested};
  const int before_events = allocations;
  (void)contested.try_lock_for(2ms);
  holder.release();
  monitor_locker{contested}.wait_for(1ms);
  const int by_events = allocations - before_events;
  std::printf("%d %d\n", before_events - before_holder, by_events);
}

void raise_every_event() {
  contested.lock();
  std::jthread entrant = support::start_entrant(contested, [] {
    this_context().set_name("worker \"\\\n\t🙂");
    monitor_locker lock{contested};
    lock.wait();
  });
  contested.unlock();
  support::await_waiters(contested, 1);
  monitor_locker{contested}.notify_one();
  entrant.join();

  for (watched shared[3]; watched & each : shared) {
    lock_and_unlock(each);
    support::on_another_thread([&each] { lock_and_unlock(each); });
  }
}

/// Stops recording while one thread holds a monitor and another is blocked on it.
void print_trace(std::size_t capacity) {
  const monitor_name name{contested, "a \"b\"\n\\ é \x01 \xFF \xED\xA0\x80"};
  trace_recorder::start(capacity);
  raise_every_event();
  strict stuck;
  const monitor_name stuck_name{stuck, "stuck"};
  stuck.lock();
  const std::jthread late = support::start_entrant(stuck, [&stuck] { lock_and_unlock(stuck); });
  std::fputs(trace_recorder::stop().to_json().c_str(), stdout);
  stuck.unlock();
}

/// Leaves the caller's hold in its slot, and the monitor with no bias.
void read_through_slot(shared_mutex& monitor) {
  monitor.lock_upgrade();
  monitor.unlock_upgrade();
  const detail::lock_word& word = detail::monitor_access::word(monitor);
  for (monitor.lock_shared(); detail::readers_of(word).peek().count() != 0; monitor.lock_shared()) {
    monitor.unlock_shared();
  }
}

void pose_readers() {
  read_through_slot(read_in_slot);
  read_twice.lock_shared();
  support::on_another_thread([] { read_twice.lock_shared(); });
  upgradable.lock_upgrade();
  written.lock();
  written.lock_shared();
  drained.lock_shared();
  support::start_entrant(drained, [] { drained.lock(); }).detach();
  remade.lock_shared();
  std::construct_at(&remade);

  // More monitors than there are slots.
  static shared_mutex many[100];
  for (shared_mutex& each : many) {
    each.lock_shared();
    const detail::lock_word* word = &detail::monitor_access::word(each);
    read_spilled = detail::own_reader_table().slot_for(word).is_for(word) ? read_spilled : &each;
  }
}

void pose_for_debugger() {
  pose_readers();
  // So many contexts that the buckets spread.
  const std::vector<context_storage> fibers(detail::bucket::threads_to_spread_at);
  support::make_biased(biased);
  support::make_biased(biased_and_held);
  const std::jthread waiter =
      support::start_waiter(crowded, [] { monitor_locker{crowded}.wait(); });
  const std::scoped_lock once{biased_and_held, thin, crowded, inheriting};
  const mutex_locker twice{biased_and_held};
  const mutex_locker again{crowded};
  std::thread entrant{[] { lock_and_unlock(crowded); }};
  entrant.detach();
  support::await_entrants(crowded, 1);

  // More re-entered monitors than there are slots.
  std::vector<object_monitor> many(500);
  for (object_monitor& each : many) {
    for (int level = 0; level < 3; ++level) {
      each.lock();
    }
    if (detail::monitor_access::word(each).load().flagged()) {
      deep = std::exchange(spilled, &each);
    }
  }
  for (int level = 3; level < 5000; ++level) {
    deep->lock();
  }
  ready_for_debugger();
  std::_Exit(0);
}

}  // namespace

int main(int count, char** arguments) {
  const std::vector<std::string> words{arguments + 1, arguments + count};
  this_context().set_name("main");
  if (words.at(0) == "trace") {
    print_trace(std::stoul(words.at(1)));
  } else if (words.at(0) == "allocations") {
    print_allocations();
  } else if (words.at(0) == "probes") {
    raise_every_event();
  } else {
    pose_for_debugger();
  }
}
