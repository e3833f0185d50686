// Inflate policies: when a contender stops spinning and queues, and where the queue lives.
#pragma once

#include <objmon/engine/policy_concepts.hpp>

namespace objmon::inflate {

/// The default: a contender spins, and joins the queue once that has failed.
struct after_spin {
  using family = objmon::family::inflate;
  using storage = lent_storage;

  static constexpr bool should_inflate(contention so_far) noexcept { return so_far.spins != 0; }
};

/// A contender joins the queue at once. Any spinning is then on its own cache line, and not on the
/// lock's. This is the default with a strict queue.
struct on_contention : after_spin {
  static constexpr bool should_inflate(contention /*so_far*/) noexcept { return true; }
};

/// The monitor carries its own queues, so it is about 100 bytes, always inflated and never biased.
struct always : on_contention {
  using storage = embedded_storage;
};

/// There is no queue: contenders spin, with naps of 50 microseconds between spins. The monitor
/// cannot wait, not even on a `condition`, and is not fair.
struct never : after_spin {
  using storage = void;

  static constexpr bool should_inflate(contention /*so_far*/) noexcept { return false; }
};

}  // namespace objmon::inflate
