// Shows that modules share one state. Usage: host FIRST_PLUG_IN SECOND_PLUG_IN MISFIT own|bare
// On Windows, the word "crowded" for MISFIT uses up the TLS indexes that have a fast path.
//
// This file does not include objmon. Linked with module.cpp, or against a library made of it, the
// host has a module of its own; otherwise only the plug-ins know of objmon.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <source_location>
#include <string_view>
#include <thread>

#include "modules/module.hpp"
#include "modules/plug_in.hpp"
#include "support/threads.hpp"

#ifndef _WIN32
#include <link.h>
#include <malloc.h>
#include <pthread.h>

#include <objmon/arch/sanitizer.hpp>

#include "support/child.hpp"
#endif

extern "C" [[gnu::weak]] const module_api* test_module();

namespace {

using support::on_another_thread;
using api = const module_api&;

#ifdef OBJMON_PLAIN_POSIX
constexpr bool is_plain_posix = true;
#else
constexpr bool is_plain_posix = false;
#endif

void expect(bool holds, std::source_location where = std::source_location::current()) {
  if (!holds) {
    support::give_up("this expectation does not hold", where);
  }
}

bool is_free_for_others(api through, monitor_bytes& monitor) {
  return on_another_thread([&] {
    const bool was_free = through.try_lock(monitor);
    if (was_free) {
      through.unlock(monitor);
    }
    return was_free;
  });
}

void recursion_crosses(api a, api b) {
  monitor_bytes monitor;
  a.lock(monitor);
  expect(b.is_held(monitor) && b.try_lock(monitor) && a.context_id() == b.context_id());
  a.unlock(monitor);
  expect(!is_free_for_others(b, monitor));
  b.unlock(monitor);
  expect(is_free_for_others(a, monitor));
}

void threads_exclude_each_other(api a, api b) {
  constexpr int rounds = 20'000;
  monitor_bytes monitor;
  int count = 0;
  support::on_threads(4, [&](int index) {
    for (int round = 0; round < rounds; ++round) {
      (index % 2 == 0 ? a : b).lock(monitor);
      ++count;
      (index < 2 ? a : b).unlock(monitor);
    }
  });
  expect(count == 4 * rounds);
}

void wake_ups_cross(api a, api b) {
  monitor_bytes monitor;
  std::thread waiter{[&] {
    a.lock(monitor);
    a.wait(monitor);
    b.unlock(monitor);
  }};
  support::poll_until([&] { return b.visitors(monitor) == 1; });
  b.lock(monitor);
  std::thread entrant{[&] {
    a.lock(monitor);
    a.unlock(monitor);
  }};
  support::poll_until([&] { return b.visitors(monitor) == 2; });
  b.notify(monitor);
  b.unlock(monitor);
  support::poll_until([&] { return b.visitors(monitor) == 0; });
  waiter.join();
  entrant.join();
}

void handler_is_shared(api a, api b) {
  monitor_bytes monitor;
  int failures = 0;
  a.count_failures(&failures);
  b.unlock(monitor);
  a.count_failures(nullptr);
  expect(failures == 1);
}

/// The class gives up bias at its fourth revocation. Each module sees only two of them.
void class_epochs_are_shared(api a, api b) {
  for (int index = 0; index < 4; ++index) {
    monitor_bytes monitor;
    expect((index < 2 ? a : b).use_eager(monitor) == a.can_bias());
    expect(!on_another_thread([&] { return (index % 2 == 0 ? a : b).use_eager(monitor); }));
  }
  monitor_bytes fresh[2];
  expect(!a.use_eager(fresh[0]) && !b.use_eager(fresh[1]));
}

/// Each thread here is likely to get the stack and the TLS of the one before.
void successors_inherit_no_hold(api a, api b) {
  static monitor_bytes abandoned;
  on_another_thread([&] { a.lock(abandoned); });
  std::uint32_t highest_id = 0;
  for (int count = 0; count < 200; ++count) {
    on_another_thread([&] {
      expect(!b.is_held(abandoned) && !b.try_lock(abandoned));
      highest_id = std::max(highest_id, a.context_id());
    });
  }
  expect(highest_id < 50);
}

/// The C library clears a thread's keys in the order of their making, and this key comes last.
void last_destructor_keeps_its_holds(api a, api b) {
  static monitor_bytes monitor;
  const auto unlock = [](void* through) { static_cast<module_api*>(through)->unlock(monitor); };
#ifdef _WIN32
  const DWORD key = FlsAlloc(unlock);
  const auto set = FlsSetValue;
#else
  pthread_key_t key{};
  pthread_key_create(&key, unlock);
  const auto set = pthread_setspecific;
#endif
  module_api late = b;
  on_another_thread([&] {
    a.lock(monitor);
    set(key, &late);
  });
  // On Windows a join can return before the system has called the destructor.
  support::poll_until([&] { return is_free_for_others(a, monitor); });
}

#ifndef _WIN32

void first_use_allocates_nothing(api through) {
  on_another_thread([&] {
    monitor_bytes monitor;
    const std::size_t before = mallinfo2().uordblks;
    through.lock(monitor);
    through.unlock(monitor);
    expect(mallinfo2().uordblks == before);
  });
}

/// The loader's list of modules is locked for the length of the callback.
void first_use_takes_no_loader_lock(api through) {
  struct progress {
    support::event started;
    support::event loader_is_locked;
    support::event finished;
  } events;
  std::thread newcomer{[&] {
    monitor_bytes monitor;
    events.started.set();
    events.loader_is_locked.await();
    through.lock(monitor);
    through.unlock(monitor);
    events.finished.set();
  }};
  events.started.await();
  const auto stall = [](dl_phdr_info*, std::size_t, void* shared) {
    static_cast<progress*>(shared)->loader_is_locked.set();
    static_cast<progress*>(shared)->finished.await();
    return 1;
  };
  dl_iterate_phdr(stall, &events);
  newcomer.join();
}

void misfit_is_turned_away(const char* path) {
  const support::child_result child = support::in_child_process([path] { dlopen(path, RTLD_NOW); });
  expect(child.aborted_with("cannot share monitors"));
}

void child_of_fork_carries_on(api a, api b) {
  monitor_bytes monitor;
  monitor_bytes left_behind;
  a.lock(monitor);
  std::thread entrant{[&] {
    b.lock(left_behind);
    b.lock(monitor);
    b.unlock(monitor);
    b.unlock(left_behind);
  }};
  support::poll_until([&] { return a.visitors(monitor) == 1; });
  const support::child_result child = support::in_child_process([&] {
    expect(b.visitors(monitor) == 0);
    b.unlock(monitor);
    expect(a.try_lock(monitor));
#ifndef OBJMON_THREAD_SANITIZER  // which allows no thread here
    expect(!on_another_thread([&] { return a.is_held(left_behind); }));
    wake_ups_cross(a, b);
#endif
  });
  a.unlock(monitor);
  entrant.join();
  std::fputs(child.output.c_str(), stderr);
  expect(child.succeeded());
}

#endif

void work_together(api a, api b) {
  recursion_crosses(a, b);
  threads_exclude_each_other(a, b);
  wake_ups_cross(a, b);
  handler_is_shared(a, b);
#ifndef _WIN32
  child_of_fork_carries_on(a, b);
#endif
}

/// A hold, and the thread's identity, outlast the module that came first, and then every module.
void unloading_loses_nothing(plug_in& first, plug_in& second, bool first_stays) {
  monitor_bytes monitor;
  first->lock(monitor);
  expect(first->take_name());
  expect(first.unload() != first_stays);
  expect(second->is_held(monitor));
  work_together(*second, *second);
  expect(second.unload());
  // No code of an unloaded module may run as a thread exits.
  on_another_thread([] {});
  second.load();
  first.load();
  expect(!second->take_name() && !is_free_for_others(*first, monitor));
  second->unlock(monitor);
  work_together(*first, *second);
}

#ifndef _WIN32

/// No fork handler runs, and a new thread gets the stack of one that the child lacks.
void fork_between_modules_is_noticed(plug_in& first, plug_in& second) {
  monitor_bytes monitor;
  monitor_bytes left_behind;
  support::event held;
  support::event forked;
  first->lock(monitor);
  const std::uint32_t own_id = first->context_id();
  std::thread holder{[&] {
    first->lock(left_behind);
    held.set();
    forked.await();
    first->unlock(left_behind);
  }};
  held.await();
  (void)first.unload();
  (void)second.unload();
  const support::child_result child = support::in_child_process([&] {
#ifndef OBJMON_THREAD_SANITIZER  // which allows no thread here
    expect(on_another_thread([&] {
      first.load();
      return !first->is_held(left_behind) && !first->try_lock(monitor);
    }));
#endif
    second.load();
    expect(second->context_id() == own_id && second->is_held(monitor));
    second->unlock(monitor);
    expect(second->try_lock(monitor));
  });
  first.load();
  second.load();
  forked.set();
  holder.join();
  first->unlock(monitor);
  std::fputs(child.output.c_str(), stderr);
  expect(child.succeeded());
}

#endif

}  // namespace

int main(int count, char** arguments) {
  expect(count == 5);
#ifdef _WIN32
  while (std::string_view{arguments[3]} == "crowded" && TlsAlloc() < 64) {
  }
#endif
  plug_in first{arguments[1]};
  plug_in second{arguments[2]};
  const bool has_own_module = test_module != nullptr;
  expect(has_own_module == (std::string_view{arguments[4]} == "own"));
  api own = has_own_module ? *test_module() : *first;
#ifndef _WIN32
  misfit_is_turned_away(arguments[3]);
  first_use_allocates_nothing(*first);
  first_use_takes_no_loader_lock(*second);
#endif
  work_together(own, *second);
  class_epochs_are_shared(own, *second);
  successors_inherit_no_hold(own, *second);
  last_destructor_keeps_its_holds(own, *second);
  unloading_loses_nothing(first, second, is_plain_posix && !has_own_module);
#ifndef _WIN32
  fork_between_modules_is_noticed(first, second);
#endif
}
