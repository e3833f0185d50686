// Objects that are made on first use, with no lock, and never destroyed.
#pragma once

#include <new>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>

namespace objmon::detail {

/// Puts `offered` in an empty place, and returns what the place then holds.
inline void* fill_once(arch::atomic<void*>& place, void* offered) noexcept {
  void* earlier = nullptr;
  // Release: partner of the acquires here and by whoever reads the place.
  const bool was_empty =
      place.compare_exchange_strong(earlier, offered, arch::acq_rel, arch::acquire);
  return was_empty ? offered : earlier;
}

/// Null until the object has been made.
template <class T>
[[nodiscard]] T* find_created(const arch::atomic<void*>& place) noexcept {
  // Acquire: partner of the release in fill_once.
  return static_cast<T*>(place.load(arch::acquire));
}

/// `Memory` has `allocate` and `deallocate`, as a port does. Null if it has run out.
template <class T, class Memory>
[[nodiscard]] T* create_once(arch::atomic<void*>& place) noexcept {
  if (T* found = find_created<T>(place)) {
    return found;
  }
  void* pages = Memory::allocate(sizeof(T));
  if (pages == nullptr) {
    return nullptr;
  }
  T* made = ::new (pages) T;
  auto* agreed = static_cast<T*>(fill_once(place, made));
  if (agreed != made) {
    made->~T();
    Memory::deallocate(made, sizeof(T));
  }
  return agreed;
}

/// This module's short cut to the process's one `T`.
template <class T>
class OBJMON_MODULE_LOCAL module_cache {
 public:
  template <T& (*Find)() noexcept>
  OBJMON_INLINE static T& get() noexcept {
    // Acquire: partner of the release in `fill`.
    T* known = cached.load(arch::acquire);
    return known != nullptr ? *known : fill<Find>();
  }

 private:
  template <T& (*Find)() noexcept>
  OBJMON_COLD static T& fill() noexcept {
    T& found = Find();
    // Release: partner of the acquire in `get`.
    cached.store(&found, arch::release);
    return found;
  }

  static constinit inline arch::static_atomic<T*> cached{};
};

}  // namespace objmon::detail
