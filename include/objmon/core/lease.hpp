// Keeps a thread that cannot run from holding up those that can.
//
// A successor may be preempted, paused by a signal or of low priority. So its turn, and with it any
// reservation, is a lease that it renews by trying for the lock. Once that lapses, whoever notices
// passes it over. It takes its old place again when it runs.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/context.hpp>
#include <objmon/core/holds.hpp>
#include <objmon/core/locked_record.hpp>
#include <objmon/core/record.hpp>
#include <objmon/core/succession.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

/// Longer than most wake-ups. With the slack of a sleeper's timer, it comes to about 100 us.
inline constexpr nanoseconds lease = 64 * microsecond;

/// True if the successor had done nothing for that long. The caller must then attend the queue.
inline bool pass_over_if_idle(locked_record& inflated, nanoseconds length) noexcept {
  visitor* late = inflated->successor;
  if (late == nullptr) {
    return false;
  }
  const std::uint32_t last_active = late->last_active.load(arch::relaxed);
  if (static_cast<std::uint32_t>(platform::now()) - last_active < length) {
    return false;
  }
  constexpr std::uint8_t most_counted = 24;
  if (late->times_passed_over < most_counted) {
    ++late->times_passed_over;
  }
  stand_aside(inflated, *late);
  drop_claim(*inflated, *late);
  publish_reservation(*inflated);
  return true;
}

/// For a thread that is not the successor, and has found the word reserved: whether it must keep
/// off the lock. `may_block` says that it would queue, and so could stop for a safepoint.
[[nodiscard]] OBJMON_OUT_OF_LINE inline bool honours_reservation(const context& self,
                                                                 const lock_word& word,
                                                                 bool may_block) noexcept {
  locked_record inflated{&word};
  // After a fork, the thread that a word is reserved for may not exist.
  if (!inflated.exists() || !discipline_of(*inflated).has_lease) {
    return inflated.exists();
  }
  if (inflated->claimant != nullptr && !may_run(*inflated->claimant)) {
    // The claim outlasts a stop of the world, or the thread that woke first would always win.
    const bool must_stop =
        self.mutator_hooks() != nullptr && self.runtime.stop_requests.load(arch::relaxed) != 0;
    if (must_stop || self.acts_for_stopped_world) {
      return must_stop && may_block;
    }
    inflated->claimant = nullptr;
    publish_reservation(*inflated);
  } else if (holder_of(word) == nullptr) {
    (void)pass_over_if_idle(inflated, lease);
    elect(inflated);
  }
  return is_reserved(*inflated);
}

}  // namespace objmon::detail
