// What the ports for microcontrollers share: static memory, and nothing to fork.
#pragma once

#include <cstddef>
#include <cstdint>

#include <objmon/platform/concept.hpp>
#include <objmon/platform/time.hpp>

namespace objmon {

// Ports name these as defaults, from below the layer that defines them.
namespace spin {
struct none;
}
namespace bias {
struct none;
}
namespace queue {
struct priority;
struct priority_inherit;
}  // namespace queue

}  // namespace objmon

namespace objmon::ports {

/// On one core, a spin only keeps the holder from running.
template <class Queue>
using real_time_defaults = default_policies<spin::none, bias::none, Queue>;

/// The smallest limits, for a program in which that many tasks use monitors. You may change the
/// fields of the result.
constexpr platform_limits microcontroller_limits(std::uint32_t tasks) noexcept {
  platform_limits small;
  small.contexts = tasks;
  small.contexts_per_chunk = tasks;
  small.depth = 65'535;
  small.slots = 1;
  small.buckets = 1;
  small.spin_memories = 0;
  small.bias_classes = 1;
  small.page = 32;
  small.abandonment_check = forever;
  small.spilled_holds = 3;
  small.observable = false;
  small.runtimes = false;
  small.failure_texts = false;
  small.reader_seats = 0;
  return small;
}

/// Nobody can ask whether a task has ended. A port may still be an `announcing_port`.
struct endless_life {
  static void begin() noexcept {}
  static constexpr bool has_ended() noexcept { return false; }
};

/// The room for tables that grow. The linker drops it from a program that has none.
template <class Config>
constexpr std::size_t arena_bytes_of() noexcept {
  if constexpr (requires { Config::arena_bytes; }) {
    return Config::arena_bytes;
  } else {
    return Config::limits.contexts * 64 * sizeof(void*);
  }
}

/// A base for a port with one core. `Config` has its `limits`, and may have `arena_bytes`.
template <internal_lock Lock, class Config>
class microcontroller {
 public:
  using lock = Lock;
  using life = endless_life;

  template <class T>
  static T& process_wide() noexcept {
    return instance<T>;
  }

  static constexpr bool start(void (* /*on_load*/)(), void (* /*in_fork_child*/)()) noexcept {
    return true;
  }

  static constexpr bool is_multiprocessor() noexcept { return false; }

  // No other task is running, and the switch away from each was a fence.
  static constexpr bool enable_heavy_fence() noexcept { return true; }
  static constexpr bool heavy_fence() noexcept { return true; }

  /// Room for one `T` for each context, in a program that asks for it.
  template <class T>
  static void* reserved(std::uint32_t index) noexcept {
    return &reserve<T>[index * sizeof(T)];
  }

  static void* allocate(std::size_t bytes) noexcept {
    const std::size_t rounded = (bytes + alignment - 1) / alignment * alignment;
    void* memory = nullptr;
    arena_lock.lock();
    if (rounded <= arena_bytes - arena_used) {
      memory = &arena[arena_used];
      arena_used += rounded;
    }
    arena_lock.unlock();
    return memory;
  }

  /// Only a table that has doubled is given back, so less is lost than stays in use.
  static void deallocate(void* /*memory*/, std::size_t /*bytes*/) noexcept {}

 protected:
  template <class T>
  static T& bound_or_sentinel(void* bound) noexcept {
    return bound != nullptr ? *static_cast<T*>(bound) : instance<T>;
  }

 private:
  template <class T>
  static constinit inline T instance{};

  template <class T>
  alignas(T) static constinit inline std::byte reserve[Config::limits.contexts * sizeof(T)]{};

  static constexpr std::size_t arena_bytes = arena_bytes_of<Config>();
  static constexpr std::size_t alignment = alignof(std::max_align_t);

  static constinit inline Lock arena_lock{};
  static constinit inline std::size_t arena_used = 0;
  alignas(alignment) static constinit inline std::byte arena[arena_bytes]{};
};

}  // namespace objmon::ports
