// Calls a policy's hooks in a child process, and says which hook broke which contract.
//
// A hook may crash or hang there, and whatever it does to the policy's statics ends with the child.
#pragma once

#include <sys/mman.h>
#include <sys/time.h>

#include <csignal>
#include <cstdint>
#include <exception>
#include <functional>
#include <new>
#include <string>

#include <objmon/objmon.hpp>

#include "support/child.hpp"

namespace conformance {

/// The parent reads this object, whose texts are literals, once the child has ended.
class examiner {
 public:
  /// Empty if `examine` finds nothing wrong.
  [[nodiscard]] static std::string verdict_on(const std::function<void(examiner&)>& examine) {
    void* page =
        mmap(nullptr, sizeof(examiner), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    support::expect(page != MAP_FAILED);
    current = ::new (page) examiner;
    const support::child_result child = support::in_child_process([&] {
      for (const int number : {SIGBUS, SIGFPE, SIGILL, SIGTRAP}) {
        std::signal(number, SIG_DFL);  // Boost.Test's handler would go on with its tests.
      }
      std::set_terminate([] { current->fail("threw an exception"); });
      current->start_round();
      // Or Boost.Test would catch an exception, and go on with its tests in the child.
      [&]() noexcept { examine(*current); }();
      current->has_finished_ = true;
    });
    std::string verdict = current->describe(child);
    munmap(page, sizeof(examiner));
    return verdict;
  }

  /// Until the next round, hooks have a second of CPU time, which a crowded machine cannot use
  /// up.
  static void start_round() {
    const itimerval limit{.it_interval = {}, .it_value = {.tv_sec = 1, .tv_usec = 0}};
    support::expect(setitimer(ITIMER_VIRTUAL, &limit, nullptr) == 0);
  }

  /// Later failures are this hook's. `circumstance` ends their descriptions.
  void turn_to(const char* hook, const char* circumstance = "") {
    require_no_locking();
    hook_ = hook;
    circumstance_ = circumstance;
  }

  void require(bool is_kept, const char* otherwise) {
    if (!is_kept) {
      fail(otherwise);
    }
  }

  /// `turn_to` checks this too, for the hook before.
  void require_no_locking() {
    require(locks_taken() == locks_at_start_, "locked a monitor, which no hook may do");
  }

 private:
  static std::uint32_t locks_taken() {
    return objmon::detail::attached_context().thin_holds.locks();
  }

  [[noreturn]] void fail(const char* fault) {
    fault_ = fault;
    _exit(1);
  }

  [[nodiscard]] std::string describe(const support::child_result& child) const {
    if (has_finished_) {
      return {};
    }
    const int signal = WIFSIGNALED(child.status) ? WTERMSIG(child.status) : 0;
    const char* death = signal == SIGVTALRM || signal == SIGALRM ? "did not return" : "crashed";
    return std::string{"hook::"} + hook_ + " " + (fault_ != nullptr ? fault_ : death) +
           circumstance_ + (child.output.empty() ? "" : "\n" + child.output);
  }

  static inline examiner* current = nullptr;

  const char* volatile hook_ = "";
  const char* volatile circumstance_ = "";
  const char* volatile fault_ = nullptr;
  volatile bool has_finished_ = false;
  std::uint32_t locks_at_start_ = locks_taken();
};

}  // namespace conformance
