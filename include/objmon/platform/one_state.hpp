// One state per process. The first module makes a root in the system's pages; the others find it.
// The root points into no module that can be unloaded.
#pragma once

#include <cstdint>
#include <new>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/platform/module.hpp>

namespace objmon::ports {

/// `System` has `allocate`, `deallocate`, `print_error` and `abort`, as a port does, and:
///   threads        a type: whatever tells the process's threads apart
///   variant        a number that differs between ports that cannot share a root
///   find_root()    the root, or null
///   offer_root(r)  makes `r` the root unless there is one, and returns the root
///   keep_root(r)   called once, so that the root outlives the module that made it
template <class System>
class OBJMON_MODULE_LOCAL one_state {
 public:
  struct root {
    std::uint32_t layout = own_layout();      ///< First in every version.
    alignas(8) arch::atomic<void*> object{};  ///< Debuggers look for it 8 bytes in.
    typename System::threads threads;
  };

  /// Only a module's first call, normally made as it loads, asks the loader anything.
  static root& joined() noexcept {
    // Acquire: partner of the release in `join`.
    root* known = cached_root.load(arch::acquire);
    return known != nullptr ? *known : join();
  }

  template <class T>
  static T& object() noexcept {
    // Acquire: partner of the release in `find_object`.
    void* known = cached_object.load(arch::acquire);
    return *static_cast<T*>(known != nullptr ? known : find_object<T>());
  }

  [[noreturn]] OBJMON_COLD static void fail(const char* line) noexcept {
    System::print_error(line);
    System::abort();
  }

  template <class T>
  static T* make() noexcept {
    void* pages = System::allocate(sizeof(T));
    if (pages == nullptr) {
      fail("objmon: the system has no memory for the process-wide state\n");
    }
    return ::new (pages) T;
  }

 private:
  static std::uint32_t own_layout() noexcept {
    return hash_layout(objmon_module.layout, System::variant, sizeof(root));
  }

  template <class T>
  static void discard(T* unwanted) noexcept {
    unwanted->~T();
    System::deallocate(unwanted, sizeof(T));
  }

  OBJMON_COLD static root& join() noexcept {
    void* found = System::find_root();
    root* made = found == nullptr ? make<root>() : nullptr;
    auto* agreed = static_cast<root*>(System::offer_root(found != nullptr ? found : made));
    if (agreed == made) {
      System::keep_root(made);
    } else if (made != nullptr) {
      discard(made);
    }
    if (agreed->layout != own_layout()) {
      fail(
          "objmon: this module cannot share monitors with one loaded before it: they were built "
          "with different versions of objmon, ports, limits or OBJMON_NO_MEMBARRIER\n");
    }
    // Release: partner of the acquire in `joined`.
    cached_root.store(agreed, arch::release);
    return *agreed;
  }

  template <class T>
  OBJMON_COLD static void* find_object() noexcept {
    arch::atomic<void*>& shared = joined().object;
    // Acquire: partner of the release in fill_once.
    void* agreed = shared.load(arch::acquire);
    if (agreed == nullptr) {
      T* made = make<T>();
      agreed = fill_once(shared, made);
      if (agreed != made) {
        discard(made);
      }
    }
    // Release: partner of the acquire in `object`.
    cached_object.store(agreed, arch::release);
    return agreed;
  }

  static constinit inline arch::atomic<root*> cached_root{};
  static constinit inline arch::atomic<void*> cached_object{};
};

}  // namespace objmon::ports
