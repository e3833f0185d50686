// The outside world, through the debugger's or emulator's semihosting.
#pragma once

#include <cstdint>

namespace board {

#ifdef __ARM_ARCH_6M__
inline constexpr std::uint32_t cycles_per_second = 16'000'000;
#else
inline constexpr std::uint32_t cycles_per_second = 25'000'000;
#endif

void print(const char* text);
void print(std::uint32_t number);
[[noreturn]] void exit(bool succeeded);

}  // namespace board

/// The first task.
void firmware_main();

// The kernel's part of the start, and its handlers.
extern "C" {
[[noreturn]] void start_kernel();
void on_supervisor_call();
void on_switch();
void on_tick();
}
