// The learned order for locks that are known only by their addresses, such as pthread mutexes.
//
// It needs no macro. Nothing reads the lock. It allocates only to report, and the locks that the
// report takes may be passed to it.
#pragma once

#include <objmon/arch/compiler.hpp>
#include <objmon/core/process/attach.hpp>
#include <objmon/order/learn.hpp>

namespace objmon::detail {

/// A `return_address` is that of the program's call. Readers count as holders. For a wait, call
/// `released` and `before_lock` before it, and `acquired` after it.
struct bare_order {
  /// Before an acquisition that may block, and so not before a try. Re-entry is no edge.
  OBJMON_INLINE static void before_lock(const void* lock, const void* return_address,
                                        learning_options options = {}) noexcept {
    context& self = current_context();
    if (const order_holds holds{self}; holds.size() != 0 && find_own(self, lock) == nullptr) {
      if (const order_link wanted{lock, nullptr, order_role::plain}; !holds.have_checked(wanted))
          [[unlikely]] {
        learn_order(self, wanted, {return_address}, options);
      }
    }
  }

  /// After every level that is gained, by a try too.
  OBJMON_INLINE static void acquired(const void* lock, const void* return_address) noexcept {
    context& self = attached_context();
    if (order_hold* listed = find_own(self, lock)) {
      ++listed->bare_levels;
    } else {
      order_hold& added =
          order_holds{self}.push({lock, nullptr, order_role::plain}, {return_address});
      added.bare_levels = 1;
      added.handovers = shared_part<order_stamps>().handovers_of(lock);
    }
  }

  /// For every level that is given up. The caller need not be the thread that locked.
  OBJMON_INLINE static void released(const void* lock) noexcept {
    order_holds holds{current_context()};
    if (order_hold* listed = holds.find(lock); listed == nullptr) [[unlikely]] {
      shared_part<order_stamps>().count_handover(
          lock);  // Whoever has it listed will strike it off.
    } else if (--listed->bare_levels == 0) {
      holds.remove(*listed);
    }
  }

  /// When a lock is initialized or destroyed. The caller may hold it, as in the child of a fork.
  static void forget(const void* lock) noexcept {
    order_holds holds{current_context()};
    if (const order_hold* listed = holds.find(lock)) {
      holds.remove(*listed);
    }
    forget_order_of(lock);
  }

 private:
  OBJMON_INLINE static order_hold* find_own(context& self, const void* lock) noexcept {
    order_holds holds{self};
    order_hold* listed = holds.find(lock);
    if (listed != nullptr && listed->was_handed_over()) [[unlikely]] {
      holds.remove(*listed);
      return nullptr;
    }
    return listed;
  }
};

}  // namespace objmon::detail
