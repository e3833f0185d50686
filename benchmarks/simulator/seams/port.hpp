// The library's port to the simulated machine. Its lock and semaphore are those of Linux.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include <objmon/arch/atomic.hpp>
#include <objmon/platform/address_wait.hpp>
#include <objmon/platform/concept.hpp>

#include "simulator/arena.hpp"
#include "simulator/machine.hpp"

namespace sim {

// The library takes a time of zero for long ago, as it is on a real clock.
inline constexpr objmon::nanoseconds uptime = 1001 * objmon::second;

struct futex {
  using word = objmon::arch::atomic<std::uint32_t>;

  static void wait(word& on, std::uint32_t value, objmon::nanoseconds until = objmon::forever) {
    futex_wait(on.raw(), value, static_cast<double>(until - uptime));
  }

  static void wake_one(word& on) { futex_wake_one(on.raw()); }
};

struct port {
  static constexpr objmon::platform_limits limits{};

  // No seam shows the plain data under a lock, so two lines stand for a record and a node.
  class lock_type : public objmon::ports::address_lock<futex> {
   public:
    void lock() noexcept {
      address_lock::lock();
      if (guarded_ == nullptr) {
        guarded_ = static_cast<std::byte*>(arena::allocate(2 * line_size));
      }
      access(guarded_, access_kind::store);
      access(guarded_ + line_size, access_kind::store);
    }

   private:
    std::byte* guarded_ = nullptr;
  };
  using lock = lock_type;
  using semaphore = objmon::ports::address_semaphore<futex>;

  struct life {
    static void begin() noexcept {}
    static bool has_ended() noexcept { return false; }
  };

  template <class T>
  static T& current() noexcept {
    void* bound = thread_pointer();
    return bound != nullptr ? *static_cast<T*>(bound) : process_wide<T>();
  }

  template <class T>
  static void bind(T& object) noexcept {
    thread_pointer() = &object;
  }

  template <class T>
  static T& process_wide() noexcept {
    static T& object = arena::make<T>();
    return object;
  }

  static bool start(void (* /*on_load*/)(), void (* /*in_fork_child*/)()) noexcept { return true; }

  static objmon::nanoseconds now() noexcept {
    return uptime + static_cast<objmon::nanoseconds>(read_clock());
  }

  static void yield() noexcept { sim::yield(); }
  static bool is_multiprocessor() noexcept { return core_count() > 1; }
  static int priority() noexcept { return 0; }
  static std::uint32_t numa_node() noexcept { return current_socket(); }

  static bool enable_heavy_fence() noexcept { return true; }

  static bool heavy_fence() noexcept {
    sim::heavy_fence();
    return true;
  }

  static void* allocate(std::size_t bytes) noexcept { return arena::allocate(bytes); }
  static void deallocate(void* /*memory*/, std::size_t /*bytes*/) noexcept {}

  static void print_error(const char* text) noexcept { std::fputs(text, stderr); }
  [[noreturn]] static void abort() noexcept { std::abort(); }
};

}  // namespace sim

namespace objmon {
using platform = sim::port;
}
