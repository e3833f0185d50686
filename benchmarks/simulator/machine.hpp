// The simulated machine, as its threads see it. Times are virtual nanoseconds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "simulator/costs.hpp"

namespace sim {

struct machine_plan {
  costs charges;
  std::size_t cores = 2;
  std::size_t cores_per_socket = 16;
  std::uint64_t seed = 1;
  // Usage is counted between these.
  double count_from = 0;
  double count_until = 0;
};

struct usage {
  double cpu = 0;
  double interrupted = 0;  // the part of that which went to others' heavy fences
  double sleeps = 0;
  double heavy_fences = 0;
};

// Runs `body(index)` on each of the threads until all have returned. Once in a process.
usage simulate(const machine_plan& plan, std::size_t threads,
               const std::function<void(std::size_t)>& body);

// The rest is for those threads.

enum class access_kind : std::uint8_t { load, store, update };

// Returns at the moment when the access takes effect. The caller then makes it.
void access(const void* address, access_kind kind) noexcept;
void full_fence() noexcept;
void pause() noexcept;
void work(double length) noexcept;
// A loop of loads and pauses, whose idle rounds take no time to simulate.
void spin_while_equal(const std::uint32_t& word, std::uint32_t value) noexcept;

// The first is free, and the second is charged for.
double time() noexcept;
double read_clock() noexcept;
// Uniform in [0, 1).
double random() noexcept;

void yield() noexcept;
void futex_wait(const std::uint32_t& word, std::uint32_t value, double deadline) noexcept;
void futex_wake_one(const std::uint32_t& word) noexcept;
void heavy_fence() noexcept;

std::size_t core_count() noexcept;
std::uint32_t current_socket() noexcept;
void*& thread_pointer() noexcept;

}  // namespace sim
