// Ending all of one context's biases with one fence, so that a pass over its objects pays once.
//
// A bias carries the epoch in which it was granted, and its owner enters only by those of its
// current one. The owner fills its slot before it reads that epoch, to enter or to grant. So once
// the epoch has moved on and a fence has followed, an older bias is either in use, which the slot
// shows, or will never be used again. Anyone may then take it with one compare-and-swap.
//
// Epochs never wrap. A context that reaches the last one is granted no more biases.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/word.hpp>
#include <objmon/engine/policy_concepts.hpp>
#include <objmon/util/scoped_hold.hpp>

namespace objmon::detail {

inline constexpr std::uint32_t last_epoch = word_value::max_payload;

/// The word of a monitor that the context may enter by bias.
template <bias_policy Bias>
OBJMON_INLINE word_value own_bias(const context& self) noexcept {
  const word_value own{self.biased_word.get()};
  return expires_by_owner<Bias> ? own : own.with_payload(Bias::stamp());
}

/// Whoever revokes one of so many biases is likely to go on to the rest.
[[nodiscard]] inline bool has_many_biases(const context& owner) noexcept {
  constexpr std::uint32_t many = 256;
  return owner.grants_in_epoch.get() >= many;
}

/// Returns the new epoch, or zero if there is none to move to.
[[nodiscard]] inline std::uint32_t advance_epoch(context& owner) noexcept {
  const scoped_hold hold{process().contexts.lock};
  const word_value current{owner.biased_word.get()};
  if (!current.has_bias() || current.payload() == last_epoch) {
    return 0;
  }
  owner.biased_word.set(current.with_payload(current.payload() + 1).bits());
  owner.grants_in_epoch.set(0);
  return current.payload() + 1;
}

/// After the fence. A slower revoker may then store an older epoch, which is only less useful.
inline void expire_before(context& owner, std::uint32_t epoch) noexcept {
  // Release: partner of the acquire in has_expired.
  owner.oldest_live_epoch.store(epoch, arch::release);
}

[[nodiscard]] inline bool has_expired(const context& owner, word_value bias) noexcept {
  // Acquire: partner of the release in expire_before.
  return bias.payload() < owner.oldest_live_epoch.load(arch::acquire);
}

/// False, with nothing done, unless `seen` is an expired bias that its owner is not using.
[[nodiscard]] inline bool try_take_expired(context& self, lock_word& word,
                                           word_value seen) noexcept {
  context* owner = process().contexts.find(seen.owner());
  if (!seen.is(tag::biased) || owner == nullptr || !has_expired(*owner, seen) ||
      owner->slot_for(&word).shows(&word) ||
      !word.try_acquire(seen, word_value{self.thin_word}.with_reserved(seen.reserved()))) {
    return false;
  }
  self.thin_holds.count_lock();
  return true;
}

}  // namespace objmon::detail
