// Relacy behind plain functions, so that its macros and its compile time stay in one file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <source_location>

namespace model {

using site = std::source_location;

inline constexpr int max_threads = 4;

/// Ends the execution as a failure.
[[noreturn]] void fail(const char* why, site where = site::current());

inline void expect(bool holds, const char* claim, site where = site::current()) {
  if (!holds) {
    fail(claim, where);
  }
}

/// Each value below `count` is explored.
int choose(int count);

/// Each thread that can run, and each pending timeout, is explored as the next to go.
void interleave();

enum class fence_support : std::uint8_t {
  heavy,
  absent,
  refused,  ///< Enabled at first, and then refused every time.
};

namespace engine {

enum class order : std::uint8_t { relaxed, acquire, release, acq_rel };

/// An atomic word. It fails an access that its construction and destruction do not bracket.
struct cell;

cell& make_cell(void* address, std::uint64_t value);
/// Zero at the start of each execution.
cell& static_cell(const void* address);
void destroy(cell& word);

std::uint64_t load(cell& word, order how, site where);
void store(cell& word, std::uint64_t value, order how, site where);
std::uint64_t exchange(cell& word, std::uint64_t value, order how, site where);
/// `mask` has a bit for each bit of the word.
std::uint64_t fetch_add(cell& word, std::uint64_t value, std::uint64_t mask, order how, site where);
bool compare_exchange(cell& word, std::uint64_t& expected, std::uint64_t value, order success,
                      order failure, site where);

/// Ordinary memory, checked for data races.
struct variable;

variable& make_variable(int value);
int read(variable& data, site where);
void write(variable& data, int value, site where);

/// A heavy fence orders another thread's accesses only across that thread's light fences.
void light_fence(site where);
void heavy_fence(site where);
void full_fence(site where);
/// An acquire or a release fence.
void fence(order how, site where);

/// A futex that orders nothing. A timeout moves the clock to `at`.
void sleep_while(cell& word, std::uint64_t value, std::int64_t at, site where);
void wake_one(cell& word, site where);
void wake_all(cell& word, site where);

void allow_preemption();
void yield();
/// Explores `true` at the cost of one deviation.
bool deviate();

/// Each reading advances the clock by a microsecond.
std::int64_t now();
void advance_clock(std::int64_t length);

/// Zeroed, aligned to a cache line, and valid until the execution ends.
void* allocate(std::size_t bytes);
/// A pointer for each key, null at the start of each execution.
void*& execution_local(const void* key);

fence_support fences();

int this_thread();
/// During set-up and the final check, stands in for a thread.
void act_as(int thread);
/// Holds 1, stored with release, once the thread has returned.
cell& exit_flag(int thread);

}  // namespace engine
}  // namespace model
