// The model's port. It orders no more than the platform concept promises.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <new>

#include <objmon/arch/atomic.hpp>
#include <objmon/platform/concept.hpp>
#include <objmon/platform/time.hpp>

#include "model/harness/engine.hpp"

// A file of models that needs more is a program of its own.
#ifndef MODEL_TABLE_SIZE
#define MODEL_TABLE_SIZE 1
#endif

namespace model {

namespace arch = objmon::arch;

class port {
 public:
  /// With tables of one entry everything collides, and addresses do not matter. With no check for
  /// abandonment, no timer rescues a lost wake-up: it shows as a deadlock.
  static constexpr objmon::platform_limits limits = [] {
    objmon::platform_limits small;
    small.contexts = max_threads;
    small.contexts_per_chunk = 2;
    small.slots = MODEL_TABLE_SIZE;
    small.buckets = MODEL_TABLE_SIZE;
    small.spin_memories = 1;
    small.bias_classes = 2;
    small.page = 64;
    small.reader_seats = 2;
    // It never comes due. `forever` itself would also turn off the reuse of ids.
    small.abandonment_check = objmon::forever - 1;
    return small;
  }();

  class lock_type {
   public:
    void lock(site where = site::current()) noexcept {
      while (!try_lock()) {
        engine::sleep_while(held_.cell(), 1, objmon::forever, where);
      }
    }

    void unlock(site where = site::current()) noexcept {
      held_.store(0, arch::release);
      engine::wake_all(held_.cell(), where);
    }

   private:
    bool try_lock() noexcept {
      std::uint32_t expected = 0;
      return held_.compare_exchange_strong(expected, 1, arch::acquire, arch::relaxed);
    }

    arch::atomic<std::uint32_t> held_;
  };
  using lock = lock_type;

  /// Each bit has a futex of its own, so that a wake-up with the wrong bits is lost.
  class sleep_group {
   public:
    [[nodiscard]] std::uint32_t ticket() const noexcept { return wakes_.load(arch::relaxed); }

    void sleep_until(std::uint32_t ticket, std::uint32_t bit, objmon::nanoseconds at,
                     site where = site::current()) noexcept {
      const bool returns_early = engine::deviate();
      const auto index = static_cast<std::size_t>(std::countr_zero(bit));
      if (!returns_early && ticket == latest_ticket_) {
        engine::sleep_while(doors_[index].cell(), openings_[index], at, where);
      }
    }

    void wake(std::uint32_t bits, site where = site::current()) noexcept {
      wakes_.fetch_add(1, arch::relaxed);
      ++latest_ticket_;
      for (std::size_t index = 0; index < doors_.size(); ++index) {
        if ((bits >> index & 1) != 0) {
          ++openings_[index];
          doors_[index].fetch_add(1, arch::relaxed);
          engine::wake_all(doors_[index].cell(), where);
        }
      }
    }

   private:
    arch::atomic<std::uint32_t> wakes_;
    std::array<arch::atomic<std::uint32_t>, max_threads + 1> doors_;
    // What the kernel sees of those: always the latest values.
    std::uint32_t latest_ticket_ = 0;
    std::array<std::uint32_t, max_threads + 1> openings_{};
  };

  class semaphore {
   public:
    using group = sleep_group;

    void wait_until(objmon::nanoseconds at, site where = site::current()) noexcept {
      const bool returns_early = engine::deviate();
      if (!returns_early) {
        engine::sleep_while(posted_.cell(), 0, at, where);
      }
      while (is_paused_) {
        engine::sleep_while(resumed_.cell(), 0, objmon::forever, where);
      }
      std::uint32_t expected = 1;
      posted_.compare_exchange_strong(expected, 0, arch::acquire, arch::relaxed);
    }

    void post(site where = site::current()) noexcept {
      posted_.exchange(1, arch::release);
      engine::wake_all(posted_.cell(), where);
    }

    /// Once in an execution: the thread does not come back from a sleep until `resume`.
    void pause() noexcept { is_paused_ = true; }

    void resume(site where = site::current()) noexcept {
      is_paused_ = false;
      resumed_.store(1, arch::relaxed);
      engine::wake_all(resumed_.cell(), where);
    }

   private:
    arch::atomic<std::uint32_t> posted_;
    arch::atomic<std::uint32_t> resumed_;
    bool is_paused_ = false;
  };

  class life {
   public:
    void begin() noexcept { thread_ = engine::this_thread(); }

    [[nodiscard]] bool has_ended() const noexcept {
      return engine::load(engine::exit_flag(thread_), arch::acquire, site::current()) != 0;
    }

   private:
    int thread_ = 0;
  };

  template <class T>
  static T& current() noexcept {
    T* object = bound<T>();
    return object != nullptr ? *object : process_wide<bindings<T>>().unbound;
  }

  template <class T>
  static void bind(T& object) noexcept {
    bound<T>() = &object;
  }

  /// The first use has to come during set-up.
  template <class T>
  static T& process_wide() noexcept {
    static char key = 0;
    void*& object = engine::execution_local(&key);
    if (object == nullptr) {
      object = new (allocate(sizeof(T))) T;
    }
    return *static_cast<T*>(object);
  }

  static bool start(void (* /*on_load*/)(), void (* /*in_fork_child*/)()) noexcept { return true; }

  static objmon::nanoseconds now() noexcept { return engine::now(); }
  static void yield() noexcept { engine::yield(); }
  static bool is_multiprocessor() noexcept { return true; }
  static int priority() noexcept { return engine::this_thread(); }

  static bool enable_heavy_fence() noexcept { return engine::fences() != fence_support::absent; }

  static bool heavy_fence(site where = site::current()) noexcept {
    if (engine::fences() != fence_support::heavy || process_wide<sandbox>().entered) {
      return false;
    }
    engine::heavy_fence(where);
    return true;
  }

  /// From now on the heavy fence is refused.
  static void enter_sandbox() noexcept { process_wide<sandbox>().entered = true; }

  static void* allocate(std::size_t bytes) noexcept { return engine::allocate(bytes); }
  static void deallocate(void* /*memory*/, std::size_t /*bytes*/) noexcept {}

  static void print_error(const char* /*text*/) noexcept {}
  [[noreturn]] static void abort() noexcept { fail("the library aborted"); }

 private:
  struct sandbox {
    bool entered = false;
  };

  template <class T>
  struct bindings {
    T unbound{};
    std::array<T*, max_threads> of_thread{};
  };

  template <class T>
  static T*& bound() noexcept {
    return process_wide<bindings<T>>().of_thread[static_cast<std::size_t>(engine::this_thread())];
  }
};

}  // namespace model

namespace objmon {
using platform = model::port;
}
