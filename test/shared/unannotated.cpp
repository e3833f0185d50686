// Built with OBJMON_NO_TSAN_ANNOTATIONS, so that ThreadSanitizer sees only the library's atomics.
#include <doctest/doctest.h>

#include <atomic>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include <objmon/objmon.hpp>

#include "support/threads.hpp"

namespace {

/// Often enough to earn a seat, so that the last read goes through a slot.
int read_often(objmon::shared_mutex& monitor, const int& data) {
  int seen = 0;
  for (int round = 0; round < 200; ++round) {
    const std::shared_lock hold{monitor};
    seen += data;
  }
  return seen;
}

TEST_CASE("a writer comes after an exited reader whose slots have passed to another thread") {
  for (int round = 0; round < 20; ++round) {
    objmon::shared_mutex monitor;
    int data = 0;
    std::atomic<bool> has_exited{false};
    const std::jthread heir{[&] {
      support::poll_until([&] { return has_exited.load(std::memory_order_relaxed); });
      monitor.lock_shared();
      monitor.unlock_shared();
      const std::lock_guard hold{monitor};
      data = 1;
    }};
    const int seen = support::on_another_thread([&] { return read_often(monitor, data); });
    has_exited.store(true, std::memory_order_relaxed);
    CHECK(seen == 0);
  }
}

}  // namespace
