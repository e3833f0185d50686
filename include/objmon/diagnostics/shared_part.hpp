// The diagnostics' share of the process-wide state. Each part is made on first use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/fixed_array.hpp>
#include <objmon/core/process.hpp>
#include <objmon/core/report.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

static_assert(platform::limits.observable,
              "objmon: this port leaves no room for diagnostics (platform_limits::observable)");

enum class part : std::uint8_t { names, counts, recording, tracy_locks, tracy_stalls };

struct part_index {
  fixed_array<arch::atomic<void*>, static_cast<std::size_t>(part::tracy_stalls) + 1> places{};
};

/// The caller may hold a bucket lock, which rules out malloc and the user's failure handler.
template <class T>
OBJMON_COLD void* make_part(arch::atomic<void*>& place) noexcept {
  void* pages = platform::allocate(sizeof(T));
  if (pages == nullptr) {
    abort_on_failure({failure_cause::out_of_memory, nullptr, "out of memory for diagnostics"});
  }
  void* made = ::new (pages) T;
  void* earlier = nullptr;
  // Release and acquire: partners of each other, and of the acquire in `part_at`.
  if (place.compare_exchange_strong(earlier, made, arch::acq_rel, arch::acquire)) {
    return made;
  }
  platform::deallocate(pages, sizeof(T));
  return earlier;
}

template <class T>
T& part_at(arch::atomic<void*>& place) noexcept {
  // Acquire: partner of the release in make_part.
  void* found = place.load(arch::acquire);
  return *static_cast<T*>(found != nullptr ? found : make_part<T>(place));
}

template <class T>
class OBJMON_MODULE_LOCAL part_cache {
 public:
  OBJMON_INLINE static T& get() noexcept {
    // Acquire: partner of the release in `find`.
    T* known = cached.load(arch::acquire);
    return known != nullptr ? *known : find();
  }

 private:
  OBJMON_COLD static T& find() noexcept {
    auto& index = part_at<part_index>(process().diagnostics);
    T& found = part_at<T>(index.places[static_cast<std::size_t>(T::place)]);
    // Release: partner of the acquire in `get`.
    cached.store(&found, arch::release);
    return found;
  }

  static constinit inline arch::atomic<T*> cached{};
};

/// The one object, for all modules, of a type that names its `part` as `place`.
template <class T>
OBJMON_INLINE T& shared_part() noexcept {
  return part_cache<T>::get();
}

}  // namespace objmon::detail
