// A monitor that a test moves as a collector would.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <new>

#include <objmon/safepoint.hpp>

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(memory, bytes) static_cast<void>(0)
#define ASAN_UNPOISON_MEMORY_REGION(memory, bytes) static_cast<void>(0)
#endif

namespace moving {

/// Goes round many places, and so through many buckets and slots. Each place that it leaves is
/// filled with a word that names no thread, so that using it aborts.
template <class Monitor>
class object {
 public:
  object() = default;
  object(const object&) = delete;
  object& operator=(const object&) = delete;
  ~object() { ASAN_UNPOISON_MEMORY_REGION(places_.data(), sizeof places_); }

  /// For mutators, and for the thread that moves it.
  Monitor& operator*() const { return *monitor_; }
  Monitor* operator->() const { return monitor_; }

  [[nodiscard]] auto handle() const {
    return [this]() -> Monitor& { return *monitor_; };
  }

  /// For a stopped world.
  [[nodiscard]] bool move() {
    const std::size_t next = (index_ + 1) % places_.size();
    ASAN_UNPOISON_MEMORY_REGION(&places_[next], sizeof(place));
    auto* target = new (&places_[next]) Monitor;
    if (!monitor_->move_to(*target)) {
      return false;
    }
    std::memset(&places_[index_], poison, sizeof(place));
    ASAN_POISON_MEMORY_REGION(&places_[index_], sizeof(place));
    monitor_ = target;
    index_ = next;
    return true;
  }

  [[nodiscard]] bool stop_and_move() {
    const objmon::stop_the_world stop;
    return move();
  }

 private:
  struct alignas(8) place {
    std::array<std::byte, sizeof(Monitor)> bytes;
  };

  static constexpr int poison = 0xDD;

  std::array<place, 61> places_{};
  std::size_t index_ = 0;
  Monitor* monitor_ = new (places_.data()) Monitor;
};

}  // namespace moving
