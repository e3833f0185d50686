// Systems that differ from the usual Linux, and processes whose processors change.
// Usage: systems [TITLE], or systems --refuse madvise|set_robust_list PROGRAM [ARGUMENT...]
#include <linux/membarrier.h>
#include <sched.h>
#include <sys/ucontext.h>

#include <cerrno>
#include <csignal>
#include <cstdint>
#include <string_view>

#include <objmon/objmon.hpp>

#include "fork/scenarios.hpp"
#include "support/sandbox.hpp"
#include "support/states.hpp"

namespace {

using namespace support;

constexpr std::uint32_t refuse = SECCOMP_RET_ERRNO | ENOSYS;

void contexts_are_reused() {
  objmon::object_monitor monitor;
  for (int count = 0; count < 300; ++count) {
    on_another_thread([&] { lock_and_unlock(monitor); });
  }
}

void robust_lists_are_refused_later() {
  filter_call(SYS_set_robust_list, refuse);
  contexts_are_reused();
}

void abandonment_is_reported() {
  const child_result child = in_child_process([] {
    objmon::object_monitor monitor;
    on_another_thread([&] { monitor.lock(); });
    monitor.lock();
  });
  expect(child.aborted_with("exited without unlocking"));
}

#ifdef __x86_64__

/// Plays a kernel that refuses the fence to a process which has not itself registered.
void answer_membarrier(int /*signal*/, siginfo_t* /*details*/, void* interrupted) {
  static bool is_registered = false;
  greg_t* registers = static_cast<ucontext_t*>(interrupted)->uc_mcontext.gregs;
  const auto command = static_cast<int>(registers[REG_RDI]);
  is_registered = is_registered || command == MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED;
  registers[REG_RAX] = is_registered ? 0 : -EPERM;
}

void child_registers_for_the_fence() {
  objmon::object_monitor monitor;
  make_biased(monitor);
  struct sigaction action{};
  action.sa_sigaction = answer_membarrier;
  action.sa_flags = SA_SIGINFO;
  expect(sigaction(SIGSYS, &action, nullptr) == 0);
  filter_membarrier(SECCOMP_RET_TRAP);
  expect(is_free_for_others(monitor));
}

#endif

/// The processor of that rank among those allowed to the test's parent, or none.
cpu_set_t processor(int rank) {
  cpu_set_t allowed{};
  cpu_set_t chosen{};
  expect(sched_getaffinity(getppid(), sizeof allowed, &allowed) == 0);
  for (std::size_t number = 0; number < CPU_SETSIZE; ++number) {
    if (CPU_ISSET(number, &allowed) && rank-- == 0) {
      CPU_SET(number, &chosen);
    }
  }
  return chosen;
}

void move_to(const cpu_set_t& processors) {
  expect(sched_setaffinity(0, sizeof processors, &processors) == 0);
}

bool is_multiprocessor() {
  return objmon::spin_state::multiprocessor();
}

void spread(std::string_view how) {
  const cpu_set_t first = processor(0);
  const cpu_set_t second = processor(1);
  for (int count = 0; count < 200; ++count) {
    expect(!is_multiprocessor() && !on_another_thread(is_multiprocessor));
  }
  if (how == "widen") {
    cpu_set_t both{};
    CPU_OR(&both, &first, &second);
    move_to(both);
  } else {
    on_another_thread([&] {
      move_to(second);
      objmon::object_monitor monitor;
      lock_and_unlock(monitor);
    });
  }
  poll_until(is_multiprocessor);
}

void start_on_one_processor(const char* how) {
  move_to(processor(0));
  execl("/proc/self/exe", "systems", "--spread", how, nullptr);
  give_up("exec failed");
}

}  // namespace

int main(int count, char** arguments) {
  const std::string_view mode = count > 1 ? arguments[1] : "";
  if (mode == "--refuse" && count > 3) {
    const bool is_madvise = std::string_view{arguments[2]} == "madvise";
    filter_call(is_madvise ? SYS_madvise : SYS_set_robust_list, refuse);
    return execv(arguments[3], arguments + 3);
  }
  if (mode == "--spread" && count > 2) {
    spread(arguments[2]);
    return 0;
  }
  const cpu_set_t second = processor(1);
  const bool has_two = CPU_COUNT(&second) != 0;
  return run_scenarios(
      mode, {
                {"exits: contexts are reused", contexts_are_reused},
                {"exits: abandonment is reported", abandonment_is_reported},
                {"robust lists are refused later", robust_lists_are_refused_later},
#ifdef __x86_64__
                {"a child registers for the fence anew", child_registers_for_the_fence},
#endif
                {"one processor becomes two", [] { start_on_one_processor("widen"); }, has_two},
                {"threads are pinned apart", [] { start_on_one_processor("pin"); }, has_two},
            });
}
