// What the system, and so a debugger or `top`, calls a thread.
#pragma once

#include <cstdint>

#include <objmon/util/fixed_array.hpp>
#include <objmon/util/message.hpp>

#ifdef __linux__
#include <fcntl.h>
#include <sys/syscall.h>

#include <objmon/platform/linux/calls.hpp>
#endif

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
/// nothing, and is empty if the system does not say.
class system_thread_name {
 public:
  explicit system_thread_name([[maybe_unused]] std::uint32_t system_id) noexcept {
#ifdef __linux__
    using calls = ports::linux_calls;
    message<40> path;
    path.text("/proc/self/task/").number(static_cast<std::intptr_t>(system_id)).text("/comm");
    const long file =
        system_id != 0 ? calls::call(SYS_openat, AT_FDCWD, path.c_str(), O_RDONLY | O_CLOEXEC) : -1;
    if (file >= 0) {
      if (const long size = calls::call(SYS_read, file, &letters_[0], sizeof letters_); size > 0) {
        letters_[size - 1] = '\0';  // In the place of the newline.
      }
      calls::call(SYS_close, file);
    }
#endif
  }

  [[nodiscard]] const char* c_str() const noexcept { return &letters_[0]; }

 private:
  fixed_array<char, 16> letters_{};
};

}  // namespace objmon::detail
