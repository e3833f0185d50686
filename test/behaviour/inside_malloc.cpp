// A program whose malloc is guarded by a monitor, built with no exceptions and no RTTI. Its first
// lock comes before any constructor has run, and its last after main.
#include <cstddef>
#include <cstdio>
#include <thread>

#include <objmon/objmon.hpp>

#include "support/child.hpp"
#include "support/states.hpp"

#if defined(__cpp_exceptions) || defined(__cpp_rtti)
#error "this test is about a build with -fno-exceptions -fno-rtti"
#endif

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): glibc's names
extern "C" void* __libc_malloc(std::size_t bytes);
extern "C" void* __libc_calloc(std::size_t count, std::size_t bytes);
extern "C" void* __libc_realloc(void* memory, std::size_t bytes);
extern "C" void* __libc_memalign(std::size_t alignment, std::size_t bytes);
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace {

using namespace std::chrono_literals;
using support::expect;

constinit objmon::mutex heap_lock;
constinit long allocations = 0;
constinit thread_local bool may_allocate = true;

/// Any allocation by this thread, while one of these lives, ends the program.
struct no_allocation {
  no_allocation() {
    const bool was_allowed = may_allocate;
    may_allocate = true;  // for the message
    expect(was_allowed);
    may_allocate = false;
  }
  ~no_allocation() { may_allocate = true; }
};

void count_allocation() {
  const no_allocation scope;
  const objmon::mutex_locker lock{heap_lock};
  ++allocations;
}

/// Bias, recursion past the slots, a hash, a wait, and a condition.
void use_everything_alone() {
  const no_allocation scope;
  objmon::java_monitor monitors[500];
  support::make_biased(monitors[0]);
  for (objmon::java_monitor& each : monitors) {
    each.lock();
    each.lock();
    expect(each.identity_hash() != 0);
  }
  objmon::condition never_notified;
  {
    objmon::monitor_locker lock{monitors[499]};
    expect(lock.wait_for(1ms) == objmon::wait_status::timeout);
    expect(never_notified.wait_for(lock, 1ms) == objmon::wait_status::timeout);
  }
  for (objmon::java_monitor& each : monitors) {
    each.unlock();
    each.unlock();
  }
}

/// A new thread's first lock revokes, queues and sleeps, and then it notifies.
void contend() {
  objmon::basic_object_monitor<objmon::bias::eager<struct contended>> monitor;
  objmon::monitor_locker lock{monitor};
  const std::jthread rival = support::start_entrant(monitor, [&] {
    const no_allocation scope;
    objmon::monitor_locker{monitor}.notify_one();
  });
  const no_allocation scope;
  std::this_thread::sleep_for(3ms);
  lock.wait();
}

void allocate_on_many_threads() {
  const long before = allocations;
  support::on_threads(4, [](int /*index*/) {
    for (int round = 0; round < 50'000; ++round) {
      void* volatile memory = std::malloc(16);
      std::free(memory);
    }
  });
  expect(allocations - before >= 200'000);
}

[[gnu::section(".preinit_array"), gnu::used]] void (*const before_main)() = &use_everything_alone;

[[gnu::destructor]] void after_main() {
  use_everything_alone();
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved names
extern "C" void* malloc(std::size_t bytes) noexcept {
  count_allocation();
  return __libc_malloc(bytes);
}

extern "C" void* calloc(std::size_t count, std::size_t bytes) noexcept {
  count_allocation();
  return __libc_calloc(count, bytes);
}

extern "C" void* realloc(void* memory, std::size_t bytes) noexcept {
  count_allocation();
  return __libc_realloc(memory, bytes);
}

extern "C" void* aligned_alloc(std::size_t alignment, std::size_t bytes) noexcept {
  count_allocation();
  return __libc_memalign(alignment, bytes);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

int main() {
  const auto allocate_where_forbidden = [] {
    const no_allocation scope;
    void* volatile memory = ::operator new(1);
    ::operator delete(memory);
  };
  expect(support::in_child_process(allocate_where_forbidden).aborted_with("does not hold"));

  support::on_another_thread(use_everything_alone);
  contend();
  allocate_on_many_threads();
}
