// What a monitor or a ranked lock does under OBJMON_CHECK_ORDER.
//
// A file without the macro strikes no hold off, and so the list may be out of date. But a hold is
// tested against its lock before it makes an edge.
#pragma once

#include <source_location>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/word.hpp>
#include <objmon/order/learn.hpp>
#include <objmon/symbols/code_address.hpp>

namespace objmon::detail {

/// `Holds` is the monitor's hold_tracker for holds in any mode.
struct word_learner {
  static constexpr bool enabled = true;

  OBJMON_INLINE static void forget(const lock_word& word) noexcept { forget_order_of(&word); }

  static void rename(context& self, const void* from, const void* to) noexcept {
    order_holds{self}.rename(from, to);
  }

  template <class Holds>
  OBJMON_INLINE static void before_lock(const lock_word& word, std::source_location where,
                                        bool is_grouped) noexcept {
    if (context& self = current_context(); self.ranks.order.count != 0) {
      check<Holds>(self, word, code_address(), caller_address(), where, is_grouped);
    }
  }

  template <class Holds, bool IsRanked>
  OBJMON_INLINE static void after_lock(const lock_word& word, std::source_location where,
                                       bool is_grouped) noexcept {
    [[maybe_unused]] order_hold* added = list<Holds, IsRanked>(
        current_context(), word, code_address(), caller_address(), where, is_grouped);
#if defined(__linux__) && !defined(__OPTIMIZE__)
    if (added != nullptr) {
      added->callers.follow(__builtin_frame_address(0));
    }
#endif
  }

  template <class Holds>
  OBJMON_INLINE static void before_unlock(const lock_word& word) noexcept {
    context& self = current_context();
    if (order_holds holds{self}; holds.is_newest(&word) && Holds::is_plainly_last_level(self, word))
        [[likely]] {
      holds.pop();
    } else {
      strike<Holds>(self, word);
    }
  }

  /// A wait ends by taking the monitor again, under every other lock that the caller holds.
  OBJMON_OUT_OF_LINE static void before_wait(const lock_word& word) noexcept {
    context& self = current_context();
    const order_link wanted{&word, world_of(self), order_role::retaken};
    if (!order_holds{self}.have_checked(wanted)) {
      learn_order(self, wanted, {caller_address()}, {.unwinds = true});
    }
  }

 private:
  /// Optimized code has inlined the standard's guards, so that a site's two frames are enough.
#ifdef __OPTIMIZE__
  static constexpr bool unwinds = false;
#else
  static constexpr bool unwinds = true;
#endif

  OBJMON_INLINE static order_link link_of(const context& self, const lock_word& word,
                                          bool is_grouped) noexcept {
    return {&word, world_of(self), is_grouped ? order_role::grouped : order_role::plain};
  }

  template <class Holds>
  OBJMON_INLINE static bool is_last_level(context& self, const lock_word& word) noexcept {
    return Holds::is_plainly_last_level(self, word) || Holds::extra_levels(self, word) == 0;
  }

  template <class Holds>
  OBJMON_OUT_OF_LINE static void check(context& self, const lock_word& word, const void* code,
                                       const void* caller, std::source_location where,
                                       bool is_grouped) noexcept {
    if (!order_holds{self}.have_checked(link_of(self, word, is_grouped))) [[unlikely]] {
      learn<Holds>(self, word, code, caller, where, is_grouped);
    }
  }

  template <class Holds>
  OBJMON_OUT_OF_LINE static void learn(context& self, const lock_word& word, const void* code,
                                       const void* caller, std::source_location where,
                                       bool is_grouped) noexcept {
    if (!Holds::holds(self, word)) {
      learn_order(self, link_of(self, word, is_grouped), {code, caller, where},
                  {.unwinds = unwinds});
    }
  }

  template <class Holds>
  OBJMON_OUT_OF_LINE static void strike(context& self, const lock_word& word) noexcept {
    order_holds holds{self};
    if (const order_hold* listed = holds.find(&word);
        listed != nullptr && is_last_level<Holds>(self, word)) {
      holds.remove(*listed);
    }
  }

  /// Null for a re-entry.
  template <class Holds, bool IsRanked>
  OBJMON_OUT_OF_LINE static order_hold* list(context& self, const lock_word& word, const void* code,
                                             const void* caller, std::source_location where,
                                             bool is_grouped) noexcept {
    if (!is_last_level<Holds>(self, word)) [[unlikely]] {
      return nullptr;
    }
    const order_site site{code, caller, where};
    order_hold& added = order_holds{self}.push(link_of(self, word, is_grouped), site);
    // A foreign lock looks thin, but its unlock is not counted.
    const bool is_thin = !IsRanked && word.load().bits() == self.thin_word;
    added.thin_unlocks = thin_unlocks_of(self) - (is_thin ? 0 : 1);
    return &added;
  }
};

}  // namespace objmon::detail
