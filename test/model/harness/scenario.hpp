// What a model is written with.
//
// A model is a struct derived from `scenario`, with `threads` and `void run(int thread)`. Its
// constructor is the set-up, and an optional `check()` runs after the last thread. `add` lists it.
#pragma once

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <new>

#include <objmon/objmon.hpp>

#include "model/harness/engine.hpp"
#include "model/harness/explore.hpp"

namespace model {

struct scenario {
  /// Whether the threads have their contexts from the start, which shortens every execution.
  static constexpr bool starts_attached = true;
  /// Whether every hold has to be released by the end.
  static constexpr bool releases_all = true;

  void check() {}
};

/// An int that is checked for data races.
class plain {
 public:
  [[nodiscard]] int get(site where = site::current()) const { return engine::read(data_, where); }
  void set(int value, site where = site::current()) { engine::write(data_, value, where); }

 private:
  engine::variable& data_ = engine::make_variable(0);
};

/// Data for a lock to protect.
class counter : public plain {
 public:
  /// A critical section, in the middle of which any other thread may run.
  void increment(site where = site::current()) {
    const int before = get(where);
    interleave();
    set(before + 1, where);
  }
};

/// Makes one thread wait for another, and orders no memory.
class event {
 public:
  void set(site where = site::current()) {
    happened_.store(1, arch::relaxed, where);
    engine::wake_all(happened_.cell(), where);
  }

  void await(site where = site::current()) {
    engine::sleep_while(happened_.cell(), 0, objmon::forever, where);
  }

 private:
  arch::atomic<std::uint32_t> happened_;
};

/// An object that a thread can free. Any later or unordered access to its atomics is a failure.
template <class T>
class freeable {
 public:
  T& operator*() const { return *object_; }
  T* operator->() const { return object_; }
  void free() { object_->~T(); }

 private:
  T* object_ = new (engine::allocate(sizeof(T))) T;
};

/// Monitors for most models. Each further type adds to the time that they take to compile.
template <class... Policies>
using sleeper = objmon::basic_object_monitor<objmon::spin::none, Policies...>;
using thin_monitor = sleeper<objmon::bias::none>;
using biased_monitor = sleeper<objmon::bias::earned<1>>;
using fifo_monitor = sleeper<objmon::queue::fifo>;
using spinning_monitor = objmon::basic_object_monitor<objmon::spin::fixed<1>, objmon::bias::none>;

/// Longer than an entrant's first sleep, and shorter.
inline constexpr std::chrono::milliseconds long_time{5};
inline constexpr std::chrono::microseconds short_time{500};

template <class Monitor>
void increment_under(Monitor& monitor, counter& count, site where = site::current()) {
  monitor.lock();
  count.increment(where);
  monitor.unlock();
}

/// The plainest model: each thread takes the lock `Rounds` times.
template <class Monitor, int Threads, int Rounds>
struct contend : scenario {
  static constexpr int threads = Threads;
  Monitor monitor;
  counter count;

  void run(int /*thread*/) {
    for (int round = 0; round < Rounds; ++round) {
      increment_under(monitor, count);
    }
  }

  void check() { expect(count.get() == Threads * Rounds, "no increment is lost"); }
};

/// The last user frees the monitor, while the others may still be returning from unlock.
template <class Monitor, int Threads>
struct free_after_unlock : scenario {
  static constexpr int threads = Threads;
  freeable<Monitor> monitor;
  counter users_done;

  void run(int /*thread*/) {
    monitor->lock();
    users_done.increment();
    const bool is_last = users_done.get() == Threads;
    monitor->unlock();
    if (is_last) {
      monitor.free();
    }
  }
};

/// During set-up, leaves the monitor biased to a thread, where the platform has bias.
template <class Monitor>
void bias_to(int thread, Monitor& monitor) {
  engine::act_as(thread);
  monitor.lock();
  monitor.unlock();
  const bool biased = monitor.state() == objmon::lock_state::biased;
  expect(biased == (engine::fences() != fence_support::absent), "the set-up earns a bias");
}

/// During set-up, makes a thread start out as the holder.
template <class Monitor>
void lock_as(int thread, Monitor& monitor) {
  engine::act_as(thread);
  monitor.lock();
}

inline objmon::detail::context& context_of(int thread) {
  return *objmon::detail::process().contexts.find(static_cast<unsigned>(thread) + 1);
}

/// Returns once that thread sleeps in `wait`.
inline void await_sleep(int thread) {
  const objmon::detail::context& sleeper = context_of(thread);
  while (sleeper.current_activity() != objmon::detail::activity::waiting ||
         !sleeper.parker.seems_asleep()) {
    engine::yield();
  }
}

inline void start_library(int attached_threads) {
  objmon::set_failure_handler([](const objmon::failure& what) { fail(what.message); });
  (void)objmon::detail::current_context();
  for (int thread = 0; thread < attached_threads; ++thread) {
    engine::act_as(thread);
    (void)objmon::detail::attached_context();
  }
}

inline void expect_library_at_rest(bool all_released) {
  using objmon::detail::slot;
  objmon::detail::process_state& state = objmon::detail::process();
  for (const objmon::detail::bucket& each : state.buckets) {
    expect(each.first.get() == nullptr && each.awaiters.get() == 0, "every monitor deflates");
  }
  state.contexts.for_each([all_released](objmon::detail::context& each) {
    for (const slot& own : each.slots) {
      expect((own.wake_requests.load(arch::relaxed) & ~slot::must_fence) == 0,
             "no wake request is left over");
      expect(!all_released || (own.is_vacant() && own.levels() == 0), "every slot is emptied");
    }
    expect(!all_released || each.thin_holds.held() == 0, "thin holds balance");
  });
}

inline constexpr auto heavy_only = {fence_support::heavy};
inline constexpr auto heavy_or_absent = {fence_support::heavy, fence_support::absent};
inline constexpr auto heavy_or_refused = {fence_support::heavy, fence_support::refused};
inline constexpr auto every_platform = {fence_support::heavy, fence_support::absent,
                                        fence_support::refused};

/// The name starts with that of the model's file and a slash.
template <class Model>
bool add(const char* name, std::initializer_list<fence_support> platforms = heavy_only) {
  static_assert(Model::threads <= max_threads);
  const auto set_up = []() -> void* {
    start_library(Model::starts_attached ? Model::threads : 0);
    return new (engine::allocate(sizeof(Model))) Model;
  };
  const auto run = [](void* state, int thread) { static_cast<Model*>(state)->run(thread); };
  const auto check = [](void* state) {
    static_cast<Model*>(state)->check();
    expect_library_at_rest(Model::releases_all);
  };
  for (const fence_support fences : platforms) {
    enlist({name, Model::threads, fences, set_up, run, check});
  }
  return true;
}

}  // namespace model
