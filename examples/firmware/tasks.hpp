// What the application asks of the kernel.
#pragma once

#include <cstdint>

namespace tasks {

/// Besides the first, whose priority is above all others.
inline constexpr int most = 4;
inline constexpr int ticks_per_second = 10'000;

/// Higher is more urgent, from 1 to 3. Equals take turns at each tick.
void start(int priority, void (*work)());

/// For the first task: returns once all others have, and frees their places.
void join_all();

void sleep_for(std::uint32_t ticks);

/// From now on the timer's interrupt handler calls this, unless it is null.
void on_each_tick(void (*hook)());

}  // namespace tasks
