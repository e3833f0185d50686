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

/// A claimant whose wake-ups take longer than the lease would be passed over for ever. So each time
/// it stays awake for twice as long, up to 8 ms. For holds longer than that its lease doubles in
/// turn, up to 1 ms.
struct late_waker {
  static constexpr int vigil_doublings = 7;
  static constexpr int lease_doublings = 4;

  static void count_miss(visitor& late) noexcept {
    if (late.times_passed_over < vigil_doublings + lease_doublings) {
      ++late.times_passed_over;
    }
  }

  [[nodiscard]] static nanoseconds vigil_of(const visitor& late) noexcept {
    return late.times_passed_over != 0 ? lease << earlier(late.times_passed_over, vigil_doublings)
                                       : 0;
  }

  [[nodiscard]] static nanoseconds lease_of(const visitor& late) noexcept {
    const int beyond = late.times_passed_over - vigil_doublings;
    return beyond > 0 ? lease << beyond : lease;
  }
};

/// True if the successor had done nothing for its lease, and for that long. The caller must then
/// attend the queue.
inline bool pass_over_if_idle(locked_record& inflated, nanoseconds at_least = 0) noexcept {
  visitor* late = inflated->successor;
  if (late == nullptr) {
    return false;
  }
  const std::uint32_t last_active = late->last_active.load(arch::relaxed);
  const std::uint32_t idle = static_cast<std::uint32_t>(platform::now()) - last_active;
  if (idle < late_waker::lease_of(*late) || idle < at_least) {
    return false;
  }
  late_waker::count_miss(*late);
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
    late_waker::count_miss(*inflated->claimant);
    inflated->claimant = nullptr;
    publish_reservation(*inflated);
  } else if (holder_of(word) == nullptr) {
    (void)pass_over_if_idle(inflated);
    elect(inflated);
  }
  return is_reserved(*inflated);
}

}  // namespace objmon::detail
