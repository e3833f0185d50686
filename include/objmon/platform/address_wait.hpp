// A port's lock and semaphore, built on any "sleep while this word has this value" call.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/arch/cpu.hpp>
#include <objmon/platform/time.hpp>

namespace objmon::ports {

template <class W>
concept address_wait = requires(arch::atomic<std::uint32_t>& word, nanoseconds at) {
  W::wait(word, std::uint32_t{}, at);
  W::wake_one(word);
};

template <address_wait Wait, int Probes = 100>
class address_lock {
 public:
  void lock() noexcept {
    if (!try_lock()) [[unlikely]] {
      lock_contended();
    }
  }

  void unlock() noexcept {
    // Release: partner of the acquires in try_lock and lock_contended.
    if (state_.exchange(unlocked, arch::release) == has_sleepers) [[unlikely]] {
      Wait::wake_one(state_);
    }
  }

 private:
  static constexpr std::uint32_t unlocked = 0;
  static constexpr std::uint32_t locked = 1;
  static constexpr std::uint32_t has_sleepers = 2;

  bool try_lock() noexcept {
    std::uint32_t expected = unlocked;
    // Acquire: partner of the release in unlock.
    return state_.compare_exchange_strong(expected, locked, arch::acquire, arch::relaxed);
  }

  OBJMON_OUT_OF_LINE void lock_contended() noexcept {
    for (int probe = 0; probe < Probes; ++probe) {
      arch::cpu::pause();
      if (state_.load(arch::relaxed) == unlocked && try_lock()) {
        return;
      }
    }
    // Acquire: partner of the release in unlock.
    while (state_.exchange(has_sleepers, arch::acquire) != unlocked) {
      Wait::wait(state_, has_sleepers, forever);
    }
  }

  arch::atomic<std::uint32_t> state_{unlocked};
};

template <address_wait Wait>
class address_semaphore {
 public:
  void wait_until(nanoseconds at) noexcept {
    Wait::wait(posted_, 0, at);
    // Acquire: partner of the release in post.
    posted_.exchange(0, arch::acquire);
  }

  void post() noexcept {
    // Release: partner of the acquire in wait_until.
    if (posted_.exchange(1, arch::release) == 0) {
      Wait::wake_one(posted_);
    }
  }

 private:
  arch::atomic<std::uint32_t> posted_{0};
};

}  // namespace objmon::ports
