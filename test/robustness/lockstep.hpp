// What random programs share: giving a call to a thread, judging its outcome, and the trace.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <utility>

#include <objmon/objmon.hpp>

#include "robustness/actor.hpp"
#include "support/failures.hpp"
#include "support/threads.hpp"

namespace robustness {

class lockstep {
 protected:
  using length = std::chrono::nanoseconds;
  using failure_cause = objmon::failure_cause;
  using wait_status = objmon::wait_status;

  static constexpr int thread_count = 5;
  /// It never blocks, so there is always a thread to wake the others.
  static constexpr int janitor = 0;
  static constexpr length brief = std::chrono::microseconds{100};
  static constexpr length ample = std::chrono::hours{1'000'000};
  static constexpr int too_early = -1;

  /// `command SEED` must run one seed.
  lockstep(std::string command, unsigned seed)
      : replay_{std::move(command) + ' ' + std::to_string(seed)} {}

  static bool has_lasted(length limit, objmon::nanoseconds began) {
    return objmon::platform::now() - began >= limit.count();
  }

  /// 1 if the timed call succeeds, and 0 if it fails in due time.
  template <class Try>
  static int try_briefly(Try attempt) {
    const objmon::nanoseconds began = objmon::platform::now();
    if (attempt(brief)) {
      return 1;
    }
    return has_lasted(brief, began) ? 0 : too_early;
  }

  [[nodiscard]] int calls() const { return calls_; }

  void note(const std::string& line) { trace_ += line + '\n'; }

  void start_call(actor& caller, int id, std::ptrdiff_t monitor, const std::string& name,
                  actor::call call) {
    ++calls_;
    note("thread " + std::to_string(id) + ", monitor " + std::to_string(monitor) + ": " + name);
    caller.start(std::move(call));
  }

  /// A later thread gets this one's id, and with it its biases and its reader's slots.
  void replace(std::unique_ptr<actor>& thread, int id) {
    note("thread " + std::to_string(id) + " exits and is replaced");
    thread.reset();
    thread = std::make_unique<actor>();
  }

  void await_return(actor& caller) const {
    check(caller.returns_within(support::patience), "a call that should return has blocked");
  }

  void expect_result(actor& caller, int due) const {
    await_return(caller);
    check(caller.result() != too_early, "a timeout came early");
    check(caller.result() == due, "a call gave the wrong result");
  }

  void expect_report(bool is_due, failure_cause cause) {
    check(!is_due || failures_.take_only(cause), "a misuse was not reported once, with its cause");
  }

  void expect_no_report() const {
    check(failures_.empty(), "the failure handler was called for no reason");
  }

  template <class Done>
  void await(const char* otherwise, Done done) const {
    check(support::happens(done), otherwise);
  }

  void check(bool holds, const char* otherwise) const {
    if (!holds) {
      std::fprintf(stderr, "%sFAILED: %s\nTo replay: %s\n", trace_.c_str(), otherwise,
                   replay_.c_str());
      std::abort();
    }
  }

 private:
  std::string replay_;
  std::string trace_;
  int calls_ = 0;
  support::failure_log failures_;
};

/// Runs `count` seeds from `first` on.
template <class Program>
void run_programs(const std::string& command, unsigned first, unsigned count) {
  constexpr int steps = 100;
  long calls = 0;
  for (unsigned index = 0; index < count; ++index) {
    calls += Program{command, first + index}.run(steps);
  }
  std::printf("%u programs on %s: %ld calls agree with the reference\n", count,
              Program::subjects().c_str(), calls);
}

}  // namespace robustness
