// One state per process. The first module makes a root in the system's pages; the others find it.
// The root points into no module that can be unloaded.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/platform/module.hpp>
#include <objmon/util/create_once.hpp>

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
  static root& joined() noexcept { return detail::module_cache<root>::template get<join>(); }

  template <class T>
  static T& object() noexcept {
    return detail::module_cache<T>::template get<find_object<T>>();
  }

  [[noreturn]] OBJMON_COLD static void fail(const char* line) noexcept {
    System::print_error(line);
    System::abort();
  }

 private:
  static std::uint32_t own_layout() noexcept {
    return hash_layout(objmon_module.layout, System::variant, sizeof(root));
  }

  template <class T>
  static T& create(arch::atomic<void*>& place) noexcept {
    T* made = detail::create_once<T, System>(place);
    if (made == nullptr) {
      fail("objmon: the system has no memory for the process-wide state\n");
    }
    return *made;
  }

  static root& join() noexcept {
    void* found = System::find_root();
    arch::atomic<void*> candidate{found};
    root* offered = &create<root>(candidate);
    auto* agreed = static_cast<root*>(System::offer_root(offered));
    if (found == nullptr && agreed == offered) {
      System::keep_root(offered);
    } else if (found == nullptr) {
      offered->~root();
      System::deallocate(offered, sizeof(root));
    }
    if (agreed->layout != own_layout()) {
      fail(
          "objmon: this module cannot share monitors with one loaded before it: they were built "
          "with different versions of objmon, ports, limits or OBJMON_NO_MEMBARRIER\n");
    }
    return *agreed;
  }

  template <class T>
  static T& find_object() noexcept {
    return create<T>(joined().object);
  }
};

}  // namespace objmon::ports
