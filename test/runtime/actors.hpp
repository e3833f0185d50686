// Threads whose handles a test knows.
#pragma once

#include <atomic>
#include <cstdint>
#include <source_location>
#include <thread>

#include <objmon/safepoint.hpp>

#include "support/threads.hpp"

namespace actors {

/// Runs `work` on a new thread, and joins it when destroyed.
class actor {
 public:
  template <class Work>
  explicit actor(Work work)
      : thread_{[this, work] {
          handle = objmon::this_context();
          started_.set();
          work();
        }} {
    started_.await();
  }

  void await(objmon::context_status status,
             std::source_location where = std::source_location::current()) const {
    support::poll_until([&] { return handle.status() == status; }, where);
  }

  void join() { thread_.join(); }

  objmon::context_handle handle;

 private:
  support::event started_;
  std::jthread thread_;
};

/// The same inside a mutator_scope, which it has entered when the constructor returns.
class mutator {
 public:
  template <class Work>
  explicit mutator(Work work)
      : thread{[this, work] {
          const objmon::mutator_scope scope;
          attached_.set();
          work();
        }} {
    attached_.await();
  }

 private:
  support::event attached_;

 public:
  actor thread;
};

/// A mutator that counts and polls until it is destroyed.
class poller {
 public:
  poller() = default;
  poller(const poller&) = delete;
  poller& operator=(const poller&) = delete;
  ~poller() { done_.set(); }

  /// Not atomic, so that ThreadSanitizer checks each stop. Read it only while the thread is
  /// stopped.
  [[nodiscard]] std::uint64_t rounds() const { return rounds_; }
  [[nodiscard]] const objmon::context_handle& handle() const { return runner_.thread.handle; }
  [[nodiscard]] bool is_stopped() const {
    return handle().status() == objmon::context_status::stopped;
  }

 private:
  std::uint64_t rounds_ = 0;
  support::event done_;
  mutator runner_{[this] {
    while (!done_.is_set()) {
      ++rounds_;
      objmon::safepoint_poll();
      std::this_thread::yield();
    }
  }};
};

/// Returns once somebody has asked the caller to stop.
inline void await_stop_request(std::source_location where = std::source_location::current()) {
  const auto& self = objmon::detail::current_context();
  support::poll_until([&] { return objmon::detail::has_stop_requests(self); }, where);
}

}  // namespace actors
