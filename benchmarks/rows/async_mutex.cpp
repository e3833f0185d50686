// The async mutex, beside a plain queue under std::mutex, and folly's where that is installed.
#include <atomic>
#include <coroutine>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <objmon/coroutine.hpp>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "harness/crew.hpp"
#include "harness/registry.hpp"

#ifdef BENCH_WITH_FOLLY
#include <folly/coro/Mutex.h>
#endif

namespace bench {
namespace {

// Like folly's, it resumes each waiter inside the last one's unlock, so a long line overflows the
// stack.
class queue_under_mutex {
 public:
  struct awaiter : std::suspend_always {
    queue_under_mutex& mutex;
    std::coroutine_handle<> coroutine{};
    awaiter* next = nullptr;

    bool await_suspend(std::coroutine_handle<> suspended) {
      coroutine = suspended;
      return mutex.try_enqueue(*this);
    }
    auto await_resume() const { return std::unique_lock{mutex, std::adopt_lock}; }
  };

  awaiter lock_async() { return {{}, *this}; }

  void unlock() {
    std::unique_lock hold{guard_};
    if (const awaiter* owner = first_) {
      first_ = owner->next;
      hold.unlock();
      owner->coroutine.resume();
    } else {
      is_held_ = false;
    }
  }

 private:
  bool try_enqueue(awaiter& waiter) {
    const std::scoped_lock hold{guard_};
    if (!std::exchange(is_held_, true)) {
      return false;
    }
    (first_ == nullptr ? first_ : last_->next) = &waiter;
    last_ = &waiter;
    return true;
  }

  std::mutex guard_;
  bool is_held_ = false;
  awaiter* first_ = nullptr;
  awaiter* last_ = nullptr;
};

#ifdef BENCH_WITH_FOLLY
// folly at its fastest: the bare awaiter, without the executor that its tasks wrap around that.
class folly_mutex {
  template <template <class> class Operation, class Awaiter>
  Awaiter unwrap(const Operation<Awaiter>&) {
    return Awaiter{mutex_};
  }

 public:
  auto lock_async() { return unwrap(mutex_.co_scoped_lock()); }

 private:
  folly::coro::Mutex mutex_;
};
#endif

// Owns a coroutine, which starts at its first `resume`.
class routine {
 public:
  struct promise_type {
    routine get_return_object() {
      return routine{std::coroutine_handle<promise_type>::from_promise(*this)};
    }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::abort(); }
  };

  explicit routine(std::coroutine_handle<> handle) : handle_{handle} {}
  routine(routine&& other) noexcept : handle_{std::exchange(other.handle_, {})} {}
  ~routine() {
    if (handle_) {
      handle_.destroy();
    }
  }

  void resume() const { handle_.resume(); }

 private:
  std::coroutine_handle<> handle_;
};

template <class Mutex>
struct alignas(apart) async_counter {
  Mutex mutex;
  std::uint64_t count = 0;
};

// Each resumption makes one increment, and then awaits `pause`.
template <class Mutex, class Pause = std::suspend_always>
routine incrementer(async_counter<Mutex>& target, Pause pause = {}) {
  for (;;) {
    {
      const auto hold = co_await target.mutex.lock_async();
      ++target.count;
    }
    co_await pause;
  }
}

// Each resumption locks or unlocks.
template <class Mutex>
routine toggler(Mutex& mutex) {
  for (;;) {
    {
      const auto hold = co_await mutex.lock_async();
      co_await std::suspend_always{};
    }
    co_await std::suspend_always{};
  }
}

template <class Mutex>
routine increment_throughout(benchmark::State& state, async_counter<Mutex>& target) {
  while (state.KeepRunning()) {
    const auto hold = co_await target.mutex.lock_async();
    ++target.count;
  }
}

template <class Mutex>
struct alone {
  static void run(benchmark::State& state, const shape&) {
    async_counter<Mutex> target;
    increment_throughout(state, target).resume();
    require(std::cmp_equal(target.count, state.iterations()), "no increment is lost");
  }
};

// One thread queues `uses` coroutines behind a holder, which then lets them through.
template <class Mutex>
struct line {
  static void run(benchmark::State& state, const shape& size) {
    async_counter<Mutex> target;
    const routine holder = toggler(target.mutex);
    std::vector<routine> waiters;
    waiters.reserve(static_cast<std::size_t>(size.uses));
    for (int index = 0; index < size.uses; ++index) {
      waiters.push_back(incrementer(target));
    }
    while (state.KeepRunningBatch(size.uses)) {
      holder.resume();
      for (const routine& each : waiters) {
        each.resume();
      }
      holder.resume();
    }
    require(std::cmp_equal(target.count, state.iterations()), "no increment is lost");
  }
};

// Tells a coroutine's own thread that it is suspended, whichever thread has just run it.
struct announce : std::suspend_always {
  std::atomic<bool>* is_idle;
  void await_suspend(std::coroutine_handle<>) const {
    is_idle->store(true, std::memory_order_release);
  }
};

// Each thread starts one increment at a time, and waits until some thread has finished it.
template <class Mutex>
struct hot {
  static void run(benchmark::State& state, const shape& size) {
    async_counter<Mutex> target;
    const auto increments = run_crew(state, size, [&](worker& self) {
      alignas(apart) std::atomic<bool> is_idle{false};
      const routine own = incrementer(target, announce{{}, &is_idle});
      self.repeat([&](auto& watch) {
        watch.start();
        is_idle.store(false, std::memory_order_relaxed);
        own.resume();
        while (!is_idle.load(std::memory_order_acquire)) {
          std::this_thread::yield();
        }
        watch.stop();
      });
    });
    require(target.count == increments, "no increment is lost");
  }
};

template <template <class> class Workload>
void add(std::string name, std::string title, shape size) {
  std::vector<contestant> contestants{
      {"async_mutex", role::subject, Workload<objmon::async_mutex>::run},
      {"queue under std::mutex", role::peer, Workload<queue_under_mutex>::run},
  };
#ifdef BENCH_WITH_FOLLY
  contestants.push_back({"folly::coro::Mutex", role::peer, Workload<folly_mutex>::run});
#endif
  const add_row added{{.name = std::move(name),
                       .title = std::move(title),
                       .target = 0.95,
                       .size = size,
                       .contestants = std::move(contestants)}};
}

const at_start add_all{[] {
  add<alone>("async/uncontended", "One coroutine locks an async mutex", {});
  add<line>("async/line/1", "An async mutex passes to one waiter", {.uses = 1});
  add<line>("async/line/64", "An async mutex passes along 64 waiters", {.uses = 64});
  add<hot>("async/hot/2", "One hot async mutex, 2 threads", {.threads = 2});
  add<hot>("async/hot/8", "One hot async mutex, 8 threads", {.threads = 8});
}};

}  // namespace
}  // namespace bench
