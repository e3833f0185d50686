// The locks that one context has taken under OBJMON_CHECK_ORDER.
#pragma once

#include <cstdint>
#include <new>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/context_memory.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/order/chains.hpp>
#include <objmon/order/graph.hpp>
#include <objmon/order/site.hpp>
#include <objmon/tables/order_stamps.hpp>

namespace objmon::detail {

static_assert(platform::limits.observable,
              "objmon: this port leaves no room to learn the order (platform_limits::observable)");

enum class order_role : std::uint8_t {
  plain,
  grouped,  ///< One of several that a locker takes by rank and address.
  retaken,  ///< Held already, and about to be taken again by a wait or an upgrade.
};

[[nodiscard]] OBJMON_INLINE std::uint32_t thin_unlocks_of(const context& self) noexcept {
  return self.thin_holds.locks() - self.thin_holds.held();
}

/// What an acquisition adds to a chain.
struct order_link {
  const void* lock;
  const void* world;  ///< The key of the `order_scope` in which it is taken.
  order_role role;
  std::uint32_t stamp = shared_part<order_stamps>().of(lock);

  [[nodiscard]] OBJMON_INLINE std::uint64_t chain_after(std::uint64_t earlier) const noexcept {
    const std::uint64_t tenant = std::uint64_t{stamp} << 32 | static_cast<std::uint64_t>(role);
    const std::uint64_t setting = tenant ^ reinterpret_cast<std::uintptr_t>(world) << 2;
    return extend_hash(earlier + setting * 0xA076'1D64'78BD'642F,
                       reinterpret_cast<std::uintptr_t>(lock));
  }
};

/// A lock that is held, or about to be.
struct order_hold : order_link {
  order_site site;
  std::uint64_t chain;       ///< The hash of this hold and those before it.
  bool was_checked = false;  ///< It has been seen to be `is_checked`, before its chain changed.
  /// A thin hold lasts at least as long as the context's count of thin unlocks has this value.
  std::uint32_t thin_unlocks = 0;
  /// These two are only for a lock that is known by its address alone. A monitor speaks for itself.
  std::uint32_t bare_levels = 0;
  std::uint32_t handovers = 0;
  outer_callers callers;

  OBJMON_INLINE order_hold(const order_link& link, const order_site& place,
                           std::uint64_t earlier) noexcept
      : order_link{link}, site{place}, chain{link.chain_after(earlier)} {}

  [[nodiscard]] OBJMON_INLINE bool is_checked() const noexcept {
    return shared_part<checked_chains>().contains(chain);
  }

  [[nodiscard]] OBJMON_INLINE bool keeps_its_stamp() const noexcept {
    return stamp == shared_part<order_stamps>().of(lock);
  }

  [[nodiscard]] OBJMON_INLINE bool was_handed_over() const noexcept {
    return handovers != shared_part<order_stamps>().handovers_of(lock);
  }
};

/// A view of a context's list.
class order_holds {
 public:
  static constexpr std::uint32_t capacity = 256;

  OBJMON_INLINE explicit order_holds(context& self) noexcept : state_{self.ranks.order} {}

  [[nodiscard]] OBJMON_INLINE std::uint32_t size() const noexcept { return state_.count; }
  [[nodiscard]] OBJMON_INLINE order_hold& operator[](std::uint32_t index) const noexcept {
    return state_.holds[index];
  }

  /// The chain of the first `count` holds.
  [[nodiscard]] OBJMON_INLINE std::uint64_t chain_of(std::uint32_t count) const noexcept {
    return count != 0 ? state_.holds[count - 1].chain : 0;
  }

  [[nodiscard]] OBJMON_INLINE std::uint64_t chain() const noexcept { return chain_of(size()); }

  /// Whether the lock has been checked under these very holds.
  [[nodiscard]] OBJMON_INLINE bool have_checked(const order_link& wanted) const noexcept {
    return shared_part<checked_chains>().contains(wanted.chain_after(chain()));
  }

  [[nodiscard]] OBJMON_INLINE bool is_newest(const void* lock) const noexcept {
    return size() != 0 && state_.holds[size() - 1].lock == lock;
  }

  /// The newest hold of that lock, or null.
  [[nodiscard]] OBJMON_INLINE order_hold* find(const void* lock) const noexcept {
    for (std::uint32_t index = size(); index-- != 0;) {
      if (state_.holds[index].lock == lock) {
        return &state_.holds[index];
      }
    }
    return nullptr;
  }

  OBJMON_INLINE order_hold& push(const order_link& link, const order_site& site) noexcept {
    if (state_.holds == nullptr || size() == capacity) [[unlikely]] {
      make_room(state_);
    }
    const std::uint64_t earlier = chain();
    return *::new (&state_.holds[state_.count++]) order_hold{link, site, earlier};
  }

  OBJMON_INLINE void pop() noexcept { --state_.count; }

  OBJMON_INLINE void remove(const order_hold& hold) noexcept {
    close_gap(static_cast<std::uint32_t>(&hold - state_.holds), 1);
  }

  /// For a lock that a collector has moved.
  void rename(const void* from, const void* to) noexcept {
    if (order_hold* hold = find(from)) {
      hold->lock = to;
      hold->stamp = shared_part<order_stamps>().of(to);
      close_gap(static_cast<std::uint32_t>(hold - state_.holds), 0);  // Renews the chains.
    }
  }

 private:
  OBJMON_INLINE explicit order_holds(order_state& state) noexcept : state_{state} {}

  OBJMON_INLINE void close_gap(std::uint32_t first, std::uint32_t width) noexcept {
    state_.count -= width;
    for (std::uint32_t index = first; index < size(); ++index) {
      state_.holds[index] = state_.holds[index + width];
      state_.holds[index].chain = state_.holds[index].chain_after(chain_of(index));
    }
  }

  /// A full list loses its older half.
  OBJMON_COLD static void make_room(order_state& state) noexcept {
    if (state.holds != nullptr) {
      order_holds{state}.close_gap(0, capacity / 2);
      order_graph::with_lock([](order_graph& graph) { graph.count_forgotten(capacity / 2); });
      return;
    }
    void* memory = context_memory::allocate(capacity * sizeof(order_hold));
    if (memory == nullptr) {
      report_fatal(failure_cause::out_of_memory, nullptr);
    }
    state.holds = static_cast<order_hold*>(memory);
  }

  order_state& state_;
};

}  // namespace objmon::detail
