// Inflate policies: when a contender stops spinning and queues, and where the queue lives.
#pragma once

#include <objmon/core/policy_concepts.hpp>

namespace objmon::inflate {

/// Queues once a spin has failed.
struct after_spin {
  using family = objmon::family::inflate;
  using storage = lent_storage;

  static constexpr bool should_inflate(contention so_far) noexcept { return so_far.spins != 0; }
};

/// Queues at once. Any spinning is then on the thread's own cache line, not on the lock's.
struct on_contention : after_spin {
  static constexpr bool should_inflate(contention /*so_far*/) noexcept { return true; }
};

/// The monitor carries its own record, and so is larger and never deflates.
struct always : on_contention {
  using storage = embedded_storage;
};

/// No queue: contenders spin, with short naps between spins. No waiting, and no fairness.
struct never : after_spin {
  using storage = void;

  static constexpr bool should_inflate(contention /*so_far*/) noexcept { return false; }
};

}  // namespace objmon::inflate
