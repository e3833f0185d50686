// What a kernel needs from a Cortex-M: a timer, and a way to switch between stacks.
#pragma once

#include <cstdint>

namespace processor {

/// Lays out a stack that ends there, so that a switch to the result runs `entry`.
std::uint32_t* first_frame(std::uint32_t* end, void (*entry)());

/// Has `switch_stacks` called, as soon as no handler runs and interrupts are unmasked.
void request_switch();

/// Starts the timer, which calls `on_tick`, and switches to the first task.
[[noreturn]] void start_switching(std::uint32_t ticks_per_second);

}  // namespace processor

/// The kernel's: takes the stack of the task that ran, and returns that of the next.
extern "C" std::uint32_t* switch_stacks(std::uint32_t* saved);
