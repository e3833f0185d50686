// The heavy side of the asymmetric fence, and doing without it.
//
// Biased entry and unlock each store and then load with only a compiler fence between. The rare
// thread that depends on that order pays for both sides, with a fence on every running thread.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/word.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/util/scoped_hold.hpp>

namespace objmon {
namespace detail {

/// After this, every other thread has either seen the caller's stores or shown it its own.
/// False if the system refuses.
[[nodiscard]] inline bool fence_all_threads() noexcept {
  arch::atomic<std::uint32_t>& fences = process().fences;
  // Acquire: partner of the release in disable_bias.
  std::uint32_t mode = fences.load(arch::acquire);
  if (mode == fence_mode::unneeded) {
    arch::full_fence();  // Partner of the fence in answer_wake_request.
    return true;
  }
  // Partner of every compiler fence.
  if (platform::heavy_fence()) {
    count_event(slow_event::heavy_fence);
    process().heavy_fences.fetch_add(1, arch::relaxed);
    return true;
  }
  mode = fence_mode::heavy;
  fences.compare_exchange_strong(mode, fence_mode::refused, arch::relaxed, arch::relaxed);
  return false;
}

[[nodiscard]] inline bool heavy_fence_works() noexcept {
  return process().fences.load(arch::relaxed) == fence_mode::heavy;
}

/// Keeps a context off every unfenced path. Needs the registry's lock.
inline void require_fences(context& target) noexcept {
  target.runtime.require_fences();
  target.biased_word.set(word_value::impossible().bits());
  for (slot& each : target.slots) {
    if (each.wake_requests.load(arch::relaxed) < slot::must_fence) {
      each.wake_requests.fetch_add(slot::must_fence, arch::relaxed);
    }
  }
}

/// A context's answer to `require_fences`: it will never again enter by bias.
inline void renounce_bias(context& self) noexcept {
  if (self.renounced_bias.load(arch::relaxed) == 0) {
    self.biased_word.set(word_value::impossible().bits());
    // Release: partner of the acquire in has_renounced_bias.
    self.renounced_bias.store(1, arch::release);
  }
}

[[nodiscard]] inline bool has_renounced_bias(const context& other) noexcept {
  // Acquire: partner of the release in renounce_bias, which follows its last biased entry.
  return other.renounced_bias.load(arch::acquire) != 0;
}

}  // namespace detail

/// Stops the whole process from using bias and heavy fences, for good. Every unlock then runs a
/// fence of its own, and a bias that was granted earlier is revoked with no system call. Call this
/// before you enter a sandbox that forbids `membarrier`, or if the process's other cores must never
/// be interrupted.
OBJMON_COLD inline void disable_bias() noexcept {
  detail::process_state& state = detail::process();
  const detail::scoped_hold hold{state.contexts.lock};
  state.contexts.for_each(detail::require_fences);
  // Partner of the fences in try_enter_biased, check_wake_requests and may_carry_on_unfenced.
  if (detail::fence_all_threads()) {
    // Release: partner of the acquire in fence_all_threads.
    state.fences.store(detail::fence_mode::unneeded, arch::release);
  }
}

}  // namespace objmon
