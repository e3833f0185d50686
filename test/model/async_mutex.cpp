// The async mutex, under real coroutines.
#include <array>
#include <coroutine>
#include <cstddef>
#include <cstdint>

#include <objmon/coroutine.hpp>

#include "model/harness/scenario.hpp"

namespace model {
namespace {

using objmon::async_mutex;

/// Starts at once. Its frame lasts until the execution ends, even if that is cut short.
struct task {
  struct promise_type {
    static void* operator new(std::size_t bytes) { return engine::allocate(bytes); }
    static void operator delete(void* /*frame*/) {}

    task get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { fail("a coroutine threw"); }
  };
};

/// Stands for a coroutine's frame, whose real accesses the checker does not see.
class frame_data {
 public:
  frame_data() { data_.set(1); }
  void use() const { expect(data_.get() == 1, "a coroutine sees what it wrote before it waited"); }

 private:
  plain data_;
};

template <class... Scheduler>
task increment(async_mutex& mutex, counter& count, Scheduler... scheduler) {
  const frame_data locals;
  const auto hold = co_await mutex.lock_async(scheduler...);
  locals.use();
  count.increment();
}

bool is_free(async_mutex& mutex) {
  return mutex.try_lock().owns_lock();
}

/// A waiter that is never resumed shows as a lost increment.
template <int Threads, int Rounds>
struct async_contend : scenario {
  static constexpr int threads = Threads;
  async_mutex mutex;
  counter count;

  void run(int /*thread*/) {
    for (int round = 0; round < Rounds; ++round) {
      increment(mutex, count);
    }
  }

  void check() {
    expect(count.get() == Threads * Rounds, "no increment is lost");
    expect(is_free(mutex), "the mutex ends up free");
  }
};

/// One thread starts three coroutines while another unlocks, and then tries to overtake them.
struct first_come_first_served : scenario {
  static constexpr int threads = 2;
  async_mutex mutex;
  async_mutex::hold first = mutex.try_lock();
  counter served;

  task take_turn(int turn) {
    const auto hold = co_await mutex.lock_async();
    expect(served.get() == turn, "waiters are served in the order of their arrival");
    served.increment();
  }

  void run(int thread) {
    if (thread == 0) {
      first.unlock();
      return;
    }
    for (int turn = 0; turn < 3; ++turn) {
      take_turn(turn);
    }
    if (const auto hold = mutex.try_lock()) {
      expect(served.get() == 3, "try_lock overtakes nobody");
    }
  }

  void check() { expect(served.get() == 3, "every waiter is served"); }
};

/// One coroutine has a scheduler that takes it back to its own thread, and its line with it.
struct scheduled : scenario {
  static constexpr int threads = 3;
  async_mutex mutex;
  counter count;
  arch::atomic<void*> mailbox;
  bool is_done = false;

  task increment_at_home() {
    const auto hold = co_await mutex.lock_async([this](std::coroutine_handle<> coroutine) {
      mailbox.store(coroutine.address(), arch::release);
    });
    count.increment();
    is_done = true;
  }

  void run(int thread) {
    if (thread != 0) {
      increment(mutex, count);
      return;
    }
    increment_at_home();
    while (!is_done) {
      if (void* posted = mailbox.load(arch::acquire)) {
        std::coroutine_handle<>::from_address(posted).resume();
      } else {
        engine::yield();
      }
    }
  }

  void check() { expect(count.get() == threads, "no increment is lost"); }
};

/// The last user frees the mutex, while the others may still be in an unlock or in joining.
struct async_free_after_unlock : scenario {
  static constexpr int threads = 3;
  freeable<async_mutex> mutex;
  counter users_done;

  task leave() {
    auto hold = co_await mutex->lock_async();
    users_done.increment();
    const bool is_last = users_done.get() == threads;
    hold.unlock();
    if (is_last) {
      mutex.free();
    }
  }

  void run(int /*thread*/) { leave(); }
  void check() { expect(users_done.get() == threads, "every user is served"); }
};

/// Two threads each serve the line of a mutex of their own.
struct separate_trampolines : scenario {
  static constexpr int threads = 2;
  std::array<async_mutex, threads> mutexes;
  std::array<counter, threads> counts;

  void run(int thread) {
    const auto own = static_cast<std::size_t>(thread);
    auto first = mutexes[own].try_lock();
    increment(mutexes[own], counts[own]);
    increment(mutexes[own], counts[own]);
    first.unlock();
    expect(counts[own].get() == 2, "the outermost unlock has served its line when it returns");
  }
};

const std::array added{
    add<async_contend<2, 2>>("async_mutex/two threads, twice"),
    add<async_contend<3, 1>>("async_mutex/three threads"),
    add<first_come_first_served>("async_mutex/order of arrival"),
    add<scheduled>("async_mutex/scheduler"),
    add<async_free_after_unlock>("async_mutex/free after unlock"),
    add<separate_trampolines>("async_mutex/separate trampolines"),
};

}  // namespace
}  // namespace model
