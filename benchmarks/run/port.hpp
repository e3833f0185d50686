// The Linux port, with a state that no other module shares. The program may use objmon itself, in
// any version and with a failure handler of its own.
#pragma once

#include <features.h>

#include <cstdint>

#include <objmon/platform/linux.hpp>

#if !defined(__GLIBC__) || !defined(__LP64__)
#error "objmon-run needs 64-bit Linux with glibc"
#elif !__GLIBC_PREREQ(2, 36)
// Before that, dlsym gives the oldest version of a function.
#error "objmon-run needs glibc 2.36 or later"
#endif

// The record alone. With no note, other modules do not find it.
#undef OBJMON_DEFINE_MODULE
#define OBJMON_DEFINE_MODULE(Bound, layout) OBJMON_DEFINE_MODULE_RECORD(layout, nullptr)

namespace objmon::run {

struct lone_module : ports::linux_system {
  struct threads {
    void prepare_for_fork() const noexcept {}
    void recover_from_fork() const noexcept {}

    ports::fork_record forks;
    arch::atomic<std::uint32_t> first_processor{0};
  };

  static constexpr std::uint32_t variant = 0;

  static void* find_root() noexcept { return nullptr; }
  static void* offer_root(void* root) noexcept {
    return detail::fill_once(objmon_module.root, root);
  }
  static void keep_root(void* /*root*/) noexcept {}
};

/// A preloaded library's thread-local variables are in the static block, one load away.
class preloaded_binding {
 public:
  using binding = preloaded_binding;
  using state = ports::one_state<lone_module>;

  template <class T>
  OBJMON_INLINE static T& current() noexcept {
    return *bound<T>;
  }

  template <class T>
  static void bind(T* object) noexcept {
    bound<T> = object;
  }

 private:
  template <class T>
  static constinit inline thread_local T* bound = &ports::unbound<T>;
};

}  // namespace objmon::run

namespace objmon {
using platform = ports::basic_linux_port<run::preloaded_binding>;
}
