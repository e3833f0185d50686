// What the tests of shared mode share: ways to put a monitor's readers in each of their places.
#pragma once

#include <doctest/doctest.h>

#include <chrono>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include <objmon/objmon.hpp>

#include "support/failures.hpp"
#include "support/states.hpp"
#include "support/threads.hpp"

namespace shared_tests {

using namespace objmon;
using namespace std::chrono_literals;
using namespace support;
using support::event;

/// How the next read is recorded.
enum class path : std::uint8_t { counted, fenced, armed };
inline constexpr path every_path[]{path::counted, path::fenced, path::armed};

template <class Monitor>
const detail::lock_word& word_of(const Monitor& monitor) {
  return detail::monitor_access::word(monitor);
}

/// Reads until the caller's next read takes that path. Without a heavy fence, none is armed.
template <class Monitor>
void warm_up(Monitor& monitor, path wanted) {
  const detail::lock_word& word = word_of(monitor);
  const auto is_warm = [&] {
    for (int round = 0; round < (wanted == path::armed ? 2048 : 16); ++round) {
      const std::shared_lock hold{monitor};
    }
    const std::shared_lock hold{monitor};
    detail::reader_table& own = detail::own_reader_table();
    const bool is_armed = own.slot_for(&word).is_armed_for(detail::readers_of(word).peek());
    return own.find(&word).kind == detail::share_kind::in_slot &&
           (wanted == path::fenced || is_armed || !detail::heavy_fence_works());
  };
  if (wanted != path::counted) {
    poll_until(is_warm);
  }
}

/// Another thread reads from construction until `release` or destruction.
class read_elsewhere {
 public:
  template <class Monitor>
  read_elsewhere(Monitor& monitor, path way)
      : reader_{[this, &monitor, way] {
          warm_up(monitor, way);
          const std::shared_lock hold{monitor};
          taken_.set();
          released_.await();
        }} {
    taken_.await();
  }
  read_elsewhere(const read_elsewhere&) = delete;
  read_elsewhere& operator=(const read_elsewhere&) = delete;
  ~read_elsewhere() { release(); }

  void release() {
    released_.set();
    if (reader_.joinable()) {
      reader_.join();
    }
  }

 private:
  event taken_;
  event released_;
  std::thread reader_;
};

template <class Monitor>
[[nodiscard]] bool others_can_read(Monitor& monitor) {
  return on_another_thread([&] { return std::shared_lock{monitor, std::try_to_lock}.owns_lock(); });
}

}  // namespace shared_tests
