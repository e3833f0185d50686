// HotSpot's bias: the first locker gets it, and each class of objects learns from its revocations.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/process/fence.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/engine/policy_concepts.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/util/scoped_hold.hpp>

namespace objmon {

namespace detail {

/// A stamp is a class's number, from 1, and its epoch. Epochs never wrap: the last one means that
/// the class has given up bias.
inline constexpr std::uint32_t epochs_per_class = 32;
inline constexpr std::uint32_t revoked_epoch = epochs_per_class - 1;
static_assert((platform::limits.bias_classes + 1) * epochs_per_class <= max_stamp + 1);

constexpr std::uint32_t epoch_of(std::uint32_t stamp) noexcept {
  return stamp % epochs_per_class;
}

/// A hash of the type's name, which unlike an address is the same in every module.
template <class Tag>
constexpr std::uint64_t name_of() noexcept {
  std::uint64_t hash = 0xCBF2'9CE4'8422'2325;
  for (const char letter : OBJMON_FUNCTION_SIGNATURE) {
    hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100'0000'01B3;
  }
  return hash;
}

/// Null when the process has no room for another class.
OBJMON_COLD inline bias_class* find_bias_class(std::uint64_t name) noexcept {
  shared_biases& shared = process().biases;
  const scoped_hold hold{shared.lock};
  for (std::uint32_t index = 0; index < shared.class_count; ++index) {
    if (shared.classes[index].name == name) {
      return &shared.classes[index];
    }
  }
  if (shared.class_count == platform::limits.bias_classes) {
    return nullptr;
  }
  bias_class& added = shared.classes[shared.class_count++];
  added.name = name;
  added.stamp.set(shared.class_count * epochs_per_class);
  return &added;
}

struct bulk_thresholds {
  std::uint32_t rebias;
  std::uint32_t revoke;
  nanoseconds decay;
};

/// Counts a revocation, and moves the class to a later epoch if that crosses a threshold.
OBJMON_COLD inline revocation count_revocation(std::uint32_t stamp, bulk_thresholds at) noexcept {
  shared_biases& shared = process().biases;
  const scoped_hold hold{shared.lock};
  const std::uint32_t index = stamp / epochs_per_class - 1;
  if (index >= shared.class_count) {
    return revocation::live;  // Only a corrupt word has such a stamp.
  }
  bias_class& kind = shared.classes[index];
  if (stamp != kind.stamp.get()) {
    return epoch_of(stamp) < kind.oldest_unfenced_epoch ? revocation::expired : revocation::live;
  }
  const nanoseconds now = platform::now();
  if (kind.revocations >= at.rebias && now - kind.last_bulk_operation >= at.decay) {
    kind.revocations = 0;
  }
  ++kind.revocations;
  if (kind.revocations != at.rebias && kind.revocations < at.revoke) {
    return revocation::live;
  }
  const std::uint32_t epoch = kind.revocations < at.revoke ? epoch_of(stamp) + 1 : revoked_epoch;
  kind.stamp.set(stamp - epoch_of(stamp) + epoch);
  kind.last_bulk_operation = now;
  count_event(epoch == revoked_epoch ? slow_event::bulk_revoke : slow_event::bulk_rebias);
  // Partner of the fence in try_enter_biased. It stands for every revocation of the old epochs.
  if (!fence_all_threads()) {
    return revocation::live;
  }
  kind.oldest_unfenced_epoch = epoch;
  return revocation::expired;
}

}  // namespace detail

namespace bias {

/// HotSpot's bias. A new monitor is biased to its first locker, and stays thin once that is
/// revoked.
///
/// `ClassTag` is any type. Monitors whose tags have the same name form a class, which counts its
/// revocations:
///
/// - At `RebiasAt`, all the class's biases expire with one heavy fence, and each passes to its next
///   locker with none. This is a bulk rebias.
/// - At `RevokeAt`, the class gives up bias for good. This is a bulk revocation.
/// - A revocation that comes `Decay` or more after the bulk rebias starts the count again.
template <class ClassTag, std::uint32_t RebiasAt = 20, std::uint32_t RevokeAt = 40,
          nanoseconds Decay = 25 * second>
class eager {
 public:
  static constexpr void check_parameters() noexcept {
    static_assert(0 < RebiasAt && RebiasAt <= RevokeAt && Decay >= 0,
                  "objmon: bias::eager needs 0 < RebiasAt <= RevokeAt, and Decay >= 0");
  }

  using family = objmon::family::bias;

  static constexpr bias_trigger trigger = bias_trigger::first_lock;

  /// Zero, which is never granted, until this module has looked the class up.
  OBJMON_INLINE static std::uint32_t stamp() noexcept {
    // Acquire: partner of the release in `current_stamp`.
    const detail::bias_class* kind = cached_class.load(arch::acquire);
    return kind != nullptr ? kind->stamp.get() : 0;
  }

  static bias_move on_acquire(std::uint32_t /*streak*/) noexcept {
    const std::uint32_t now = current_stamp();
    const bool biasable = now != 0 && detail::epoch_of(now) != detail::revoked_epoch;
    return biasable ? bias_move::grant(now) : bias_move::ignore();
  }

  static revocation on_revoke(std::uint32_t granted) noexcept {
    return detail::count_revocation(granted, {RebiasAt, RevokeAt, Decay});
  }

 private:
  static std::uint32_t current_stamp() noexcept {
    if (cached_class.load(arch::relaxed) == nullptr) {
      constexpr std::uint64_t name = detail::name_of<ClassTag>();
      // Release: partner of the acquire in `stamp`.
      cached_class.store(detail::find_bias_class(name), arch::release);
    }
    return stamp();
  }

  static constinit inline arch::static_atomic<detail::bias_class*> cached_class{};
};

}  // namespace bias
}  // namespace objmon
