// Handshakes, against each other, safepoints, suspension and the target's exit.
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <stdexcept>
#include <thread>

#include <doctest/doctest.h>

#include <objmon/safepoint.hpp>

#include "runtime/actors.hpp"
#include "support/failures.hpp"
#include "support/states.hpp"

namespace handshakes {
namespace {

using actors::actor;
using actors::mutator;
using actors::poller;
using objmon::context_status;
using objmon::failure_cause;
using objmon::handshake;

/// Returns once the thread has run again.
void await_progress(const poller& thread) {
  std::uint64_t before = 0;
  CHECK(handshake(thread.handle(), [&] { before = thread.rounds(); }));
  support::poll_until([&] {
    bool has_run = false;
    handshake(thread.handle(), [&] { has_run = thread.rounds() != before; });
    return has_run;
  });
}

/// Returns once the thread waits for a handshake to let it out of its mutator_scope.
void await_leaving(const objmon::context_handle& thread) {
  support::poll_until([&] {
    const objmon::detail::locked_world world;
    return objmon::detail::process().contexts.find(thread.id())->runtime.is_leaving_scope;
  });
}

TEST_CASE("a handshake stops its target, and nobody else") {
  const poller target;
  const poller bystander;
  CHECK(handshake(target.handle(), [&] {
    const std::uint64_t rounds = target.rounds();
    CHECK(target.is_stopped());
    CHECK_FALSE(objmon::at_safepoint());
    CHECK_FALSE(objmon::resume(target.handle()));
    support::on_another_thread([&] {
      await_progress(bystander);
      return true;
    });
    CHECK(target.rounds() == rounds);
  }));
  await_progress(target);
}

TEST_CASE("a target that is blocked, or in a safe region, cannot come back during a handshake") {
  objmon::object_monitor monitor;
  support::event in_region;
  support::event leave;
  int steps = 0;
  monitor.lock();
  const mutator target{[&] {
    support::lock_and_unlock(monitor);
    ++steps;
    {
      const objmon::safe_region region;
      in_region.set();
      leave.await();
    }
    ++steps;
  }};
  support::await_entrants(monitor, 1);
  CHECK(handshake(target.thread.handle, [&] {
    monitor.unlock();
    target.thread.await(context_status::stopped);
    CHECK(steps == 0);
    support::lock_and_unlock(monitor);
  }));
  in_region.await();
  CHECK(handshake(target.thread.handle, [&] {
    leave.set();
    target.thread.await(context_status::stopped);
    CHECK(steps == 1);
  }));
}

TEST_CASE("a handshake needs a mutator, which cannot leave its scope meanwhile") {
  const auto must_not_run = [] { FAIL_CHECK("the function ran"); };
  CHECK_FALSE(handshake({}, must_not_run));
  CHECK_FALSE(handshake(objmon::this_context(), must_not_run));

  support::event attached;
  support::event has_left;
  support::event may_exit;
  actor target{[&] {
    {
      const objmon::mutator_scope scope;
      attached.set();
      actors::await_stop_request();
    }
    has_left.set();
    may_exit.await();
  }};
  attached.await();
  CHECK(handshake(target.handle, [&] {
    await_leaving(target.handle);
    CHECK_FALSE(has_left.is_set());
  }));
  has_left.await();
  CHECK_FALSE(handshake(target.handle, must_not_run));
  may_exit.set();
  target.join();
  CHECK_FALSE(handshake(target.handle, must_not_run));
}

TEST_CASE("a coordinator's handshake keeps its target in a scope that was about to end") {
  support::event may_leave;
  const mutator target{[&] {
    objmon::detail::become_safe(objmon::detail::current_context());  // As the scope's end does.
    may_leave.await();
  }};
  const objmon::stop_the_world stop;
  CHECK(handshake(target.thread.handle, [&] {
    may_leave.set();
    await_leaving(target.thread.handle);
  }));
}

TEST_CASE("further handshakes do not keep a thread from leaving its scope") {
  const mutator target{[] { actors::await_stop_request(); }};
  support::event may_ask;
  support::event refused;
  const actor latecomer{[&] {
    may_ask.await();
    CHECK_FALSE(handshake(target.thread.handle, [] {}));
    refused.set();
  }};
  CHECK(handshake(target.thread.handle, [&] {
    await_leaving(target.thread.handle);
    may_ask.set();
    refused.await();
  }));
}

TEST_CASE("a handshake leaves a suspension as it was, and may make one") {
  const poller target;
  CHECK(handshake(target.handle(), [&] { objmon::suspend(target.handle()); }));
  const std::uint64_t rounds = target.rounds();
  CHECK(handshake(target.handle(), [] {}));
  CHECK(target.is_stopped());
  CHECK(handshake(target.handle(), [&] {
    CHECK(objmon::resume(target.handle()));
    CHECK(target.is_stopped());
    CHECK(target.rounds() == rounds);
  }));
  await_progress(target);
}

TEST_CASE("a requester that is suspended in the queue holds nobody up") {
  const poller target;
  support::event may_ask;
  std::atomic<bool> has_run{false};
  mutator second{[&] {
    may_ask.await();
    CHECK(handshake(target.handle(), [&] { has_run = true; }));
  }};
  CHECK(handshake(target.handle(), [&] {
    may_ask.set();
    objmon::suspend(second.thread.handle);
  }));
  await_progress(target);
  CHECK_FALSE(has_run);
  objmon::resume(second.thread.handle);
  second.thread.join();
  CHECK(has_run);
}

TEST_CASE("mutual handshakes and safepoints exclude each other") {
  constexpr std::size_t count = 3;
  constexpr int rounds = 100;
  std::array<objmon::context_handle, count> handles;
  std::array<int, count> stacks{};  // Plain, so that ThreadSanitizer checks each stop.
  std::atomic<std::size_t> finished{0};
  support::event go;
  support::event done;
  const auto touch = [&](std::size_t index) {
    const int before = stacks[index];
    std::this_thread::yield();
    stacks[index] = before + 1;
  };
  const auto rest_until = [](support::event& happened) {
    const objmon::safe_region region;
    happened.await();
  };
  std::deque<mutator> threads;
  for (std::size_t own = 0; own < count; ++own) {
    const auto work = [&] {
      rest_until(go);
      for (int round = 0; round < rounds; ++round) {
        for (std::size_t other = 0; other < count; ++other) {
          CHECK(handshake(handles[other], [&] { touch(other); }));
        }
      }
      ++finished;
      rest_until(done);
    };
    handles[own] = threads.emplace_back(work).thread.handle;
  }
  go.set();
  int stops = 0;
  for (; finished != count; ++stops) {
    const objmon::stop_the_world stop;
    for (std::size_t index = 0; index < count; ++index) {
      CHECK(handshake(handles[index], [&] { touch(index); }));
    }
  }
  done.set();
  threads.clear();
  for (const int each : stacks) {
    CHECK(each == stops + static_cast<int>(count) * rounds);
  }
}

TEST_CASE("a handshake's function may throw, or stop the world") {
  const poller target;
  CHECK_THROWS_AS(handshake(target.handle(), [] { throw std::runtime_error{"thrown"}; }),
                  std::runtime_error);
  CHECK(handshake(target.handle(), [&] {
    {
      const objmon::stop_the_world stop;
    }
    CHECK(target.is_stopped());
  }));
  await_progress(target);
}

TEST_CASE("a misused handshake is reported, and does nothing") {
  support::failure_log log;
  const poller target;
  const auto must_not_run = [] { FAIL_CHECK("the function ran"); };
  const poller other;
  CHECK(handshake(target.handle(), [&] {
    CHECK(handshake(target.handle(), [] {}));
    CHECK_FALSE(handshake(other.handle(), must_not_run));
  }));
  CHECK(log.take_only(failure_cause::runtime_misuse));
  const objmon::no_safepoint_scope scope;
  CHECK_FALSE(handshake(target.handle(), must_not_run));
  CHECK(log.take_only(failure_cause::forbidden_safepoint));
}

}  // namespace
}  // namespace handshakes
