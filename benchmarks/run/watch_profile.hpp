// --profile: tells the profiler where the program locks. watch.hpp has the contract.
#pragma once

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <string>

#include <objmon/profile/exit_report.hpp>
#include <objmon/profile/profiler.hpp>
#include <objmon/symbols/code_address.hpp>
#include <objmon/symbols/text.hpp>

namespace objmon::run {

struct watch {
  OBJMON_INLINE static int lock(void* /*object*/, auto call) {
    const called_from program{detail::caller_address()};
    return call();
  }

  OBJMON_INLINE static int try_lock(void* object, auto call) { return lock(object, call); }
  OBJMON_INLINE static int unlock(void* /*object*/, auto call) { return call(); }
  OBJMON_INLINE static int wait(void* mutex, auto call) { return lock(mutex, call); }
};

/// Lets OBJMON_PROFILE's report go ahead, or keeps it back. Children inherit the library, and most
/// of them have nothing to say.
class report_gate {
 public:
  report_gate() noexcept : last_to_go_{} {
    pthread_atfork(nullptr, nullptr, [] {
      counters::reset();
      profiler::reset();
    });
  }
  report_gate(const report_gate&) = delete;
  report_gate& operator=(const report_gate&) = delete;

  ~report_gate() {
    if (!is_first_process() && profiler::collect().waiters.empty()) {
      return;
    }
    // Many programs close their standard error as they exit, to check for write errors.
    if (std::FILE* copy = fcntl(STDERR_FILENO, F_GETFD) < 0 ? fdopen(errors_, "w") : nullptr) {
      std::setvbuf(copy, nullptr, _IONBF, 0);
      stderr = copy;
    }
    std::fprintf(stderr, "objmon-run: %s, process %d\n",
                 detail::quote(program_invocation_short_name).c_str(), getpid());
    last_to_go_.~exit_report();
  }

 private:
  static bool is_first_process() {
    const char* first =
        std::getenv("OBJMON_RUN_PROCESS");  // NOLINT(concurrency-mt-unsafe): at exit
    return first != nullptr && first == std::to_string(getpid());
  }

  /// Above the numbers that a program or a script would choose.
  int errors_ = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 256);
  union {
    detail::exit_report last_to_go_;
  };
};

inline report_gate gate;

}  // namespace objmon::run
