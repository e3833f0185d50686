// What objmon asks of the kernel. The build names this file in OBJMON_PLATFORM.
#pragma once

#include <cstdint>

#include <objmon/platform/bare_metal.hpp>

#include "board.hpp"
#include "tasks.hpp"

struct kernel {
  static constexpr objmon::platform_limits limits = [] {
    objmon::platform_limits chosen = objmon::ports::microcontroller_limits(tasks::most + 1);
    chosen.clock_step = objmon::second / tasks::ticks_per_second;
    return chosen;
  }();

  struct task;

  /// Mutexes with priority inheritance. The word is the address of the task that holds it.
  struct inheritor {
    using guard = objmon::ports::masking_lock;

    static objmon::kernel_verdict lock_until(objmon::kernel_word& word, objmon::nanoseconds at);
    static void unlock(objmon::kernel_word& word);
    static bool is_holder(std::uint32_t value);
  };

  static task& running();
  static void*& local(task& owner);
  static void block_running_until(objmon::nanoseconds at);
  static void wake(task& sleeper);

  static objmon::nanoseconds now();
  static void yield();
  static int priority();

  static void print_error(const char* text) { board::print(text); }
  [[noreturn]] static void abort() { board::exit(false); }
};

namespace objmon {
using platform = ports::bare_metal_port<kernel>;
}
