// Many waiters, and many threads, fibers and modules.
#include <algorithm>
#include <atomic>
#include <coroutine>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include <doctest/doctest.h>

#include <objmon/coroutine.hpp>
#include <objmon/fiber.hpp>
#include <objmon/this_context.hpp>

#include "coroutines/plug_in.hpp"
#include "coroutines/tasks.hpp"
#include "support/threads.hpp"

namespace {

using objmon::async_mutex;
using tasks::is_free;
using tasks::task;
using tasks::under;

constexpr std::size_t million = 1'000'000;

/// Counts its calls, and notes how far apart on the stack they were made.
struct stack_gauge {
  std::size_t calls = 0;
  std::uintptr_t lowest = UINTPTR_MAX;
  std::uintptr_t highest = 0;

  void read() {
    const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
    lowest = std::min(lowest, here);
    highest = std::max(highest, here);
    ++calls;
  }

  [[nodiscard]] bool stayed_shallow() const { return highest - lowest < 16'384; }
};

void resume_on_the_spot(std::coroutine_handle<> coroutine) {
  coroutine.resume();
}

TEST_CASE("a million waiters are served in order, on a shallow stack") {
  // A scheduler that resumes on the spot is given to none, to all, and to every other one.
  for (const std::size_t scheduled_in_two : {0U, 2U, 1U}) {
    async_mutex mutex;
    stack_gauge gauge;
    std::size_t out_of_turn = 0;
    auto first = mutex.try_lock();
    for (std::size_t index = 0; index < million; ++index) {
      const auto section = [&, index] {
        out_of_turn += gauge.calls != index ? 1 : 0;
        gauge.read();
      };
      if (index % 2 < scheduled_in_two) {
        under(mutex, section, resume_on_the_spot);
      } else {
        under(mutex, section);
      }
    }
    first.unlock();
    CHECK(gauge.calls == million);
    CHECK(out_of_turn == 0);
    CHECK(gauge.stayed_shallow());
    CHECK(is_free(mutex));
  }
}

task link(async_mutex& own, async_mutex& previous, stack_gauge& gauge) {
  const auto outer = co_await own.lock_async();
  const auto inner = co_await previous.lock_async();
  gauge.read();
}

TEST_CASE("a chain through a million mutexes unwinds on a shallow stack") {
  std::vector<async_mutex> mutexes(million + 1);
  stack_gauge gauge;
  auto first = mutexes[0].try_lock();
  for (std::size_t index = 0; index < million; ++index) {
    link(mutexes[index + 1], mutexes[index], gauge);
  }
  first.unlock();
  CHECK(gauge.calls == million);
  CHECK(gauge.stayed_shallow());
  CHECK(std::ranges::all_of(mutexes, is_free));
}

TEST_CASE("waiters that alternate between two modules are served on a shallow stack") {
  static stack_gauge gauge;
  async_mutex mutex;
  auto first = mutex.try_lock();
  for (int pair = 0; pair < 10'000; ++pair) {
    queue_in_plug_in(mutex, [] { gauge.read(); });
    under(mutex, [] { gauge.read(); });
  }
  first.unlock();
  CHECK(gauge.calls == 20'000);
  CHECK(gauge.stayed_shallow());
}

/// Whether an unlock by the caller resumes its waiter before it returns.
bool resumes_at_once() {
  async_mutex mutex;
  bool was_resumed = false;
  auto first = mutex.try_lock();
  under(mutex, [&] { was_resumed = true; });
  first.unlock();
  return was_resumed;
}

TEST_CASE("a trampoline takes no waiter of another thread or fiber") {
  async_mutex mutex;
  int successes = 0;
  auto first = mutex.try_lock();
  under(mutex, [&] {
    successes += support::on_another_thread(resumes_at_once) ? 1 : 0;
    objmon::context_storage fiber;
    objmon::switch_context(&fiber);
    successes += resumes_at_once() ? 1 : 0;
    objmon::switch_context(nullptr);
  });
  first.unlock();
  CHECK(successes == 2);
}

TEST_CASE("a trampoline takes no waiter of a later fiber that has the same id") {
  auto fiber = std::make_unique<objmon::context_storage>();
  objmon::switch_context(fiber.get());
  const std::uint32_t id = objmon::this_context().id();
  async_mutex mutex;
  bool succeeded = false;
  auto first = mutex.try_lock();
  under(mutex, [&] {
    fiber.reset();
    objmon::context_storage successor;
    objmon::switch_context(&successor);
    succeeded = objmon::this_context().id() == id && resumes_at_once();
  });
  first.unlock();
  CHECK(succeeded);
}

/// A queue that any thread may serve.
class run_queue {
 public:
  void post(std::coroutine_handle<> coroutine) {
    const std::scoped_lock hold{guard_};
    ready_.push_back(coroutine);
  }

  void run_one() {
    std::unique_lock hold{guard_};
    if (ready_.empty()) {
      hold.unlock();
      std::this_thread::yield();
      return;
    }
    const std::coroutine_handle<> next = ready_.front();
    ready_.pop_front();
    hold.unlock();
    next.resume();
  }

  struct requeue : std::suspend_always {
    run_queue& queue;
    void await_suspend(std::coroutine_handle<> coroutine) const { queue.post(coroutine); }
  };

 private:
  std::mutex guard_;
  std::deque<std::coroutine_handle<>> ready_;
};

struct shared_count {
  static constexpr int rounds = 5'000;

  async_mutex mutex;
  run_queue queue;
  int count = 0;
  std::atomic<int> finished{0};

  template <class... Scheduler>
  task increment(Scheduler... scheduler) {
    for (int round = 0; round < rounds; ++round) {
      const auto hold = co_await mutex.lock_async(scheduler...);
      const int before = count;
      if (round % 8 == 0) {
        co_await run_queue::requeue{{}, queue};
      }
      count = before + 1;
    }
    ++finished;
  }
};

TEST_CASE("holds that move between threads exclude each other") {
  constexpr int threads = 4;
  shared_count shared;
  support::on_threads(threads, [&](int /*thread*/) {
    shared.increment();
    shared.increment([&](std::coroutine_handle<> coroutine) { shared.queue.post(coroutine); });
    while (shared.finished != 2 * threads) {
      shared.queue.run_one();
    }
  });
  CHECK(shared.count == 2 * threads * shared_count::rounds);
  CHECK(is_free(shared.mutex));
}

struct counted_object {
  async_mutex mutex;
  int users = 2;
};

task leave(counted_object* object, std::atomic<std::size_t>& freed) {
  auto hold = co_await object->mutex.lock_async();
  const bool is_last = --object->users == 0;
  hold.unlock();
  if (is_last) {
    delete object;
    freed.fetch_add(1, std::memory_order_relaxed);
  }
}

TEST_CASE("the last of two threads frees the mutex while the other is still unlocking") {
  std::vector<counted_object*> objects(50'000);
  std::ranges::generate(objects, [] { return new counted_object; });
  std::atomic<std::size_t> freed{0};
  support::on_threads(2, [&](int /*thread*/) {
    for (counted_object* each : objects) {
      leave(each, freed);
    }
  });
  CHECK(freed == objects.size());
}

}  // namespace
