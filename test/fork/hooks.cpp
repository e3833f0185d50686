// A tracker that replaces functions of the C library, and counts their calls under a monitor.
// Usage: hooks [TITLE].
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

#include <atomic>
#include <chrono>
#include <cstdarg>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <thread>

#include <objmon/objmon.hpp>
#include <objmon/raw_monitor.hpp>

#include "fork/scenarios.hpp"

namespace {

using namespace std::chrono_literals;
using support::expect;

enum class family : std::uint8_t { none, memory, mutexes, system_calls, clock, heap };

constinit std::atomic<family> tracked{family::none};
constinit objmon::object_monitor books;
constinit long calls = 0;

objmon::raw_monitors agent;
objmon::raw_monitor_id agents_lock{};

void track(family own) {
  if (tracked == own) {
    const objmon::mutex_locker lock{books};
    ++calls;
  }
}

template <class Function>
Function* original(Function& /*replacement*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

/// Attaches more threads than one chunk holds, twice, and has them queue, wait and grow tables.
template <family Tracked>
void crowd_survives() {
  constexpr int crowd = 70;
  tracked = Tracked;
  for (int round = 0; round < 2; ++round) {
    int arrived = 0;
    std::jthread threads[crowd];
    for (std::jthread& each : threads) {
      each = std::jthread{[&] {
        objmon::monitor_locker lock{books};
        ++arrived;
        lock.notify_all();
        while (!lock.wait_for(1s, [&] { return arrived == crowd; })) {
        }
      }};
    }
  }
  static objmon::object_monitor nested[1000];
  for (objmon::object_monitor& each : nested) {
    each.lock();
    each.lock();
  }
  // Even a call that happens to end well could have met a queue or an internal lock.
  expect(Tracked == family::mutexes || calls == 0);
  const long before = calls;
  timespec time{};
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  expect(munmap(mmap(nullptr, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1) == 0);
  expect(pthread_mutex_trylock(&mutex) == 0 && sched_yield() == 0);
  expect(clock_gettime(CLOCK_MONOTONIC, &time) == 0 && calls > before);
}

/// Until `go_live`, entering a raw monitor takes its table's lock.
void heap_uses_a_raw_monitor() {
  expect(agent.create("heap", agents_lock) == objmon::raw_error::none);
  tracked = family::heap;
  const char* name = "a name too long for the string to keep within itself";
  objmon::raw_monitor_id id{};
  for (int count = 0; count < 100; ++count) {
    expect(agent.create(name, id) == objmon::raw_error::none);
  }
  expect(agent.name(id) == name && agent.destroy(id) == objmon::raw_error::none && calls > 100);
}

void track_heap() {
  if (tracked == family::heap) {
    expect(agent.enter(agents_lock) == objmon::raw_error::none);
    ++calls;
    expect(agent.exit(agents_lock) == objmon::raw_error::none);
  }
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved names
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): glibc's names
extern "C" {

void* __libc_malloc(std::size_t bytes);
void __libc_free(void* memory);

void* malloc(std::size_t bytes) noexcept {
  track_heap();
  return __libc_malloc(bytes);
}

void free(void* memory) noexcept {
  track_heap();
  __libc_free(memory);
}

void* mmap(void* at, std::size_t bytes, int access, int flags, int file, off_t offset) noexcept {
  track(family::memory);
  return original(mmap, "mmap")(at, bytes, access, flags, file, offset);
}

int munmap(void* at, std::size_t bytes) noexcept {
  track(family::memory);
  return original(munmap, "munmap")(at, bytes);
}

int pthread_mutex_init(pthread_mutex_t* mutex, const pthread_mutexattr_t* kind) noexcept {
  track(family::mutexes);
  return original(pthread_mutex_init, "pthread_mutex_init")(mutex, kind);
}

int pthread_mutex_trylock(pthread_mutex_t* mutex) noexcept {
  track(family::mutexes);
  return original(pthread_mutex_trylock, "pthread_mutex_trylock")(mutex);
}

int sched_yield() noexcept {
  track(family::system_calls);
  return original(sched_yield, "sched_yield")();
}

long syscall(long number, ...) noexcept {
  track(family::system_calls);
  std::va_list list;
  va_start(list, number);
  long all[6];
  for (long& each : all) {
    each = va_arg(list, long);
  }
  va_end(list);
  return original(syscall, "syscall")(number, all[0], all[1], all[2], all[3], all[4], all[5]);
}

int clock_gettime(clockid_t clock, timespec* time) noexcept {
  track(family::clock);
  return original(clock_gettime, "clock_gettime")(clock, time);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

int main(int count, char** arguments) {
  return run_scenarios(count > 1 ? arguments[1] : "",
                       {
                           {"mmap and munmap", crowd_survives<family::memory>},
                           {"pthread mutexes", crowd_survives<family::mutexes>},
                           {"syscall and sched_yield", crowd_survives<family::system_calls>},
                           {"clock_gettime", crowd_survives<family::clock>},
                           {"malloc and free", heap_uses_a_raw_monitor},
                       });
}
