// Chooses how a blocked thread stays awake: by its spin policy, or by making way for other fibers.
#pragma once

#include <objmon/arch/compiler.hpp>
#include <objmon/core/context.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/fiber_record.hpp>
#include <objmon/core/look.hpp>
#include <objmon/core/make_way.hpp>
#include <objmon/core/policy_concepts.hpp>
#include <objmon/core/record.hpp>
#include <objmon/core/spin_loop.hpp>
#include <objmon/core/spin_state.hpp>
#include <objmon/core/word.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

/// When a spin that begins now starts, unless it will have no use for the time.
template <spin_policy Spin>
[[nodiscard]] nanoseconds spin_start(const context& self) noexcept {
  return !never_spins<Spin> && has_siblings(self) ? unread : platform::now();
}

/// Alternates the policy's steps with `look(now)`. In the watching phases a look has no effect.
template <spin_policy Spin, class Look>
OBJMON_INLINE spin_outcome run_spin(context& self, const lock_word& word,
                                    const spin_request& request, deadline& limit,
                                    Look look) noexcept {
  if (never_spins<Spin> && platform::limits.spin_memories == 0) {
    return spin_outcome::exhausted;
  }
  if constexpr (platform::limits.fibers && !never_spins<Spin>) {
    if (has_siblings(self)) {
      return make_way(self, request.phase, limit, look);
    }
  }
  return spin_by_policy<Spin>(self, word, request, limit, look);
}

struct watch_result {
  bool was_roused = false;
  nanoseconds ended = unread;  ///< The last reading of the clock.
};

/// Spins on the visitor's own cache line until `roused()`.
template <spin_policy Spin, class Roused>
OBJMON_INLINE watch_result watch(visitor& me, const spin_request& request, deadline& limit,
                                 Roused roused) noexcept {
  nanoseconds latest = unread;
  const auto look = [&](nanoseconds now) {
    latest = now;
    return roused() ? look_result::done : look_result::not_yet;
  };
  const spin_outcome outcome = run_spin<Spin>(me.self, me.word, request, limit, look);
  return {outcome == spin_outcome::succeeded, latest};
}

}  // namespace objmon::detail
