// What the system, and so a debugger or `top`, calls a thread.
#pragma once

#include <cstdint>

#include <objmon/platform/platform.hpp>
#include <objmon/util/fixed_array.hpp>

namespace objmon::detail {

/// The system's id for the thread that began this `thread_life`, as in
/// `system_id_of(context.lifecycle.life)`. Zero if it has exited, or the port does not say.
template <class Life>
[[nodiscard]] std::uint32_t system_id_of(const Life& life) noexcept {
  if constexpr (requires { life.system_id(); }) {
    return life.system_id();
  } else {
    return 0;
  }
}

/// The name that `pthread_setname_np` sets, and that a thread otherwise inherits. It allocates
/// nothing, and is empty if the port does not say.
class system_thread_name {
 public:
  template <class Port = platform>
  explicit system_thread_name(std::uint32_t system_id) noexcept {
    if constexpr (requires { Port::read_thread_name(system_id, letters_); }) {
      Port::read_thread_name(system_id, letters_);
    }
  }

  [[nodiscard]] const char* c_str() const noexcept { return &letters_[0]; }

 private:
  fixed_array<char, 16> letters_{};
};

}  // namespace objmon::detail
