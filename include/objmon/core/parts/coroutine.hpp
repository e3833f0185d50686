// The part of a context that serves async mutexes.
#pragma once

namespace objmon::detail {

class trampoline;

struct coroutine_part {
  /// The innermost that this context is running. A `thread_local` would go wrong when a fiber
  /// moves.
  trampoline* running = nullptr;

  /// The last fiber with this context may have been discarded in the middle of one.
  void reset() noexcept { running = nullptr; }
};

}  // namespace objmon::detail
