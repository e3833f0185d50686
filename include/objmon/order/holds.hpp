// The locks that one context has taken under OBJMON_CHECK_ORDER.
#pragma once

#include <algorithm>
#include <cstdint>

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

/// A lock that is held, or about to be.
struct order_hold {
  const void* lock;
  const void* world;  ///< The key of the `order_scope` in which it was taken.
  order_site site;
  order_role role;
  /// Counted only for a lock that is known by its address alone. A monitor counts its own.
  std::uint32_t bare_levels = 0;
  std::uint32_t stamp = shared_part<order_stamps>().of(lock);
  std::uint64_t chain = 0;  ///< The hash of this hold and those before it.

  [[nodiscard]] OBJMON_INLINE std::uint64_t chain_after(std::uint64_t earlier) const noexcept {
    const std::uint64_t tenant = std::uint64_t{stamp} << 2 | static_cast<std::uint64_t>(role);
    const std::uint64_t setting =
        extend_hash(tenant << 30, reinterpret_cast<std::uintptr_t>(world));
    return extend_hash(earlier + setting, reinterpret_cast<std::uintptr_t>(lock));
  }

  [[nodiscard]] bool keeps_its_stamp() const noexcept {
    return stamp == shared_part<order_stamps>().of(lock);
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

  /// The newest hold of that lock, or null.
  [[nodiscard]] OBJMON_INLINE order_hold* find(const void* lock) const noexcept {
    for (std::uint32_t index = size(); index-- != 0;) {
      if (state_.holds[index].lock == lock) {
        return &state_.holds[index];
      }
    }
    return nullptr;
  }

  OBJMON_INLINE void push(const order_hold& hold) noexcept {
    if (state_.holds == nullptr || size() == capacity) [[unlikely]] {
      make_room();
    }
    const std::uint64_t chain = hold.chain_after(chain_of(size()));
    order_hold& added = *::new (&state_.holds[state_.count++]) order_hold{hold};
    added.chain = chain;
  }

  OBJMON_INLINE void remove(const order_hold& hold) noexcept {
    if (&hold == &state_.holds[size() - 1]) [[likely]] {
      --state_.count;
    } else {
      close_gap(static_cast<std::uint32_t>(&hold - state_.holds), 1);
    }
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
  OBJMON_OUT_OF_LINE void close_gap(std::uint32_t first, std::uint32_t width) noexcept {
    state_.count -= width;
    for (std::uint32_t index = first; index < size(); ++index) {
      order_hold& moved = state_.holds[index];
      moved = state_.holds[index + width];
      moved.chain = moved.chain_after(chain_of(index));
    }
  }

  OBJMON_COLD void make_room() noexcept {
    if (state_.holds != nullptr) {
      close_gap(0, capacity / 2);
      order_graph::with_lock([](order_graph& graph) { graph.count_forgotten(capacity / 2); });
      return;
    }
    void* memory = context_memory::allocate(capacity * sizeof(order_hold));
    if (memory == nullptr) {
      report_fatal(failure_cause::out_of_memory, nullptr);
    }
    state_.holds = static_cast<order_hold*>(memory);
  }

  order_state& state_;
};

}  // namespace objmon::detail
