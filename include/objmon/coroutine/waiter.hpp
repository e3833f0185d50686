// A coroutine that waits for an async mutex. It lives in that coroutine's frame.
#pragma once

#include <coroutine>
#include <cstdint>

namespace objmon::detail {

/// Whoever has it in a list owns its members. Its coroutine gets them back by being resumed.
struct async_waiter {
  enum class stage : std::uint8_t {
    idle,
    listed,   ///< A mutex, a hold or a trampoline leads to it, so it must not be destroyed.
    granted,  ///< It owns the mutex, and no hold has taken that over yet.
  };

  stage progress = stage::idle;
  /// Among new arrivals, the one before it. After that, the one whose turn follows its own.
  async_waiter* next = nullptr;

  // The rest is set only when the coroutine suspends: stores ahead of an atomic slow that down.
  async_waiter* next_to_resume;  ///< In a trampoline.
  void* frame;
  /// Calls the user's scheduler. Null if there is none.
  void (*schedule)(async_waiter&) noexcept;

  [[nodiscard]] std::coroutine_handle<> coroutine() const noexcept {
    return std::coroutine_handle<>::from_address(frame);
  }

  /// The waiter may be gone before this returns.
  void resume() noexcept {
    progress = stage::granted;
    if (schedule != nullptr) {
      schedule(*this);
    } else {
      coroutine().resume();
    }
  }
};

}  // namespace objmon::detail
