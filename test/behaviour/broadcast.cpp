// Waiters that expect a notify_all sleep in a group, which one system call wakes.
#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>
#include <stop_token>
#include <thread>

#include "behaviour/common.hpp"

namespace behaviour {
namespace {

/// Threads whose first wait is ended by notify_all, and which then call `wait_again`.
class audience {
 public:
  template <class Wait>
  audience(std::uint32_t size, Wait wait_again) {
    for (std::uint32_t index = 0; index < size; ++index) {
      threads_.emplace_back([this, wait_again] {
        const std::lock_guard hold{monitor};
        contexts_.push_back(&detail::current_context());
        monitor.wait();
        // Any later wake-up in the bucket would send the early ones out of the group.
        monitor.unlock();
        ++between_waits_;
        may_wait_again_.await();
        monitor.lock();
        ++waiting_again_;
        wait_again(monitor);
        ++returned;
      });
    }
    await_waiters(monitor, size);
    notify(notify_kind::all);
    poll_until([&] { return between_waits_ == size; });
    may_wait_again_.set();
    poll_until([&] { return waiting_again_ == size; });
  }

  void await_sleep() {
    for (const detail::context* each : contexts_) {
      poll_until([each] {
        return each->current_activity() != detail::activity::entering &&
               each->parker.seems_asleep();
      });
    }
  }

  void notify(notify_kind kind) {
    const std::lock_guard hold{monitor};
    if (kind == notify_kind::all) {
      monitor.notify_all();
    } else {
      monitor.notify_one();
    }
  }

  [[nodiscard]] std::uint32_t in_group() const {
    const detail::locked_record inflated{word()};
    std::uint32_t count = 0;
    for (auto* each = inflated->nodes.front(); each != nullptr;
         each = inflated->nodes.after(*each)) {
      count += each->signal_now() == detail::wake_signal::in_group ? 1U : 0U;
    }
    return count;
  }

  [[nodiscard]] std::uint32_t group_wakes() const {
    return detail::bucket_for(word()).sleepers.ticket();
  }

  void join() { threads_.clear(); }

  object_monitor monitor;
  std::atomic<std::uint32_t> returned{0};

 private:
  [[nodiscard]] const detail::lock_word* word() const {
    return reinterpret_cast<const detail::lock_word*>(&monitor);
  }

  std::atomic<std::uint32_t> between_waits_{0};
  std::atomic<std::uint32_t> waiting_again_{0};
  event may_wait_again_;
  std::deque<const detail::context*> contexts_;
  std::deque<std::jthread> threads_;
};

/// More than a group has bits for.
constexpr std::uint32_t large_audience = 40;

TEST_CASE("one wake-up serves all the sleepers of a second notify_all" *
          doctest::skip(!detail::has_sleep_groups) * doctest::description("needs sleep groups")) {
  audience waiters{large_audience, [](object_monitor& monitor) { monitor.wait(); }};
  REQUIRE(happens([&] { return waiters.in_group() == large_audience; }));
  const std::uint32_t before = waiters.group_wakes();
  waiters.notify(notify_kind::all);
  waiters.join();
  const std::uint32_t wakes = waiters.group_wakes() - before;
  CHECK(wakes >= 1);
  CHECK(wakes < large_audience / 4);  // A waiter that was between two sleeps may take its own.
}

TEST_CASE("notify_one still ends one wait where notify_all was expected") {
  audience waiters{large_audience, [](object_monitor& monitor) { monitor.wait(); }};
  waiters.await_sleep();
  for (std::uint32_t notified = 1; notified <= large_audience; ++notified) {
    waiters.notify(notify_kind::one);
    poll_until([&] { return waiters.returned >= notified; });
    CHECK(waiters.monitor.queued().waiters == large_audience - notified);
  }
}

TEST_CASE("a wait that expects notify_all still times out, and not early") {
  audience waiters{3, [](object_monitor& monitor) {
                     const auto start = steady_clock::now();
                     CHECK(monitor.wait_for(20ms) == wait_status::timeout);
                     CHECK(steady_clock::now() - start >= 20ms);
                   }};
  waiters.join();
}

TEST_CASE("a wait that expects notify_all can still be stopped") {
  std::stop_source source;
  audience waiters{3, [&source](object_monitor& monitor) {
                     CHECK(monitor.wait(source.get_token()) == wait_status::interrupted);
                   }};
  waiters.await_sleep();
  source.request_stop();
  waiters.join();
}

}  // namespace
}  // namespace behaviour
