// The one word of an async mutex, and its protocol.
//
//   value     meaning                                     who may change it
//   0         free                                        anyone, to 1
//   1         held, with no new arrival                   an arrival; the holder, to 0
//   address   held; the latest of a stack of arrivals     an arrival; the holder, to 1
//
// The holder takes the whole stack at once and reverses it into a *line*. The line is not in the
// mutex: it passes from each owner to the next, and is served before any later arrival. The word
// stays held throughout, so nobody can overtake a waiter.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/coroutine/trampoline.hpp>
#include <objmon/coroutine/waiter.hpp>

namespace objmon::detail {

class async_word {
 public:
  [[nodiscard]] OBJMON_INLINE bool try_lock() noexcept {
    // Here and in `unlock`, a load spares a compare-and-swap that would fail.
    std::uintptr_t seen = bits_.load(arch::relaxed);
    // Acquire: partner of the release in `unlock`.
    return seen == unlocked &&
           bits_.compare_exchange_strong(seen, locked, arch::acquire, arch::relaxed);
  }

  /// False if it took the lock instead. After true, another thread may already have resumed the
  /// waiter, which may have freed itself and the mutex.
  [[nodiscard]] OBJMON_OUT_OF_LINE bool try_enqueue(async_waiter& waiter) noexcept {
    const auto address = reinterpret_cast<std::uintptr_t>(&waiter);
    std::uintptr_t seen = bits_.load(arch::relaxed);
    for (;;) {
      if (seen == unlocked) {
        if (try_lock()) {
          waiter.next = nullptr;
          return false;
        }
        seen = locked;
      }
      waiter.next = latest_arrival(seen);
      // Release: partner of the acquire in `admit_arrivals`. It publishes the coroutine's frame.
      if (bits_.compare_exchange_strong(seen, address, arch::release, arch::relaxed)) {
        return true;
      }
    }
  }

  /// `line` is what the holder was given with the lock. The next owner may free the mutex at once.
  OBJMON_INLINE void unlock(async_waiter* line) noexcept {
    if (OBJMON_SOMETIMES(line != nullptr)) {
      resume_owner(*line);
      return;
    }
    std::uintptr_t seen = bits_.load(arch::relaxed);
    // Release: partner of the acquire in `try_lock`.
    if (seen != locked ||
        !bits_.compare_exchange_strong(seen, unlocked, arch::release, arch::relaxed)) [[unlikely]] {
      admit_arrivals(seen);
    }
  }

 private:
  static constexpr std::uintptr_t unlocked = 0;
  static constexpr std::uintptr_t locked = 1;

  static async_waiter* latest_arrival(std::uintptr_t bits) noexcept {
    return bits == locked ? nullptr : reinterpret_cast<async_waiter*>(bits);
  }

  OBJMON_OUT_OF_LINE void admit_arrivals(std::uintptr_t seen) noexcept {
    if (seen == unlocked) [[unlikely]] {
      report({failure_cause::unlock_by_non_owner, this,
              "unlock of an async mutex that was made anew while it was held"});
      return;
    }
    // Acquire: partner of the release in `try_enqueue`, for every waiter in the stack.
    auto* oldest = reinterpret_cast<async_waiter*>(bits_.exchange(locked, arch::acquire));
    async_waiter* later = nullptr;
    while (async_waiter* earlier = oldest->next) {
      oldest->next = later;
      later = oldest;
      oldest = earlier;
    }
    oldest->next = later;
    resume_owner(*oldest);
  }

  arch::atomic<std::uintptr_t> bits_{unlocked};
};

}  // namespace objmon::detail
