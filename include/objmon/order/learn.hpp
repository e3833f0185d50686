// Learns from an acquisition that may block, and reports one that closes a cycle.
#pragma once

#include <cstdint>
#include <string>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/thread/stale_holds.hpp>
#include <objmon/order/chains.hpp>
#include <objmon/order/graph.hpp>
#include <objmon/order/holds.hpp>
#include <objmon/order/inversion.hpp>
#include <objmon/ranks/worlds.hpp>

namespace objmon::detail {

struct learning_options {
  /// Whether a new edge is worth the cost of its whole stack.
  bool unwinds = false;
  /// Null stands for the process's failure handler.
  failure_handler handler = nullptr;
};

/// Adds the edges from a context's holds to the lock that it wants.
class order_lesson {
 public:
  order_lesson(context& self, const order_link& wanted, const order_site& site,
               learning_options options) noexcept
      : self_{self}, holds_{self}, wanted_{wanted}, options_{options}, site_{site} {}

  void learn() noexcept {
    for (std::uint32_t index = holds_.size(); index-- != 0;) {
      holds_[index].was_checked |= holds_[index].is_checked();
      if (!is_implied(index) && is_stale(holds_[index])) {
        holds_.remove(holds_[index]);
      }
    }
    // Before the edges, so that an eviction on the way takes the chain with them.
    shared_part<checked_chains>().add(wanted_.chain_after(holds_.chain()));
    const lock_identity inner = lock_identity::of(wanted_.lock);
    for (std::uint32_t index = holds_.size(); index-- != 0;) {
      // A handler may have unlocked.
      if (index < holds_.size() && !is_implied(index) && holds_[index].lock != wanted_.lock) {
        learn_under(holds_[index], inner);
      }
    }
  }

 private:
  /// Under many holds, an old one is ordered through the next, or the edges would be quadratic.
  [[nodiscard]] bool is_implied(std::uint32_t index) const noexcept {
    constexpr std::uint32_t always_direct = 16;
    return index + always_direct < holds_.size() &&
           holds_[index + 1].world == holds_[index].world && holds_[index + 1].was_checked;
  }

  /// A file without the check may have unlocked it, or it may have been constructed anew.
  [[nodiscard]] bool is_stale(const order_hold& hold) const noexcept {
    if (hold.bare_levels != 0) {
      return hold.was_handed_over();
    }
    const auto* word = static_cast<const lock_word*>(hold.lock);
    if (hold.keeps_its_stamp() && is_plainly_held(hold, word)) {
      return false;
    }
    // A foreign lock does not say who shares it.
    return is_stale_hold(self_, word) || (peek(word) == word_value::shared() && !is_ranked(word));
  }

  /// Without the system call that must come before a look at a lock which may be gone.
  [[nodiscard]] bool is_plainly_held(const order_hold& hold, const lock_word* word) const noexcept {
    return self_.slot_for(word).holds(word) || hold.thin_unlocks == thin_unlocks_of(self_) ||
           is_ranked(word);
  }

  /// Every file strikes a ranked hold off.
  [[nodiscard]] bool is_ranked(const lock_word* word) const noexcept {
    return list_with(self_, *word) != nullptr;
  }

  /// Addresses order a group, and worlds do not order each other. Neither says anything of a name,
  /// which stands for other monitors too.
  [[nodiscard]] bool counts(const order_hold& held, const lock_identity& outer,
                            const lock_identity& inner) const noexcept {
    const bool has_no_name = !outer.is_named() && !inner.is_named();
    if (wanted_.role == order_role::grouped) {
      // Its locker has checked it against the holds outside the group.
      return held.role == order_role::grouped && (has_no_name || outer.key == inner.key);
    }
    return has_no_name || held.world == wanted_.world;
  }

  void learn_under(const order_hold& held, const lock_identity& inner) noexcept {
    const lock_identity outer = lock_identity::of(held.lock);
    if (!counts(held, outer, inner)) {
      return;
    }
    if (options_.unwinds) {
      bool is_known = false;
      order_graph::with_lock([&](order_graph& graph) { is_known = graph.has_edge(outer, inner); });
      if (!is_known) {
        site_.unwind();
        options_.unwinds = false;
      }
    }
    edge_id closing = 0;
    order_copy copy;
    order_graph::with_lock([&](order_graph& graph) {
      closing = graph.add_edge(outer, site_stack{held.site, held.callers}, inner, site_);
      if (closing != 0) {
        copy.take(graph);
      }
    });
    if (closing != 0) {
      deliver(inversion_text(copy.records(), closing));
    }
  }

  void deliver(const std::string& text) const noexcept {
    const failure what{failure_cause::order_inversion, wanted_.lock, text.c_str()};
    if (options_.handler != nullptr) {
      options_.handler(what);
    } else {
      report(what);
    }
  }

  context& self_;
  order_holds holds_;
  order_link wanted_;
  learning_options options_;
  site_stack site_;
};

/// For a lock that has not been checked under the present holds.
OBJMON_OUT_OF_LINE inline void learn_order(context& self, const order_link& wanted,
                                           const order_site& site,
                                           learning_options options) noexcept {
  if (bool& is_busy = self.ranks.order.is_busy; !is_busy) {
    is_busy = true;
    order_lesson{self, wanted, site, options}.learn();
    is_busy = false;
  }
}

/// The lock at this address is a new one from here on.
OBJMON_OUT_OF_LINE inline void forget_order_of(const void* lock) noexcept {
  shared_part<order_stamps>().renew(lock);
  if (shared_part<order_graph>().may_know(lock)) {
    order_graph::with_lock([lock](order_graph& graph) { graph.forget(lock); });
  }
}

}  // namespace objmon::detail
