// The Linux port, misbehaving in every way that its contract allows.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <random>
#include <thread>

#include <objmon/platform/linux.hpp>

namespace robustness {

/// Relaxed, so that the port lends the library no ordering.
class counter {
 public:
  counter() = default;
  constexpr explicit counter(std::int64_t value) noexcept : value_{value} {}

  [[nodiscard]] std::int64_t get() const noexcept { return value_.load(std::memory_order_relaxed); }
  void set(std::int64_t value) noexcept { value_.store(value, std::memory_order_relaxed); }

  /// Returns the new value.
  std::int64_t add(std::int64_t amount) noexcept {
    return value_.fetch_add(amount, std::memory_order_relaxed) + amount;
  }

 private:
  std::atomic<std::int64_t> value_{0};
};

/// Set them before the first use of the library.
struct faults {
  static constexpr std::int64_t plenty = std::numeric_limits<std::int64_t>::max() / 2;

  static inline bool spurious_wakeups = false;
  static inline bool delays = false;
  static inline bool clock_jumps = false;
  /// If not zero, the clock moves only by this much at each reading, and by sleeps.
  static inline objmon::nanoseconds clock_step = 0;

  static constinit inline counter fences_left{plenty};
  static constinit inline counter allocations_left{plenty};
  static constinit inline counter bytes_left{plenty};

  static constinit inline counter injected;
  static constinit inline counter clock_offset;
  static constinit inline counter slept;  ///< On the stepping clock.
  static constinit inline counter exit_checks;

  static unsigned random() noexcept {
    static constinit counter threads;
    thread_local std::mt19937 bits{static_cast<unsigned>(threads.add(1))};
    return static_cast<unsigned>(bits());
  }

  static bool inject_if(bool is_due) noexcept {
    injected.add(is_due ? 1 : 0);
    return is_due;
  }

  static bool strikes(bool is_on, unsigned chances) noexcept {
    return is_on && inject_if(random() % chances == 0);
  }

  /// Sometimes outlasts a sleeper's bounded first sleep and a queue's patience.
  static void dawdle(unsigned chances) noexcept {
    if (strikes(delays, chances)) {
      std::this_thread::sleep_for(std::chrono::microseconds{random() % 8 == 0 ? 1'500 : 30});
    }
  }
};

struct faulty_futex {
  using word = objmon::arch::atomic<std::uint32_t>;

  static void wait(word& at, std::uint32_t value, objmon::nanoseconds until) noexcept {
    if (faults::clock_step != 0) {
      const objmon::nanoseconds length = until - faults::clock_offset.get();
      faults::slept.add(length);
      faults::clock_offset.add(length);
      return;
    }
    objmon::nanoseconds real = until - faults::clock_offset.get();
    if (faults::strikes(faults::spurious_wakeups, 1)) {
      const objmon::nanoseconds soon = 100 * objmon::microsecond * (faults::random() % 3);
      real = objmon::detail::earlier(real, objmon::ports::linux_port::now() + soon);
    }
    faults::dawdle(16);
    objmon::ports::linux_system::wait(at, value, real);
    faults::dawdle(8);
  }

  static void wake_one(word& at) noexcept {
    faults::dawdle(8);
    objmon::ports::linux_system::wake_one(at);
  }
};

}  // namespace robustness

namespace objmon {

struct platform : ports::linux_port {
  using faults = robustness::faults;
  using lock = ports::address_lock<robustness::faulty_futex>;
  using semaphore = ports::address_semaphore<robustness::faulty_futex>;

  struct life : linux_port::life {
    [[nodiscard]] bool has_ended() noexcept {
      faults::exit_checks.add(1);
      return linux_port::life::has_ended();
    }
  };

  /// Leaves the state to be made on first use, once the faults are set.
  static bool start(void (* /*on_load*/)(), void (*in_fork_child)()) noexcept {
    return linux_port::start([] {}, in_fork_child);
  }

  /// Jumps only forwards, as across a suspension: the contract asks for a monotonic clock.
  static nanoseconds now() noexcept {
    if (faults::clock_step != 0) {
      return faults::clock_offset.add(faults::clock_step);
    }
    faults::dawdle(1'024);
    if (faults::strikes(faults::clock_jumps, 256)) {
      constexpr nanoseconds jumps[]{50 * microsecond, 2 * millisecond, 5 * second, 100 * second};
      faults::clock_offset.add(jumps[faults::random() % 4]);
    }
    return linux_port::now() + faults::clock_offset.get();
  }

  /// So that spins happen even on a machine with one core.
  static bool is_multiprocessor() noexcept { return true; }

  static bool enable_heavy_fence() noexcept {
    return linux_port::enable_heavy_fence() && heavy_fence();
  }

  static bool heavy_fence() noexcept {
    faults::dawdle(4);
    return !faults::inject_if(faults::fences_left.add(-1) < 0) && linux_port::heavy_fence();
  }

  static void* allocate(std::size_t bytes) noexcept {
    const bool is_refused = faults::allocations_left.add(-1) < 0 ||
                            faults::bytes_left.add(-static_cast<std::int64_t>(bytes)) < 0;
    return faults::inject_if(is_refused) ? nullptr : linux_port::allocate(bytes);
  }

  static void deallocate(void* memory, std::size_t bytes) noexcept {
    faults::bytes_left.add(static_cast<std::int64_t>(bytes));
    linux_port::deallocate(memory, bytes);
  }
};

}  // namespace objmon
