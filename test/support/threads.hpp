// Puts threads where a test needs them. Nothing in this directory depends on a test framework.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <source_location>
#include <thread>
#include <type_traits>
#include <vector>

namespace support {

/// Longer than anything takes that is going to happen at all, even on a crowded machine.
inline constexpr std::chrono::seconds patience{30};

/// For a test that cannot go on, and whose threads therefore cannot be joined.
[[noreturn]] inline void give_up(const char* why,
                                 std::source_location where = std::source_location::current()) {
  std::fprintf(stderr, "%s:%u: %s\n", where.file_name(), where.line(), why);
  std::abort();
}

/// Returns true once `done()`, or false when patience runs out.
template <class Done>
[[nodiscard]] bool happens(Done done) {
  const auto end = std::chrono::steady_clock::now() + patience;
  while (!done()) {
    if (std::chrono::steady_clock::now() > end) {
      return false;
    }
    std::this_thread::sleep_for(std::chrono::microseconds{20});
  }
  return true;
}

/// Returns once `done()`. Aborts, naming the caller, if that never happens.
template <class Done>
void poll_until(Done done, std::source_location where = std::source_location::current()) {
  if (!happens(done)) {
    give_up("timed out: what this line waits for never happened", where);
  }
}

/// Happens once. What came before `set` is visible after `await`.
class event {
 public:
  void set() noexcept { happened_.store(true); }
  [[nodiscard]] bool is_set() const noexcept { return happened_.load(); }

  void await(std::source_location where = std::source_location::current()) const {
    poll_until([this] { return is_set(); }, where);
  }

 private:
  std::atomic<bool> happened_{false};
};

/// Runs `work` on a new thread, joins it, and returns the result.
template <class Work>
auto on_another_thread(Work work) {
  if constexpr (std::is_void_v<decltype(work())>) {
    std::thread{work}.join();
  } else {
    decltype(work()) result{};
    std::thread{[&] { result = work(); }}.join();
    return result;
  }
}

/// Runs `work(0)` to `work(count - 1)`, each on its own thread, once all have started.
template <class Work>
void on_threads(int count, Work work) {
  std::atomic<int> started{0};
  std::vector<std::jthread> threads;
  threads.reserve(static_cast<std::size_t>(count));
  for (int index = 0; index < count; ++index) {
    threads.emplace_back([&, index] {
      ++started;
      poll_until([&] { return started == count; });
      work(index);
    });
  }
}

}  // namespace support
